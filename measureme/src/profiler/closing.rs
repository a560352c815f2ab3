//! The end of a recording: its last write, and what the exit of the process leaves of it.

use super::recorder::Recorder;
use super::shard::ShardIndex;
use crate::counters::UNMEASURED;
use crate::format::index::IndexEntry;
use crate::format::page::{PageRef, PageTag};
use crate::format::raw_event::EVENT_SIZE;
use crate::format::side_file::Started;
use crate::format::wide_event::{Values, WideEvent};
use crate::sink::{Activity, Refusal, Retry, Trace};
use std::cmp::Reverse;

impl Recorder {
    /// Writes what is left, stops the writer thread, and ends the profile with the mark of a clean
    /// close.
    pub(super) fn close(&self) -> Result<(), Refusal> {
        self.pipeline.stop_warning_at_once();
        let final_flush = |trace: &mut Trace<'_>| {
            // The last pages are written here while the thread wakes up and ends.
            self.writer.dismiss();
            self.write_out(Retry::Now, trace)?;
            self.writer.join();
            Ok(())
        };
        if !self.pipeline.is_closed() {
            self.traced(None, |trace| trace.time(Activity::FinalFlush, final_flush))?;
        }
        self.write_ending()
    }

    /// Whether [`Self::close`] keeps the intervals that are open.
    pub(super) fn ends_open_intervals(&self) -> bool {
        self.is_process_wide && self.open_intervals.is_some()
    }

    fn write_ending(&self) -> Result<(), Refusal> {
        let untraced = &mut Trace::default();
        // Of two racing calls, one must not close the file while the other holds open intervals.
        let only_closer = self.ends_open_intervals().then(|| self.pipeline.lock(&self.closing));
        let mut open_records = Vec::new();
        let was_closed = self.pipeline.is_closed();
        if !was_closed {
            self.add_due_marks(true, untraced);
            if only_closer.is_some() {
                open_records = self.end_open_intervals(untraced)?;
            }
        }
        self.events.seal_all(untraced)?;

        let mut turn = self.pipeline.take_turn(untraced)?;
        let first_open = turn.write_all_and_count_events();
        let open_marks = (first_open..).take(open_records.len()).map(IndexEntry::open_mark);
        // An outage may have ended in that very write.
        let loss_mark =
            self.corrections.due_loss_mark(self.pipeline.lost_events().filter(|_| !was_closed));
        let marks = Vec::from_iter(open_marks.chain(loss_mark).map(IndexEntry::to_bytes));
        let split = |tag, bytes| {
            PageRef::split(tag, bytes, self.pipeline.page_size / EVENT_SIZE * EVENT_SIZE)
        };
        let pages = split(PageTag::StringIndex, marks.as_flattened())
            .chain(split(PageTag::Events, open_records.as_flattened()));
        turn.write_directly(pages, untraced);
        let mark = IndexEntry::close_mark().to_bytes();
        turn.close(Some(PageRef { tag: PageTag::StringIndex, contents: &mark }));
        Ok(())
    }

    /// Refuses all later events, and returns a record for each interval that is open, inner ones
    /// first. Wall time ends now. Any other counter ends at the thread's last known value.
    fn end_open_intervals(&self, trace: &mut Trace<'_>) -> Result<Vec<[u8; EVENT_SIZE]>, Refusal> {
        let mut records = Vec::new();
        let Some(slots) = &self.open_intervals else { return Ok(records) };
        for shard in ShardIndex::all_in(u64::MAX) {
            let group = slots.group_of(shard);
            let mut open = Vec::with_capacity(group.capacity());
            // An interval leaves its slot under this lock, so it is either stored or found here.
            self.events.close_shard(shard, || {
                let room = open.capacity();
                open.extend(group.open_intervals().take(room));
            })?;
            // Of equal starts, the higher slot is the inner interval.
            open.reverse();
            open.sort_by_key(|interval| (interval.thread_id, Reverse(interval.start)));
            for of_thread in open.chunk_by(|a, b| a.thread_id == b.thread_id) {
                let end = self.last_known_time(of_thread)?;
                for &Started { kind, id, thread_id, start } in of_thread {
                    let values = Values::Interval { start: start.min(end), end };
                    let event = self.corrections.apply(WideEvent { kind, id, thread_id, values });
                    records.push(event.record(self.stored_kind(event, trace)?).to_bytes());
                }
            }
        }
        Ok(records)
    }

    /// `open` holds intervals of one thread id, and is not empty.
    fn last_known_time(&self, open: &[Started]) -> Result<u64, Refusal> {
        let starts = open.iter().map(|interval| interval.start).filter(|&it| it != UNMEASURED);
        let latest_end = self.events.latest_end(open[0].thread_id)?;
        Ok(starts.chain(self.meter.wall_time()).fold(latest_end, u64::max))
    }

    /// Writes what is buffered, without the close mark: the intervals that are still open are lost.
    pub(super) fn prepare_for_exit(&self) {
        let untraced = &mut Trace::default();
        if self.pipeline.is_closed() {
            return;
        }
        self.pipeline.stop_warning_at_once();
        self.writer.dismiss();
        self.pipeline.retry(Retry::Now, untraced);
        self.add_due_marks(true, untraced);
        // What could be sealed is worth writing, even if a dead thread holds the rest.
        let _ = self.events.seal_all(untraced);
        if let Ok(turn) = self.pipeline.take_turn(untraced) {
            turn.prepare_for_exit();
            self.pipeline.warn_of_error(None);
            // This may be a library that is being unloaded.
            self.writer.join();
        }
    }
}
