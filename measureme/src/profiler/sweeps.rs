//! When buffered events are written although their pages are not full.
//!
//! A *sweep* seals every buffer and waits until it is written. One is *due* a short while after the
//! last one ended, and a single thread makes it while the others go on recording. But that thread
//! may get little of a busy machine, or wait for a lock whose holder gets little. So the sweep also
//! becomes *overdue*, and from then on no event's call returns before a sweep has ended. That frees
//! the cores, and it bounds what a kill can take whatever the scheduler does.
//!
//! If a sweep takes `T`, the events that are not yet written span at most the longer of
//! [`OVERDUE_AFTER_START`] and `T` + [`DUE_AFTER_END`]. The second term cannot be avoided: without
//! a pause between sweeps, a slow disk would get one write for each event.

use crate::sync::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const DUE_AFTER_END: u64 = 75_000_000;
const OVERDUE_AFTER_START: u64 = 175_000_000;

/// Wall times in nanoseconds. They order no memory: a stale value costs a spare sweep at most.
pub(super) struct Sweeps {
    /// Never later than `overdue`, so an event before this needs no other check.
    due: AtomicU64,
    overdue: AtomicU64,
}

/// A sweep that has begun.
pub(super) struct Sweep {
    start: u64,
    overdue: u64,
}

impl Sweeps {
    /// Without a wall time, no sweep is ever due.
    pub(super) fn starting_at(now: Option<u64>) -> Self {
        let after = |delay| AtomicU64::new(now.map_or(u64::MAX, |now| now + delay));
        Self { due: after(DUE_AFTER_END), overdue: after(OVERDUE_AFTER_START) }
    }

    #[inline(always)]
    pub(super) fn due(&self) -> u64 {
        self.due.load(Relaxed)
    }

    /// The sweep that the caller has to make, if any. Only a volunteer gets one that is merely due.
    pub(super) fn claim(&self, now: u64, volunteers: bool) -> Option<Sweep> {
        let (due, overdue) = (self.due(), self.overdue.load(Relaxed));
        let is_first = || self.due.compare_exchange(due, overdue, Relaxed, Relaxed).is_ok();
        if now >= overdue || (now >= due && volunteers && is_first()) {
            return Some(Sweep { start: now, overdue });
        }
        None
    }

    /// Of sweeps that ran together, only the first to end sets the next times. A thread that was
    /// slow to notice its own end would put them off.
    pub(super) fn complete(&self, sweep: Sweep, now: u64) {
        let due = now + DUE_AFTER_END;
        let overdue = due.max(sweep.start + OVERDUE_AFTER_START);
        if self.overdue.compare_exchange(sweep.overdue, overdue, Relaxed, Relaxed).is_ok() {
            self.due.store(due, Relaxed);
        }
    }
}

#[cfg(all(test, not(measureme_loom)))]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    #[test]
    fn one_volunteer_sweeps_until_it_is_overdue_and_then_everybody() {
        let sweeps = Sweeps::starting_at(Some(0));
        assert!(sweeps.claim(74 * MS, true).is_none());
        assert!(sweeps.claim(80 * MS, false).is_none());
        let stalled = sweeps.claim(80 * MS, true).unwrap();
        assert!(sweeps.claim(174 * MS, true).is_none());

        let helper = sweeps.claim(175 * MS, false).unwrap();
        assert!(sweeps.claim(176 * MS, false).is_some());
        sweeps.complete(helper, 180 * MS);
        sweeps.complete(stalled, 250 * MS);
        assert_eq!(sweeps.due(), 255 * MS);
        assert!(sweeps.claim(349 * MS, false).is_none());
        assert!(sweeps.claim(350 * MS, false).is_some());
    }

    #[test]
    fn a_slow_sweep_is_followed_by_a_pause() {
        let sweeps = Sweeps::starting_at(Some(0));
        sweeps.complete(sweeps.claim(75 * MS, true).unwrap(), 1000 * MS);
        assert!(sweeps.claim(1074 * MS, true).is_none());
    }
}
