//! The right to write to a pipeline's storage, which one thread has at a time.

use super::{Page, Pipeline};
use crate::format::page::PageRef;
use crate::sink::reentry::HeldTurn;
use crate::sink::{Activity, Storage, Trace};

/// Enough to write an event page together with the strings and index entries that it names.
const BATCH_PAGES: usize = 3;

pub(crate) struct Turn<'a> {
    pipeline: &'a Pipeline,
    /// Present until the drop hands it back.
    storage: Option<Box<Storage>>,
    _held: HeldTurn,
}

impl<'a> Turn<'a> {
    pub(super) fn new(pipeline: &'a Pipeline, storage: Box<Storage>) -> Self {
        Self { pipeline, storage: Some(storage), _held: pipeline.reentry.hold_turn() }
    }

    /// The number of pages on the list. While the turn is held, it can only grow.
    pub(crate) fn listed_pages(&self) -> usize {
        self.pipeline.list_front.len()
    }

    /// Writes the pages that are on the list now. Later ones are their producers' to deliver.
    pub(crate) fn write_list(&mut self, trace: &mut Trace<'_>) {
        self.write_first(self.listed_pages(), trace);
    }

    /// Writes the first `count` pages of the list.
    pub(crate) fn write_first(&mut self, mut count: usize, trace: &mut Trace<'_>) {
        let Some(storage) = &mut self.storage else { return };
        let pipeline = self.pipeline;
        while count > 0 {
            let mut batch: [Option<Page>; BATCH_PAGES] = Default::default();
            let mut state = pipeline.state.lock();
            // The writer thread takes one page at a time, which frees its buffer sooner.
            let batch_len = count.min(if state.has_writer_thread { 1 } else { BATCH_PAGES });
            batch[..batch_len].fill_with(|| pipeline.list_front.try_recv().ok());
            state.pages_taken += batch_len as u64;
            drop(state);
            count -= batch_len;

            let pages = batch.iter().flatten();
            let pages =
                pages.map(|page| PageRef { tag: page.tag, contents: page.contents.bytes() });
            trace.time(Activity::WritePages, |_| storage.write(&[], pages));

            for Page { mut contents, .. } in batch.into_iter().flatten() {
                contents.clear();
                pipeline.return_buffer(contents);
            }
            let mut state = pipeline.state.lock();
            state.pages_written = state.pages_taken;
            state.report = storage.report();
            state.changes += 1;
            drop(state);
            pipeline.progress.wake_all();
        }
    }

    /// Writes `preamble`, which is the file header or nothing, and `pages`, ahead of the list.
    pub(crate) fn write_directly<'p>(
        &mut self,
        preamble: &[u8],
        pages: impl Iterator<Item = PageRef<'p>>,
        trace: &mut Trace<'_>,
    ) {
        if let Some(storage) = &mut self.storage {
            trace.time(Activity::WritePages, |_| storage.write(preamble, pages));
        }
    }

    /// Writes the list and then `last_page`, and lets go of the file or writer.
    pub(crate) fn close(mut self, last_page: Option<PageRef<'_>>) {
        self.write_list(&mut Trace::default());
        if let Some(storage) = self.storage.as_mut().filter(|storage| !storage.is_closed()) {
            storage.write(&[], last_page.into_iter());
            storage.close();
        }
    }

    /// Writes the list, and readies the storage for the end of the process.
    pub(crate) fn prepare_for_exit(mut self) {
        self.write_list(&mut Trace::default());
        if let Some(storage) = &mut self.storage {
            storage.prepare_for_exit();
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let pipeline = self.pipeline;
        let mut state = pipeline.state.lock();
        if let Some(storage) = &self.storage {
            state.report = storage.report();
        }
        state.storage = self.storage.take();
        state.changes += 1;
        let has_work = pipeline.leaves_writing_to_thread(&state) && self.listed_pages() > 0;
        drop(state);
        pipeline.progress.wake_all();
        if has_work {
            pipeline.work.wake_all();
        }
    }
}
