//! The right to write to a pipeline's storage, which one thread has at a time.

use super::{Page, Pipeline};
use crate::format::file_header::FILE_HEADER_SIZE;
use crate::format::page::{Addr, PageRef, PageTag};
use crate::format::side_file::{Place, RELEASED_AFTER_ERROR};
use crate::sink::alignment::Cut;
use crate::sink::reentry::HeldRank;
use crate::sink::{Activity, Storage, Trace};

/// Enough to write an event page together with the strings and index entries that it names.
const BATCH_PAGES: usize = 3;

/// What passes from turn to turn.
pub(super) struct Outlet {
    storage: Storage,
    /// The last page taken from the list, if it was [cut](Cut). It goes first in the next write.
    remainder: Option<Remainder>,
    /// The address of the next page of events to leave the list, in a profile with headers.
    next_event_addr: Addr,
}

struct Remainder {
    page: Page,
    start: usize,
}

/// Where a write ends.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    /// After the last page.
    Whole,
    /// Wherever in the last page is fastest for the storage.
    Aligned,
}

impl Outlet {
    pub(super) fn new(storage: Storage) -> Self {
        Self { storage, remainder: None, next_event_addr: Addr(FILE_HEADER_SIZE as u64) }
    }

    /// Comes before `batch` is written, so that the reader of a side file knows what is where.
    fn assign_addresses(&mut self, batch: &[Option<Page>]) {
        for page in batch.iter().flatten().filter(|page| page.tag == PageTag::Events) {
            page.contents.set_place(Place::At(page.tag, self.next_event_addr));
            self.next_event_addr.0 += page.contents.len() as u64;
        }
    }

    /// Writes the remainder and `batch`. Returns what it left of the last page, as that page's cut.
    fn write(&mut self, batch: &[Option<Page>], ending: Ending) -> Option<Cut> {
        let remainder = self.remainder.as_ref().map(|Remainder { page, start }| PageRef {
            tag: page.tag,
            contents: &page.contents.bytes()[*start..],
        });
        let mut pages = remainder.into_iter().chain(batch.iter().flatten().map(Page::borrowed));
        let last = pages.next_back()?;
        let mut cut = Cut::whole(last);
        if ending == Ending::Aligned
            && let Some(end) = self.storage.end_to_align()
        {
            let ahead: usize = pages.clone().map(PageRef::stored_len).sum();
            cut = Cut::at_boundary(last, end + ahead as u64).unwrap_or(cut);
        }
        self.storage.write(&[], pages.chain(cut.pages(last)));
        (cut.len < last.contents.len()).then_some(cut)
    }
}

pub(crate) struct Turn<'a> {
    pipeline: &'a Pipeline,
    /// Present until the drop hands it back.
    outlet: Option<Box<Outlet>>,
    _held: HeldRank,
}

impl<'a> Turn<'a> {
    pub(super) fn new(pipeline: &'a Pipeline, outlet: Box<Outlet>) -> Self {
        Self { pipeline, outlet: Some(outlet), _held: pipeline.reentry.hold_turn() }
    }

    /// The number of pages on the list. While the turn is held, it can only grow.
    pub(crate) fn listed_pages(&self) -> usize {
        self.pipeline.list_front.len()
    }

    /// Writes the pages that are on the list now. Later ones are their producers' to deliver.
    pub(crate) fn write_list(&mut self, ending: Ending, trace: &mut Trace<'_>) {
        self.write_first(self.listed_pages(), ending, trace);
    }

    /// Writes the first `count` pages of the list.
    pub(crate) fn write_first(&mut self, mut count: usize, ending: Ending, trace: &mut Trace<'_>) {
        let Some(outlet) = &mut self.outlet else { return };
        let pipeline = self.pipeline;
        while count > 0 || (ending == Ending::Whole && outlet.remainder.is_some()) {
            let mut batch = take_batch(pipeline, &mut count);
            outlet.assign_addresses(&batch);
            let cut = trace.time(Activity::WritePages, |_| outlet.write(&batch, ending));

            if let Some(side_file) = &pipeline.side_file {
                side_file.note_released(outlet.storage.sound_len().unwrap_or(RELEASED_AFTER_ERROR));
            }
            let old_remainder = outlet.remainder.take().map(|remainder| remainder.page);
            if let Some(cut) = cut
                && let Some(page) = batch.iter_mut().rev().find_map(Option::take)
            {
                outlet.remainder = Some(Remainder { page, start: cut.len });
            }
            for page in old_remainder.into_iter().chain(batch.into_iter().flatten()) {
                pipeline.recycle(page.contents);
            }
            let mut state = pipeline.state.lock();
            state.pages_written = state.pages_taken - u64::from(outlet.remainder.is_some());
            state.report = outlet.storage.report();
            state.changes += 1;
            drop(state);
            pipeline.progress.wake_all();
        }
    }

    /// Writes `preamble`, which is the file header or nothing, and `pages`, ahead of the list. No
    /// page may be left in part.
    pub(crate) fn write_directly<'p>(
        &mut self,
        preamble: &[u8],
        pages: impl Iterator<Item = PageRef<'p>>,
        trace: &mut Trace<'_>,
    ) {
        if let Some(outlet) = &mut self.outlet {
            trace.time(Activity::WritePages, |_| outlet.storage.write(preamble, pages));
        }
    }

    /// Writes the list and then `last_page`, and lets go of the file or writer.
    pub(crate) fn close(mut self, last_page: Option<PageRef<'_>>) {
        self.write_list(Ending::Whole, &mut Trace::default());
        if let Some(outlet) = self.outlet.as_mut().filter(|outlet| !outlet.storage.is_closed()) {
            outlet.storage.write(&[], last_page.into_iter());
            outlet.storage.close();
            if let Some(side_file) = &self.pipeline.side_file {
                side_file.remove();
            }
        }
    }

    /// Writes the list, and readies the storage for the end of the process.
    pub(crate) fn prepare_for_exit(mut self) {
        self.write_list(Ending::Whole, &mut Trace::default());
        if let Some(outlet) = &mut self.outlet {
            outlet.storage.prepare_for_exit();
        }
    }
}

/// Takes up to `count` pages off the list, and lowers that by their number. A page's worth of bytes
/// ends the batch, since a producer may be waiting for the buffer.
fn take_batch(pipeline: &Pipeline, count: &mut usize) -> [Option<Page>; BATCH_PAGES] {
    let mut batch: [Option<Page>; BATCH_PAGES] = Default::default();
    let mut state = pipeline.state.lock();
    let mut bytes = 0;
    for place in &mut batch {
        if *count > 0 && bytes < pipeline.page_size {
            *place = pipeline.list_front.try_recv().ok();
            bytes += place.as_ref().map_or(0, |page| page.contents.len());
            state.pages_taken += 1;
            *count -= 1;
        }
    }
    batch
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let pipeline = self.pipeline;
        let mut state = pipeline.state.lock();
        if let Some(outlet) = &self.outlet {
            state.report = outlet.storage.report();
        }
        state.outlet = self.outlet.take();
        state.changes += 1;
        let has_work = pipeline.leaves_writing_to_thread(&state) && self.listed_pages() > 0;
        drop(state);
        pipeline.progress.wake_all();
        if has_work {
            pipeline.work.wake_all();
        }
    }
}
