//! The right to write to a pipeline's storage, which one thread has at a time.

use super::{Page, Pipeline};
use crate::format::page::{Addr, PageRef, PageTag};
use crate::format::raw_event::EVENT_SIZE;
use crate::format::side_file::{Place, RELEASED_AFTER_ERROR};
use crate::sink::alignment::Cut;
use crate::sink::reentry::HeldRank;
use crate::sink::{Activity, Retry, Storage, Trace};

/// Enough to write an event page together with the strings and index entries that it names.
const BATCH_PAGES: usize = 3;

/// What passes from turn to turn.
pub(super) struct Outlet {
    storage: Storage,
    /// The last page taken from the list, if it was [cut](Cut). It goes first in the next write.
    remainder: Option<Remainder>,
}

struct Remainder {
    page: Page,
    start: usize,
}

impl Remainder {
    fn borrowed(&self) -> PageRef<'_> {
        PageRef { tag: self.page.tag, contents: &self.page.contents.bytes()[self.start..] }
    }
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
        Self { storage, remainder: None }
    }

    /// Comes before `batch` is written, so that the reader of a side file knows what is where.
    fn assign_addresses(&self, batch: &[Option<Page>]) {
        let remainder = self
            .remainder
            .as_ref()
            .map(Remainder::borrowed)
            .filter(|page| page.tag == PageTag::Events);
        let mut addr = self.storage.event_stream_len();
        addr += remainder.map_or(0, |page| page.contents.len() as u64);
        for page in batch.iter().flatten().filter(|page| page.tag == PageTag::Events) {
            page.contents.set_place(Place::At(page.tag, Addr(addr)));
            addr += page.contents.len() as u64;
        }
    }

    /// Writes the remainder and `batch`. Returns what it left of the last page, as that page's cut.
    fn write(&mut self, batch: &[Option<Page>], ending: Ending) -> Option<Cut> {
        let remainder = self.remainder.as_ref().map(Remainder::borrowed);
        let mut pages = remainder.into_iter().chain(batch.iter().flatten().map(Page::borrowed));
        let last = pages.next_back()?;
        let mut cut = Cut::whole(last);
        if ending == Ending::Aligned
            && let Some(end) = self.storage.end_to_align()
        {
            let ahead: usize = pages.clone().map(PageRef::stored_len).sum();
            cut = Cut::at_boundary(last, end + ahead as u64).unwrap_or(cut);
        }
        self.storage.write(pages.chain(cut.pages(last)));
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
        self.retry(Retry::IfDue);
        let Some(outlet) = &mut self.outlet else { return };
        let pipeline = self.pipeline;
        while count > 0 || (ending == Ending::Whole && outlet.remainder.is_some()) {
            let mut batch = take_batch(pipeline, &mut count);
            outlet.assign_addresses(&batch);
            let cut = trace.time(Activity::WritePages, |_| outlet.write(&batch, ending));

            note_released(pipeline, &outlet.storage);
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

    /// Writes the whole list, and returns how many events the profile then has.
    pub(crate) fn write_all_and_count_events(&mut self) -> u64 {
        self.write_list(Ending::Whole, &mut Trace::default());
        self.outlet.as_ref().map_or(0, |it| it.storage.event_stream_len() / EVENT_SIZE as u64)
    }

    pub(super) fn retry(&mut self, when: Retry) {
        if let Some(outlet) = &mut self.outlet {
            if let Some(events) = outlet.storage.retry(when) {
                self.pipeline.note_gap(events);
            }
            note_released(self.pipeline, &outlet.storage);
        }
    }

    /// Writes the file header and the first pages of a profile.
    pub(crate) fn begin_profile<'p>(
        &mut self,
        file_header: &[u8],
        pages: impl Iterator<Item = PageRef<'p>>,
        trace: &mut Trace<'_>,
    ) {
        if let Some(outlet) = &mut self.outlet {
            trace.time(Activity::WritePages, |_| outlet.storage.begin_profile(file_header, pages));
        }
    }

    /// Writes `pages` ahead of the list. No page may be left in part.
    pub(crate) fn write_directly<'p>(
        &mut self,
        pages: impl Iterator<Item = PageRef<'p>>,
        trace: &mut Trace<'_>,
    ) {
        if let Some(outlet) = &mut self.outlet {
            trace.time(Activity::WritePages, |_| outlet.storage.write(pages));
        }
    }

    /// Writes the list and then `last_page`, and lets go of the file or writer.
    pub(crate) fn close(mut self, last_page: Option<PageRef<'_>>) {
        self.write_list(Ending::Whole, &mut Trace::default());
        if let Some(outlet) = self.outlet.as_mut().filter(|outlet| !outlet.storage.is_closed()) {
            outlet.storage.write(last_page.into_iter());
            // The profile's lock is still held, so no other run can be making its side file.
            if let Some(side_file) = &self.pipeline.side_file {
                side_file.remove();
            }
            outlet.storage.close();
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

fn note_released(pipeline: &Pipeline, storage: &Storage) {
    if let Some(side_file) = &pipeline.side_file {
        side_file.note_released(storage.sound_len().unwrap_or(RELEASED_AFTER_ERROR));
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
        // The writer thread needs its timer to try again after an error.
        let has_work = (pipeline.hands_pages_to_thread(&state) && self.listed_pages() > 0)
            || (!state.is_idle() && std::mem::take(&mut state.thread_lacks_timer));
        let report = state.report.clone();
        drop(state);
        pipeline.progress.wake_all();
        if has_work {
            pipeline.work.wake_all();
        }
        pipeline.tell_of_outages(&report);
    }
}
