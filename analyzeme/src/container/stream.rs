//! A stream, read in place from the pages that hold it.

use crate::format::Version;
use crate::source::{Bytes, Releaser};
use measureme::PageTag;
use measureme::file_header::FILE_HEADER_SIZE;
use std::ops::Range;

/// The location of one page's contents.
#[derive(Clone, Copy, Debug)]
struct Extent {
    addr: usize,
    file_offset: usize,
    len: usize,
}

/// Where a stream's bytes are in the file.
#[derive(Debug, Default)]
pub(crate) struct Extents {
    extents: Vec<Extent>,
    /// For each `ZONE_SIZE` bytes of the stream, the extent that holds the first byte. This narrows
    /// a search to a step or two.
    zones: Vec<usize>,
    len: usize,
}

const ZONE_SIZE: usize = 16 * 1024;

impl Extents {
    pub(super) fn push(&mut self, file_offset: usize, len: usize) {
        if len > 0 {
            self.extents.push(Extent { addr: self.len, file_offset, len });
            self.len += len;
            self.zones.resize(self.len.div_ceil(ZONE_SIZE), self.extents.len() - 1);
        }
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.extents.truncate(self.extents.partition_point(|extent| extent.addr < len));
        if let Some(last) = self.extents.last_mut() {
            last.len = self.len - last.addr;
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Returns the number of the stream's bytes that lie before `file_offset`.
    pub(super) fn len_before(&self, file_offset: usize) -> usize {
        let last = self.extents.iter().rfind(|extent| extent.file_offset < file_offset);
        last.map_or(0, |extent| extent.addr + extent.len.min(file_offset - extent.file_offset))
    }

    #[inline]
    fn find(&self, addr: usize) -> Option<&Extent> {
        let zone = Some(addr / ZONE_SIZE).filter(|_| addr < self.len)?;
        let candidates = &self.extents[self.zones[zone]..];
        let ends_before = |extent: &Extent| extent.addr + extent.len <= addr;
        let first = candidates.first().filter(|first| !ends_before(first));
        first.or_else(|| candidates.get(candidates.partition_point(ends_before)))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Stream<'a> {
    pub(super) file: &'a Bytes,
    pub(super) extents: &'a Extents,
    pub(crate) version: Version,
    pub(super) tag: PageTag,
}

impl<'a> Stream<'a> {
    pub(crate) fn len(self) -> usize {
        self.extents.len
    }

    /// Returns the bytes from `addr` to the end of its page. They are empty past the end of the
    /// stream.
    #[inline]
    pub(crate) fn run_at(self, addr: usize) -> &'a [u8] {
        self.extents.find(addr).map_or(&[], |extent| {
            &self.file[extent.file_offset..][..extent.len][addr - extent.addr..]
        })
    }

    /// Fills `buffer` from `addr`, across pages. Returns `None` if the stream ends first.
    pub(crate) fn read(self, mut addr: usize, mut buffer: &mut [u8]) -> Option<()> {
        while !buffer.is_empty() {
            let run = Some(self.run_at(addr)).filter(|run| !run.is_empty())?;
            let len = run.len().min(buffer.len());
            buffer[..len].copy_from_slice(&run[..len]);
            buffer = &mut buffer[len..];
            addr += len;
        }
        Some(())
    }

    pub(crate) fn file_offset(self, addr: usize) -> Option<usize> {
        self.extents.find(addr).map(|extent| extent.file_offset + (addr - extent.addr))
    }

    pub(crate) fn releaser(self) -> StreamReleaser<'a> {
        StreamReleaser { stream: self, releaser: Releaser::new(self.file) }
    }

    /// Views the stream after its header as events or index entries.
    #[inline]
    pub(crate) fn records(self) -> Records<'a> {
        let size = self.version.record_size(self.tag);
        Records { stream: self, size, straddler: [0; MAX_RECORD_SIZE] }
    }
}

/// A [`Releaser`] that is driven by stream addresses instead of file offsets.
pub(crate) struct StreamReleaser<'a> {
    stream: Stream<'a>,
    releaser: Releaser<'a>,
}

impl StreamReleaser<'_> {
    pub(crate) fn advance_to(&mut self, addr: usize) {
        if let Some(offset) = self.stream.file_offset(addr) {
            self.releaser.advance_to(offset);
        }
    }
}

const MAX_RECORD_SIZE: usize = 32;

/// Consecutive records in one page.
pub(crate) struct Block<'a> {
    pub(crate) first: usize,
    pub(crate) bytes: &'a [u8],
}

pub(crate) struct Records<'a> {
    stream: Stream<'a>,
    size: usize,
    straddler: [u8; MAX_RECORD_SIZE],
}

impl<'a> Records<'a> {
    pub(crate) fn len(&self) -> usize {
        self.stream.len().saturating_sub(FILE_HEADER_SIZE) / self.size
    }

    pub(crate) fn addr_of(&self, index: usize) -> usize {
        FILE_HEADER_SIZE + index * self.size
    }

    /// Returns the whole records in the page of record `index`, or `None` if that record straddles
    /// pages.
    pub(crate) fn in_place(&self, index: usize) -> Option<Block<'a>> {
        let extent = self.stream.extents.find(self.addr_of(index))?;
        let first = extent.addr.saturating_sub(FILE_HEADER_SIZE).div_ceil(self.size);
        let end = (extent.addr + extent.len).saturating_sub(FILE_HEADER_SIZE) / self.size;
        let file_offset = extent.file_offset + (self.addr_of(first) - extent.addr);
        (index < end).then(|| Block {
            first,
            bytes: &self.stream.file[file_offset..][..(end - first) * self.size],
        })
    }

    /// Returns a copy of record `index`, which must exist.
    pub(crate) fn copy(&mut self, index: usize) -> &[u8] {
        let addr = self.addr_of(index);
        let record = &mut self.straddler[..self.size];
        self.stream.read(addr, record);
        record
    }

    /// Splits the indices of all records into ranges of `len`.
    pub(crate) fn ranges(
        &self,
        len: usize,
    ) -> impl DoubleEndedIterator<Item = Range<usize>> + use<> {
        let end = self.len();
        (0..end).step_by(len).map(move |first| first..end.min(first + len))
    }

    /// Returns the bytes of one or more records from the start of `indices`. The first must exist.
    pub(crate) fn leading(&mut self, indices: Range<usize>) -> &[u8] {
        let Some(Block { first, bytes }) = self.in_place(indices.start) else {
            return self.copy(indices.start);
        };
        let bytes = &bytes[(indices.start - first) * self.size..];
        &bytes[..bytes.len().min(indices.len() * self.size)]
    }
}
