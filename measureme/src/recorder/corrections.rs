//! Makes an event storable whatever its values, and counts what had to change.

use crate::counters::UNMEASURED;
use crate::format::index::IndexEntry;
use crate::format::wide_event::{MAX_TIME, Values, WideEvent};
use crate::sink::RecordingStats;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub(super) struct Corrections {
    unnamed: AtomicU64,
    saturated: AtomicU64,
    clamped: AtomicU64,
    unmeasured: AtomicU64,
    /// The number of unmeasured events in the latest mark.
    marked: AtomicU64,
    /// One more than the number of lost events in the latest mark, or 0.
    marked_as_lost: AtomicU64,
}

fn count_if(condition: bool, counter: &AtomicU64) {
    if condition {
        counter.fetch_add(1, Relaxed);
    }
}

impl Corrections {
    pub(super) fn apply(&self, event: WideEvent) -> WideEvent {
        let values = match event.values {
            Values::Interval { start, end } if start == UNMEASURED || end == UNMEASURED => {
                count_if(true, &self.unmeasured);
                // The buffer moves an event that is too early up to its thread's latest.
                let time = if start == end { 0 } else { start.min(end) };
                Values::Interval { start: time, end: time }
            }
            Values::Interval { start, end } => {
                count_if(end < start, &self.clamped);
                let end = self.saturate(end.max(start), MAX_TIME);
                Values::Interval { start: start.min(end), end }
            }
            Values::Instant(UNMEASURED) => {
                count_if(true, &self.unmeasured);
                Values::Instant(0)
            }
            Values::Instant(time) => Values::Instant(self.saturate(time, MAX_TIME)),
            integer @ Values::Integer(_) => integer,
        };
        let (kind, id) = (event.kind.stored(), event.id.stored());
        count_if((kind, id) != (event.kind, event.id), &self.unnamed);
        WideEvent { kind, id, values, ..event }
    }

    pub(super) fn saturate(&self, value: u64, limit: u64) -> u64 {
        count_if(value > limit, &self.saturated);
        value.min(limit)
    }

    /// Returns a mark for `lost_events`, unless the profile already has one with that count.
    pub(super) fn due_loss_mark(&self, lost_events: Option<u64>) -> Option<IndexEntry> {
        let events = lost_events?;
        (self.marked_as_lost.fetch_max(events + 1, Relaxed) <= events)
            .then(|| IndexEntry::lost_mark(events))
    }

    /// Returns a mark for the unmeasured events, if one is due. Until the end, one is due only when
    /// their number has doubled, so that a killed run has a mark without needing one for each
    /// event.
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

    fn event(values: Values) -> WideEvent {
        WideEvent { kind: StringId::INVALID, id: EventId::INVALID, thread_id: 1, values }
    }

    #[test]
    fn intervals_are_corrected_and_counted() {
        let corrections = Corrections::default();
        let bounds =
            |start, end| match corrections.apply(event(Values::Interval { start, end })).values {
                Values::Interval { start, end } => [start, end],
                other => panic!("{other:?}"),
            };
        assert_eq!(bounds(5, 20), [5, 20]);
        assert_eq!(bounds(70, 30), [70, 70]);
        assert_eq!(bounds(5, 1 << 61), [5, MAX_TIME]);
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
        assert_eq!(corrections.due_mark(true), None);
        let mut marks = Vec::new();
        for _ in 0..11 {
            corrections.apply(event(Values::Instant(UNMEASURED)));
            marks.extend(corrections.due_mark(false));
        }
        marks.extend(corrections.due_mark(true));
        assert_eq!(marks, [1, 2, 4, 8, 11].map(IndexEntry::unmeasured_mark));
    }
}
