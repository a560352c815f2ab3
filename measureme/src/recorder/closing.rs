//! Ends a recording, either cleanly or at the exit of the process.

use super::record::Recorder;
use super::shard::ShardIndex;
use crate::format::index::IndexEntry;
use crate::format::page::{PageRef, PageTag};
use crate::format::raw_event::EVENT_SIZE;
use crate::format::side_file::Started;
use crate::sink::{Activity, Refusal, Retry, Trace};

impl Recorder {
    /// Writes what is left, stops the writer thread, and ends the profile with the mark of a clean
    /// close.
    pub(crate) fn close(&self) -> Result<(), Refusal> {
        self.queue.losses.suppress_outage_warnings();
        let final_flush = |trace: &mut Trace<'_>| {
            // The last pages are written here while the thread wakes up and ends.
            self.queue.sink.stop(&self.queue);
            self.write_out(Retry::Now, trace)?;
            self.queue.sink.join(&self.queue);
            Ok(())
        };
        if !self.queue.is_closed() {
            self.traced(None, |trace| trace.time(Activity::FinalFlush, final_flush))?;
        }
        self.write_ending()
    }

    /// Returns true if [`Self::close`] keeps the intervals that are open.
    pub(super) fn ends_open_intervals(&self) -> bool {
        self.is_process_wide && self.open_intervals.is_some()
    }

    fn write_ending(&self) -> Result<(), Refusal> {
        let untraced = &mut Trace::default();
        // Of two racing calls, one must not close the file while the other holds open intervals.
        let only_closer = self.ends_open_intervals().then(|| self.queue.lock(&self.closing));
        let mut open_records = Vec::new();
        let was_closed = self.queue.is_closed();
        if !was_closed {
            self.add_due_marks(true, untraced);
            if only_closer.is_some() && self.ring.is_none() {
                open_records = self.end_open_intervals(untraced)?;
            }
        }
        self.events.seal_all(untraced)?;

        let mut writer = self.queue.lock_writer(untraced)?;
        let first_open = writer.write_all_and_count_events();
        let open_marks = (first_open..).take(open_records.len()).map(IndexEntry::open_mark);
        // An outage may have ended in that very write.
        let lost_events = self.queue.losses.missing_events().filter(|_| !was_closed);
        let loss_mark = self.corrections.due_loss_mark(lost_events);
        let marks = Vec::from_iter(open_marks.chain(loss_mark).map(IndexEntry::to_bytes));
        let split =
            |tag, bytes| PageRef::split(tag, bytes, self.queue.page_size / EVENT_SIZE * EVENT_SIZE);
        let pages = split(PageTag::StringIndex, marks.as_flattened())
            .chain(split(PageTag::Events, open_records.as_flattened()));
        writer.write_directly(None, pages, untraced);
        let mark = IndexEntry::close_mark().to_bytes();
        writer.close(Some(PageRef { tag: PageTag::StringIndex, contents: &mark }));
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
            Started::sort_outer_first(&mut open);
            for of_thread in open.chunk_by(|a, b| a.thread_id == b.thread_id) {
                let starts = of_thread.iter().filter_map(|interval| interval.measured_start());
                let latest_end = self.events.latest_end(of_thread[0].thread_id)?;
                let end = starts.chain(self.meter.wall_time()).fold(latest_end, u64::max);
                for interval in of_thread.iter().rev() {
                    let event = self.corrections.apply(interval.ended_at(end));
                    records.push(event.record(self.stored_kind(event, trace)?).to_bytes());
                }
            }
        }
        Ok(records)
    }

    /// Writes what is buffered, without the close mark: the intervals that are still open are lost.
    pub(super) fn prepare_for_exit(&self) {
        let untraced = &mut Trace::default();
        if self.queue.is_closed() {
            return;
        }
        self.queue.losses.suppress_outage_warnings();
        self.queue.sink.stop(&self.queue);
        self.queue.retry(Retry::Now, untraced);
        self.add_due_marks(true, untraced);
        // What could be sealed is worth writing, even if a dead thread holds the rest.
        let _ = self.events.seal_all(untraced);
        if let Ok(writer) = self.queue.lock_writer(untraced) {
            writer.prepare_for_exit();
            self.queue.warn_of_error(None);
            // This may be a library that is being unloaded.
            self.queue.sink.join(&self.queue);
        }
    }
}
