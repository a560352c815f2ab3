//! Writes out pages that are not full: on request, and periodically on a sink's thread.

use super::record::Recorder;
use super::schedule::DUE_AFTER_END;
use super::shard::ShardIndex;
use super::sink_trace::own_thread_id;
use crate::counters::Meter;
use crate::sink::{Flusher, Refusal, Retry, Trace};
use crate::sync::Instant;
use std::sync::Arc;
use std::time::Duration;

const PERIOD: Duration = Duration::from_nanos(DUE_AFTER_END);

impl Recorder {
    /// Returns once everything recorded before the call is in storage, or is held after an error.
    pub(crate) fn write_out(&self, retry: Retry, trace: &mut Trace<'_>) -> Result<(), Refusal> {
        self.queue.retry(retry, trace);
        self.add_due_marks(false, trace);
        let sealed = self.events.seal_all(trace);
        self.queue.flush(trace).and(sealed)
    }

    /// Starts the sink's thread, if it has one. Returns false if that failed.
    pub(crate) fn start_sink(self: &Arc<Self>) -> bool {
        let flusher = PeriodicFlusher { recorder: Arc::clone(self), last_flush: Instant::now() };
        Arc::clone(&self.queue.sink).start(&self.queue, Box::new(flusher))
    }
}

struct PeriodicFlusher {
    recorder: Arc<Recorder>,
    /// Times the flushes under a counter other than wall time, where events read no clock.
    last_flush: Instant,
}

impl Flusher for PeriodicFlusher {
    fn time_until_due(&self) -> Option<Duration> {
        let Recorder { meter, schedule, .. } = &*self.recorder;
        Some(match meter.wall_time() {
            Some(now) => Duration::from_nanos(schedule.next_check().saturating_sub(now)),
            None => PERIOD.saturating_sub(self.last_flush.elapsed()),
        })
    }

    fn traced(&self, work: &mut dyn FnMut(&mut Trace<'_>)) {
        self.recorder.traced(None, work);
    }

    fn flush_if_due(&mut self, is_running: bool) {
        let Self { recorder, last_flush } = self;
        let mut flush = |trace: &mut Trace<'_>| {
            recorder.flush_if_due(trace);
            let has_wall_time = matches!(recorder.meter, Meter::Wall(_));
            if is_running && !has_wall_time && last_flush.elapsed() >= PERIOD {
                let _ = recorder.write_out(Retry::IfDue, trace);
                *last_flush = Instant::now();
            }
            // Any of these writes may have ended an outage.
            recorder.add_due_marks(false, trace);
        };
        // Tracing a flush of nothing but this thread's own trace would make another one due,
        // forever.
        if recorder.activity_names.is_some()
            && recorder.events.has_events_outside(ShardIndex::of(own_thread_id()))
        {
            recorder.traced(None, flush);
        } else {
            flush(&mut Trace::default());
        }
    }
}
