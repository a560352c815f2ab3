//! Intervals that have started and not yet ended.

use crate::format::ids::{EventId, StringId};
use crate::format::side_file::Started;
use crate::recorder::{DetachedSlot, EventName, NOT_STARTED, Recorder, Slot};
use std::fmt;

/// An interval for
/// [`Profiler::finish_recording_interval_event`](crate::Profiler::finish_recording_interval_event).
/// Dropping it records nothing.
#[derive(Debug)]
#[must_use]
pub struct DetachedTiming {
    pub(super) interval: Started,
    pub(super) slot: DetachedSlot,
}

impl DetachedTiming {
    /// Replaces the event id, for `tracing-measureme`, whose spans can gain fields while they are
    /// entered.
    #[doc(hidden)]
    pub fn set_event_id(&mut self, event_id: EventId) {
        self.interval.id = event_id;
    }
}

/// An interval that ends, and is recorded, when this is dropped.
#[must_use = "the interval ends when the guard is dropped"]
pub struct TimingGuard<'a> {
    recorder: &'a Recorder,
    interval: Started,
    slot: Option<Slot<'a>>,
}

impl<'a> TimingGuard<'a> {
    #[inline(always)]
    pub(crate) fn start(recorder: &'a Recorder, name: EventName, thread_id: u32) -> Self {
        let (interval, slot) = recorder.start_interval(name, thread_id);
        Self { recorder, interval, slot }
    }

    /// Returns a guard that records nothing, for a pause.
    #[inline(always)]
    pub(crate) fn unstarted(recorder: &'a Recorder) -> Self {
        let interval = Started {
            kind: StringId::INVALID,
            id: EventId::INVALID,
            thread_id: 0,
            start: NOT_STARTED,
        };
        Self { recorder, interval, slot: None }
    }

    /// Ends the interval under another event id, for a name that is known only at the end.
    #[inline]
    pub fn finish_with_override_event_id(mut self, event_id: EventId) {
        self.interval.id = event_id;
    }
}

impl Drop for TimingGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        self.recorder.end_interval(self.interval, self.slot);
    }
}

impl fmt::Debug for TimingGuard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TimingGuard").field(&self.interval).finish()
    }
}
