//! Joins a profile and the buffers of its side file into the bytes of one profile.

use super::snapshot::Buffer;
use crate::source::{Bytes, new_spool};
use measureme::PageTag;
use measureme::file_header::FILE_HEADER_SIZE;
use measureme::format::ids::TERMINATOR;
use measureme::format::index::IndexEntry;
use measureme::format::page::{MAX_PAGE_SIZE, PageRef};
use measureme::format::side_file::Place;
use measureme::format::wide_event::WideEvent;
use measureme::format::writer::ProfileWriter;
use std::io::{self, Write};
use tempfile::SpooledTempFile;

/// The complete pages at the start of a profile. A partly written page is still in its buffer in
/// the side file.
pub(super) struct WholePages<'a> {
    pub(super) bytes: &'a [u8],
    stream_lens: [u64; 3],
}

impl<'a> WholePages<'a> {
    pub(super) fn of(file: &'a [u8]) -> Self {
        let (mut end, mut stream_lens) = (FILE_HEADER_SIZE.min(file.len()), [0; 3]);
        while let Ok(page) = PageRef::parse(&file[end..]) {
            end += page.stored_len();
            stream_lens[page.tag as usize] += page.contents.len() as u64;
        }
        Self { bytes: &file[..end], stream_lens }
    }

    /// Returns true if each stream ends at a record boundary, so that pages can be appended.
    pub(super) fn ends_on_whole_records(&self) -> bool {
        let is_whole = |tag: PageTag| {
            let records = self.stream_lens[tag as usize].checked_sub(FILE_HEADER_SIZE as u64);
            records.is_some_and(|len| len.is_multiple_of(tag.record_size() as u64))
        };
        PageTag::ALL.into_iter().all(is_whole)
    }
}

pub(super) struct Merger {
    writer: ProfileWriter<SpooledTempFile>,
    events_in_profile: u64,
    /// Whether data is missing between the profile and the buffers.
    pub(super) has_gap: bool,
}

impl Merger {
    pub(super) fn new(profile: &WholePages<'_>) -> io::Result<Self> {
        let mut spool = new_spool();
        spool.write_all(profile.bytes)?;
        let writer = ProfileWriter::resume(spool, profile.stream_lens);
        Ok(Self { events_in_profile: writer.event_count(), writer, has_gap: false })
    }

    /// Appends the parts of `buffers` that the profile lacks. Strings go before the records that
    /// refer to them.
    ///
    /// A string longer than a page bypasses the buffers. If the program died while writing one,
    /// there is a hole before the later strings. Up to `hole_limit` bytes of holes are filled.
    pub(super) fn add_buffers(
        &mut self,
        buffers: &mut [Buffer],
        mut hole_limit: u64,
    ) -> io::Result<()> {
        buffers.sort_by_key(|buffer| match buffer.place {
            Place::At(PageTag::StringData, addr) => [0, addr.0],
            Place::At(PageTag::StringIndex, addr) => [1, addr.0],
            Place::At(PageTag::Events, addr) => [2, addr.0],
            Place::SealedEvents(number) => [3, number],
            Place::OpenEvents(number) => [4, number],
        });
        let events_written = self.writer.stream_len(PageTag::Events);
        for Buffer { place, bytes, .. } in &*buffers {
            let tag = place.tag();
            let end = self.writer.stream_len(tag);
            let known = match *place {
                Place::At(PageTag::Events, addr) => events_written.saturating_sub(addr.0),
                Place::At(PageTag::StringData, addr) if addr.0 > end => {
                    let Some(rest) = hole_limit.checked_sub(addr.0 - end) else {
                        self.has_gap = true;
                        continue;
                    };
                    hole_limit = rest;
                    self.fill_hole(addr.0 - end)?;
                    0
                }
                Place::At(_, addr) => end.saturating_sub(addr.0),
                _ => 0,
            };
            let known = known.min(bytes.len() as u64) as usize;
            if known.is_multiple_of(tag.record_size()) {
                self.writer.append(tag, &bytes[known..])?;
            } else {
                self.has_gap = true;
            }
        }
        Ok(())
    }

    fn fill_hole(&mut self, mut len: u64) -> io::Result<()> {
        let empty_strings = vec![TERMINATOR; MAX_PAGE_SIZE];
        while len > 0 {
            let step = len.min(MAX_PAGE_SIZE as u64);
            self.writer.append(PageTag::StringData, &empty_strings[..step as usize])?;
            len -= step;
        }
        Ok(())
    }

    /// Appends the intervals that never ended and the recovery mark, and returns the merged
    /// profile.
    pub(super) fn finish(mut self, open_intervals: &[WideEvent]) -> io::Result<Bytes> {
        let recovered_events = self.writer.event_count() - self.events_in_profile;
        for &event in open_intervals {
            self.writer.mark_next_as_open()?;
            self.writer.event(event)?;
        }
        Bytes::from_spool(self.writer.finish(IndexEntry::recovered_mark(recovered_events))?)
    }
}
