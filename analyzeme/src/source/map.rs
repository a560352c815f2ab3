//! A file's bytes, in memory or mapped.
#![allow(unsafe_code)]

use memmap2::{Mmap, MmapMut};
use std::fs::File;
use std::io::{self, Read};
use std::ops::{Deref, Range};
use tempfile::{SpooledData, SpooledTempFile};

/// A pass over a mapped file releases memory in steps of this size.
const RESIDENT_WINDOW: usize = 8 << 20;

/// Creates a buffer for one profile, which moves to a temporary file when it exceeds 32 MiB.
pub(crate) fn new_spool() -> SpooledTempFile {
    SpooledTempFile::new(32 << 20)
}

pub(crate) enum Bytes {
    Owned(Vec<u8>),
    Anonymous(MmapMut),
    Mapped(Mmap),
}

impl Bytes {
    /// Reads the first `len` bytes of `file` into memory.
    pub(super) fn read(mut file: &File, len: u64) -> io::Result<Self> {
        let mut memory = MmapMut::map_anon(len.try_into().map_err(io::Error::other)?)?;
        // Page faults for small pages would take longer than the copy and a summary together.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        file.read_exact(&mut memory).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                io::Error::other("the file shrank while it was being read")
            }
            _ => error,
        })?;
        Ok(Self::Anonymous(memory))
    }

    /// Takes the contents of `spool`. No other process can open its file, so mapping that is safe
    /// even if the caller has turned mapping off.
    pub(crate) fn from_spool(spool: SpooledTempFile) -> io::Result<Self> {
        match spool.into_inner() {
            SpooledData::InMemory(cursor) => Ok(Self::Owned(cursor.into_inner())),
            SpooledData::OnDisk(file) => Self::map(&file),
        }
    }

    pub(super) fn map(file: &File) -> io::Result<Self> {
        // SAFETY: the mapping is read-only, and every read of it is bounds-checked against lengths
        // copied out beforehand. Text is borrowed after validation, so another process must not
        // rewrite or truncate the file: recorders only append, and `OpenOptions::map` says so.
        unsafe { Mmap::map(file) }.map(Self::Mapped)
    }

    /// Returns a reader that keeps only a window of a mapped file in memory.
    pub(crate) fn reader(&self) -> impl Read {
        Reader { rest: self, releaser: Releaser::new(self) }
    }

    /// Lets the kernel drop the pages of `range`. Reading them again is still valid, only slower.
    fn release(&self, range: Range<usize>) {
        #[cfg(unix)]
        if let Self::Mapped(map) = self {
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: the mapping is shared and never written, so its pages come back unchanged
            // from the file. The range is inside it.
            let _ = unsafe { map.unchecked_advise_range(advice, range.start, range.len()) };
        }
        #[cfg(not(unix))]
        let _ = range;
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Owned(bytes) => bytes,
            Self::Anonymous(memory) => memory,
            Self::Mapped(map) => map,
        }
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    releaser: Releaser<'a>,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.releaser.advance_to(self.releaser.bytes.len() - self.rest.len());
        self.rest.read(buffer)
    }
}

/// Releases the mapped memory that a pass over the file has left behind, in either direction.
pub(crate) struct Releaser<'a> {
    bytes: &'a Bytes,
    released_to: Option<usize>,
}

impl<'a> Releaser<'a> {
    pub(crate) fn new(bytes: &'a Bytes) -> Self {
        Self { bytes, released_to: None }
    }

    pub(crate) fn advance_to(&mut self, offset: usize) {
        let offset = offset.min(self.bytes.len());
        let previous = *self.released_to.get_or_insert(offset);
        if previous.abs_diff(offset) >= RESIDENT_WINDOW {
            self.bytes.release(previous.min(offset)..previous.max(offset));
            self.released_to = Some(offset);
        }
    }
}
