//! Makes an event storable whatever its values, and counts what had to change.

use super::recorder::EventName;
use crate::counters::UNMEASURED;
use crate::format::index::IndexEntry;
use crate::format::raw_event::{MAX_INTERVAL_VALUE, MAX_SINGLE_VALUE, RawEvent};
use crate::sink::RecordingStats;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// An event's values as they were measured or given.
#[derive(Clone, Copy, Debug)]
pub(super) enum Values {
    Interval { start: u64, end: u64 },
    Instant(u64),
    Integer(u64),
}

#[derive(Default)]
pub(super) struct Corrections {
    unnamed: AtomicU64,
    saturated: AtomicU64,
    clamped: AtomicU64,
    unmeasured: AtomicU64,
    /// How many unmeasured events the profile has been told of.
    marked: AtomicU64,
}

fn count_if(condition: bool, counter: &AtomicU64) {
    if condition {
        counter.fetch_add(1, Relaxed);
    }
}

impl Corrections {
    pub(super) fn apply(&self, name: EventName, thread_id: u32, values: Values) -> RawEvent {
        let EventName { kind, id } = name;
        let event = match values {
            Values::Interval { start, end } if start == UNMEASURED || end == UNMEASURED => {
                count_if(true, &self.unmeasured);
                // The buffer moves an event that is too early up to its thread's latest.
                let time = if start == end { 0 } else { start.min(end) };
                RawEvent::new_interval(kind, id, thread_id, time, time)
            }
            Values::Interval { start, end } => {
                count_if(start.max(end) > MAX_INTERVAL_VALUE, &self.saturated);
                count_if(end < start, &self.clamped);
                RawEvent::new_interval(kind, id, thread_id, start, end)
            }
            Values::Instant(UNMEASURED) => {
                count_if(true, &self.unmeasured);
                RawEvent::new_instant(kind, id, thread_id, 0)
            }
            Values::Instant(time) => {
                count_if(time > MAX_SINGLE_VALUE, &self.saturated);
                RawEvent::new_instant(kind, id, thread_id, time)
            }
            Values::Integer(value) => {
                count_if(value > MAX_SINGLE_VALUE, &self.saturated);
                RawEvent::new_integer(kind, id, thread_id, value)
            }
        };
        let stored = event.with_stored_ids();
        count_if(stored != event, &self.unnamed);
        stored
    }

    /// The mark that the profile lacks. Until the end, one is due only when the number has doubled,
    /// so that a killed run has a mark without one for each event.
    pub(super) fn due_mark(&self, is_last: bool) -> Option<IndexEntry> {
        let (events, marked) = (self.unmeasured.load(Relaxed), self.marked.load(Relaxed));
        let is_due = events > marked && (is_last || events >= 2 * marked);
        if is_due {
            self.marked.fetch_max(events, Relaxed);
        }
        is_due.then(|| IndexEntry::unmeasured_mark(events))
    }

    pub(super) fn stats(&self) -> RecordingStats {
        RecordingStats {
            unnamed_events: self.unnamed.load(Relaxed),
            saturated_values: self.saturated.load(Relaxed),
            clamped_intervals: self.clamped.load(Relaxed),
            unmeasured_events: self.unmeasured.load(Relaxed),
            ..RecordingStats::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{EventId, StringId};

    #[test]
    fn intervals_are_corrected_and_counted() {
        let corrections = Corrections::default();
        let name = EventName { kind: StringId::INVALID, id: EventId::INVALID };
        let bounds = |start, end| {
            let event = corrections.apply(name, 1, Values::Interval { start, end });
            [event.start_value(), event.end_value()]
        };
        assert_eq!(bounds(5, 20), [5, 20]);
        assert_eq!(bounds(70, 30), [70, 70]);
        assert_eq!(bounds(5, 1 << 60), [5, MAX_INTERVAL_VALUE]);
        assert_eq!(bounds(UNMEASURED, 40), [40, 40]);
        assert_eq!(bounds(UNMEASURED, UNMEASURED), [0, 0]);

        let stats = corrections.stats();
        assert_eq!(
            [stats.clamped_intervals, stats.saturated_values, stats.unmeasured_events],
            [1, 1, 2]
        );
    }

    #[test]
    fn a_mark_is_due_at_each_doubling_and_at_the_end() {
        let corrections = Corrections::default();
        let name = EventName { kind: StringId::INVALID, id: EventId::INVALID };
        assert_eq!(corrections.due_mark(true), None);
        let mut marks = Vec::new();
        for _ in 0..11 {
            corrections.apply(name, 1, Values::Instant(UNMEASURED));
            marks.extend(corrections.due_mark(false));
        }
        marks.extend(corrections.due_mark(true));
        assert_eq!(marks, [1, 2, 4, 8, 11].map(IndexEntry::unmeasured_mark));
    }
}
