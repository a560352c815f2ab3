//! The state that the writer lock protects: the storage, and a page that is written in part.

use super::alignment::Split;
use super::pool::BATCH_PAGES;
use crate::format::page::{Addr, PageRef, PageTag};
use crate::sink::buffer::Buffer;
use crate::sink::storage::Storage;

pub(super) struct Page {
    pub(super) tag: PageTag,
    pub(super) contents: Buffer,
    /// How many bytes of `contents` are already written.
    pub(super) written: usize,
}

impl Page {
    fn unwritten(&self) -> PageRef<'_> {
        PageRef { tag: self.tag, contents: &self.contents.bytes()[self.written..] }
    }
}

/// The pages of one write. It is an array so that writing does not allocate.
pub(super) type Batch = [Option<Page>; BATCH_PAGES];

/// Where a write ends.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WriteEnd {
    /// After the last page.
    Whole,
    /// Wherever in the last page is fastest for the storage.
    Aligned,
}

pub(super) struct WriterState {
    pub(super) storage: Storage,
    /// The last page taken from the queue, if it was [split](Split). It starts the next write.
    pub(super) remainder: Option<Page>,
}

impl WriterState {
    /// Returns each page of events in `batch`, with the address that writing it next would give it.
    pub(super) fn event_addresses<'a>(
        &self,
        batch: &'a Batch,
    ) -> impl Iterator<Item = (&'a Buffer, Addr)> + use<'a> {
        let remainder = self.remainder.as_ref().filter(|page| page.tag == PageTag::Events);
        let mut end = self.storage.event_stream_len();
        end += remainder.map_or(0, |page| page.unwritten().contents.len() as u64);
        batch.iter().flatten().filter(|page| page.tag == PageTag::Events).map(move |page| {
            let start = end;
            end += page.contents.len() as u64;
            (&page.contents, Addr(start))
        })
    }

    /// Writes the remainder and `batch`, and returns the pages that are now written in full.
    pub(super) fn write(
        &mut self,
        mut batch: Batch,
        end: WriteEnd,
    ) -> impl Iterator<Item = Page> + use<> {
        let old_remainder = self.remainder.take();
        let mut pages = old_remainder.iter().chain(batch.iter().flatten()).map(Page::unwritten);
        if let Some(last) = pages.next_back() {
            let mut split = Split::whole(last);
            if end == WriteEnd::Aligned
                && let Some(file_len) = self.storage.end_to_align()
            {
                let ahead: usize = pages.clone().map(PageRef::stored_len).sum();
                split = Split::at_boundary(last, file_len + ahead as u64).unwrap_or(split);
            }
            self.storage.write(pages.chain(split.pages(last)));
            if split.len < last.contents.len() {
                let page = batch.iter_mut().rev().find_map(Option::take);
                self.remainder = page.map(|page| Page { written: split.len, ..page });
            }
        }
        old_remainder.into_iter().chain(batch.into_iter().flatten())
    }
}
