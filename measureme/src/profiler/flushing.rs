//! Writes out pages that are not full: on request, periodically, and on the writer thread.

use super::recorder::Recorder;
use super::shard::ShardIndex;
use super::sink_trace::own_thread_id;
use super::sweeps::DUE_AFTER_END;
use crate::sink::{Refusal, Retry, Trace};
use crate::sync::Instant;
use std::time::Duration;

impl Recorder {
    pub(super) fn sweep_if_due(&self, trace: &mut Trace<'_>) {
        let Some(now) = self.meter.wall_time() else { return };
        if now < self.sweeps.next_check() || !self.pipeline.reentry.may_wait() {
            return;
        }
        if let Some(time) = self.pipeline.time_since_idle() {
            self.sweeps.postpone(now.saturating_sub(time.as_nanos() as u64), now);
        }
        let Some(sweep) = self.sweeps.claim(now, self.pipeline.expects_caller_to_write()) else {
            return;
        };
        self.pipeline.retry(Retry::IfDue, trace);
        self.add_due_marks(false, trace);
        if self.events.seal_for(sweep, trace).is_ok() && self.pipeline.flush(trace).is_ok() {
            self.sweeps.complete(sweep, self.meter.read_end());
        }
    }

    /// Returns once everything recorded before the call is in storage, or is held after an error.
    pub(super) fn write_out(&self, retry: Retry, trace: &mut Trace<'_>) -> Result<(), Refusal> {
        self.pipeline.retry(retry, trace);
        self.add_due_marks(false, trace);
        let sealed = self.events.seal_all(trace);
        self.pipeline.flush(trace).and(sealed)
    }

    /// The work of the writer thread, which also makes the sweeps. Under a counter other than wall
    /// time it makes them alone, by a clock of its own.
    pub(super) fn write_until_dismissed(&self) {
        const PERIOD: Duration = Duration::from_nanos(DUE_AFTER_END);
        let (mut is_on_duty, mut last_sweep) = (true, Instant::now());
        while is_on_duty {
            let wall_time = self.meter.wall_time();
            let until_sweep = match wall_time {
                Some(now) => Duration::from_nanos(self.sweeps.next_check().saturating_sub(now)),
                None => PERIOD.saturating_sub(last_sweep.elapsed()),
            };
            is_on_duty =
                self.traced(None, |trace| self.pipeline.write_or_sleep(Some(until_sweep), trace));
            let mut sweep = |trace: &mut Trace<'_>| {
                self.sweep_if_due(trace);
                if is_on_duty && wall_time.is_none() && last_sweep.elapsed() >= PERIOD {
                    let _ = self.write_out(Retry::IfDue, trace);
                    last_sweep = Instant::now();
                }
                // Any of these writes may have ended an outage.
                self.add_due_marks(false, trace);
            };
            // Tracing a sweep of nothing but this thread's own trace would call for another, for ever.
            if self.activity_names.is_some()
                && self.events.has_events_outside(ShardIndex::of(own_thread_id()))
            {
                self.traced(None, sweep);
            } else {
                sweep(&mut Trace::default());
            }
        }
    }
}
