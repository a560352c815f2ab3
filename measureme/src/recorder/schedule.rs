//! Schedules the periodic flush, which writes buffered events although their pages are not full.
//!
//! A flush seals every buffer and waits until it is written. One is *due* shortly after the
//! previous one ended, and a single thread runs it while the others keep recording. On a busy
//! machine that thread may rarely be scheduled, or may wait for a lock whose holder is rarely
//! scheduled. So the flush also becomes *overdue*. From then on, every call that reads the clock
//! helps with it, and returns only when it has ended. That frees the cores, and bounds what a kill
//! can lose whatever the scheduler does.
//!
//! If a flush ends `T` after it fell due, the events that are not yet written span at most the
//! longer of [`OVERDUE_AFTER_LAST_DUE`] and `T` + [`DUE_AFTER_END`]. The second term cannot be
//! avoided: without a pause between flushes, a slow disk would get one write for each event.

use crate::sync::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

pub(super) const DUE_AFTER_END: u64 = 75_000_000;
const OVERDUE_AFTER_LAST_DUE: u64 = 225_000_000;

/// The deadlines of the next flush, as wall times in nanoseconds.
pub(super) struct FlushSchedule {
    /// When the next flush is due, or once a volunteer has claimed it, when it is overdue.
    next_check: AtomicU64,
    overdue: AtomicU64,
    /// When the next flush is due. It changes first, so the others are at worst too early.
    due: AtomicU64,
}

/// Identifies a flush by the time at which it fell due. However many threads help with it, each
/// buffer is sealed for it once: sealing the next event too would feed a slow disk one event at a
/// time.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FlushId(pub(super) u64);

impl FlushSchedule {
    /// Creates the schedule. Without a wall time, no flush is ever due.
    pub(super) fn starting_at(now: Option<u64>) -> Self {
        let after = |delay| AtomicU64::new(now.map_or(u64::MAX, |now| now + delay));
        Self {
            next_check: after(DUE_AFTER_END),
            overdue: after(OVERDUE_AFTER_LAST_DUE),
            due: after(DUE_AFTER_END),
        }
    }

    /// Returns the time before which [`Self::claim`] returns `None`.
    #[inline(always)]
    pub(super) fn next_check(&self) -> u64 {
        self.next_check.load(Relaxed)
    }

    /// Returns the flush that the caller has to run, if any. Only a volunteer gets one that is due
    /// but not yet overdue.
    pub(super) fn claim(&self, now: u64, is_volunteer: bool) -> Option<FlushId> {
        let overdue = self.overdue.load(Acquire);
        let due = self.due.load(Acquire);
        let is_first = || self.next_check.fetch_max(overdue, Relaxed) < overdue;
        (now >= due && (now >= overdue || (is_volunteer && is_first()))).then_some(FlushId(due))
    }

    /// Schedules the flush after `flush`. Only the first thread to see it end does so, since a
    /// later one would postpone the deadlines.
    pub(super) fn complete(&self, flush: FlushId, now: u64) {
        self.reschedule(flush, now + DUE_AFTER_END, flush.0 + OVERDUE_AFTER_LAST_DUE);
    }

    /// Counts the moment `idle_at`, at which nothing was unwritten, as the end of a flush. The
    /// first event after a pause would otherwise find one overdue, and run it.
    pub(super) fn postpone(&self, idle_at: u64, now: u64) {
        let (next, due) = (FlushId(self.due.load(Acquire)), idle_at + DUE_AFTER_END);
        if now.max(next.0) < due {
            self.reschedule(next, due, idle_at + OVERDUE_AFTER_LAST_DUE);
        }
    }

    fn reschedule(&self, flush: FlushId, due: u64, overdue: u64) {
        if self.due.compare_exchange(flush.0, due, AcqRel, Relaxed).is_ok() {
            self.overdue.fetch_max(due.max(overdue), AcqRel);
            self.next_check.store(due, Relaxed);
        }
    }
}

#[cfg(all(test, not(measureme_loom)))]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    #[test]
    fn one_volunteer_flushes_until_it_is_overdue_and_then_everybody() {
        let schedule = FlushSchedule::starting_at(Some(0));
        assert!(schedule.claim(74 * MS, true).is_none());
        assert!(schedule.claim(80 * MS, false).is_none());
        let stalled = schedule.claim(80 * MS, true).unwrap();
        assert!(schedule.claim(224 * MS, true).is_none());

        assert!(schedule.claim(225 * MS, false) == Some(stalled));
        schedule.complete(stalled, 230 * MS);
        schedule.complete(stalled, 290 * MS);
        assert_eq!(schedule.next_check(), 305 * MS);
        assert!(schedule.claim(304 * MS, true).is_none());
        assert!(schedule.claim(305 * MS, false) > Some(stalled));
    }

    #[test]
    fn an_idle_recording_starts_its_schedule_anew() {
        let schedule = FlushSchedule::starting_at(Some(0));
        schedule.postpone(900 * MS, 1000 * MS);
        assert!(schedule.claim(1000 * MS, false).is_some());
        schedule.postpone(990 * MS, 1000 * MS);
        assert!(schedule.claim(1064 * MS, true).is_none());
        assert!(schedule.claim(1214 * MS, false).is_none());
        assert!(schedule.claim(1215 * MS, false).is_some());
    }

    #[test]
    fn a_slow_flush_is_followed_by_a_pause() {
        let schedule = FlushSchedule::starting_at(Some(0));
        schedule.complete(schedule.claim(75 * MS, true).unwrap(), 1000 * MS);
        assert!(schedule.claim(1074 * MS, true).is_none());
    }
}
