//! What a pipeline stored and what it lost.

use super::Pipeline;
use crate::format::raw_event::EVENT_SIZE;
use crate::sink::storage::{Health, Report};
use crate::sink::{RecordingStats, Refusal, WriteError};
use crate::system::stderr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// A disk that keeps filling up must not flood standard error.
const MAX_OUTAGE_WARNINGS: u64 = 10;

/// What never reached a buffer, and what the host has been told. These are atomics, because a forked child counts too.
#[derive(Default)]
pub(super) struct Losses {
    at_home: Count,
    in_child: Count,
    /// What came while the profile was being closed, and so is no gap in it.
    too_late: Count,
    ran_out_of_memory: AtomicBool,
    error_is_known: AtomicBool,
    outages_told: AtomicU64,
    /// One more than [`Report::gap`], or 0. It spares each new page the state's lock.
    gap: AtomicU64,
}

#[derive(Default)]
struct Count {
    events: AtomicU64,
    bytes: AtomicU64,
}

impl Count {
    fn add_to(&self, stats: &mut RecordingStats) {
        stats.discarded_events += self.events.load(Relaxed);
        stats.discarded_bytes += self.bytes.load(Relaxed);
    }
}

impl Pipeline {
    pub(crate) fn count_lost_event(&self, refusal: Refusal) {
        self.lost_to(refusal).events.fetch_add(1, Relaxed);
        self.count_lost_bytes(EVENT_SIZE, refusal);
    }

    #[cold]
    pub(crate) fn count_lost_bytes(&self, len: usize, refusal: Refusal) {
        self.lost_to(refusal).bytes.fetch_add(len as u64, Relaxed);
        self.losses.ran_out_of_memory.fetch_or(refusal == Refusal::OutOfMemory, Relaxed);
    }

    fn lost_to(&self, refusal: Refusal) -> &Count {
        match refusal {
            Refusal::Forked => &self.losses.in_child,
            Refusal::Closed => &self.losses.too_late,
            _ => &self.losses.at_home,
        }
    }

    /// How many events are missing from what has been written, if anything is missing.
    pub(crate) fn lost_events(&self) -> Option<u64> {
        let refused = self.losses.at_home.events.load(Relaxed);
        let gap = self.losses.gap.load(Relaxed).checked_sub(1);
        (gap.is_some() || refused > 0).then(|| gap.unwrap_or(0) + refused)
    }

    pub(super) fn note_gap(&self, events: u64) {
        self.losses.gap.store(events + 1, Relaxed);
    }

    /// Warns as soon as writes fail, since a kill may come before the end. If standard error has no
    /// room, the next write tries again.
    pub(super) fn tell_of_outages(&self, report: &Report) {
        let Some(cause) = &report.error else { return };
        let (outages, told) = (report.outages.min(MAX_OUTAGE_WARNINGS), &self.losses.outages_told);
        let told_before = told.fetch_max(outages, Relaxed);
        if told_before >= outages {
            return;
        }
        let path = self.path.as_ref().map(|path| format!(" `{}`", path.display()));
        let outlook = match report.health {
            Health::Stopped => "the recording has stopped",
            _ => "the recording resumes when writes work again",
        };
        let message =
            format!("cannot write the profile{}: {cause}; {outlook}", path.unwrap_or_default());
        if !stderr::warn_within(Duration::ZERO, message) {
            let _ = told.compare_exchange(outages, told_before, Relaxed, Relaxed);
        }
    }

    /// Call this when the recording ends, which reports an error in its own way.
    pub(crate) fn stop_warning_at_once(&self) {
        self.losses.outages_told.store(u64::MAX, Relaxed);
    }

    /// Whether a write from inside a writer was discarded, or one that found no memory.
    pub(crate) fn has_refused_bytes(&self) -> bool {
        self.losses.at_home.bytes.load(Relaxed) > 0
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.rule_out_lost_threads().is_ok() && self.state.lock().report.is_closed
    }

    /// Adds the sink's counts to `stats`. The error is the storage's, or else `refusal`.
    pub(crate) fn outcome(
        &self,
        mut stats: RecordingStats,
        refusal: Option<Refusal>,
    ) -> Result<RecordingStats, WriteError> {
        let error = |cause, stats| WriteError { path: self.path.clone(), cause, stats };
        if let Err(refusal) = self.rule_out_lost_threads() {
            let mut stats = RecordingStats::default();
            self.losses.in_child.add_to(&mut stats);
            return Err(error(Arc::new(refusal.into()), Box::new(stats)));
        }

        let state = self.state.lock();
        let (report, waits) = (state.report.clone(), state.waits);
        drop(state);
        stats.waits = waits;
        report.add_to(&mut stats);
        self.losses.at_home.add_to(&mut stats);
        self.losses.too_late.add_to(&mut stats);

        let ran_out = self.losses.ran_out_of_memory.load(Relaxed);
        let refusal = if ran_out { Some(Refusal::OutOfMemory) } else { refusal };
        match report.fault().or_else(|| refusal.map(|refusal| Arc::new(refusal.into()))) {
            None => Ok(stats),
            Some(cause) => Err(error(cause, Box::new(stats))),
        }
    }

    /// As [`Self::outcome`], for a caller that hands the error to the host.
    pub(crate) fn final_outcome(
        &self,
        stats: RecordingStats,
        refusal: Option<Refusal>,
    ) -> Result<RecordingStats, WriteError> {
        self.outcome(stats, refusal)
            .inspect_err(|_| self.losses.error_is_known.store(true, Relaxed))
    }

    /// Warns once of an error that the host has not been given. A forked child that recorded
    /// nothing has nothing to tell.
    pub(crate) fn warn_of_error(&self, refusal: Option<Refusal>) {
        if let Err(error) = self.outcome(RecordingStats::default(), refusal)
            && (error.stats.discarded_bytes > 0 || self.rule_out_lost_threads().is_ok())
            && !self.losses.error_is_known.swap(true, Relaxed)
        {
            stderr::warn(error);
        }
    }
}
