//! Counts what a recording has lost, and warns when writes begin to fail.

use crate::format::raw_event::EVENT_SIZE;
use crate::os::stderr;
use crate::sink::stats::{RecordingStats, Refusal};
use crate::sink::storage::{Health, Report};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// A disk that keeps filling up must not flood standard error.
const MAX_OUTAGE_WARNINGS: u64 = 10;

/// What never reached a buffer, and what has been reported to the host. These are atomics because
/// a forked child, which cannot take the queue's lock, counts too.
#[derive(Default)]
pub(crate) struct Losses {
    pub(super) in_owner: Count,
    pub(super) in_child: Count,
    /// What was recorded while the profile was being closed, and so leaves no gap in it.
    pub(super) after_close: Count,
    pub(super) ran_out_of_memory: AtomicBool,
    pub(super) is_error_reported: AtomicBool,
    outages_reported: AtomicU64,
    /// One more than the events that past outages have cost, or 0. This copy of the storage's count
    /// can be read without the queue's lock.
    gap: AtomicU64,
}

#[derive(Default)]
pub(super) struct Count {
    events: AtomicU64,
    bytes: AtomicU64,
}

impl Count {
    pub(super) fn add_to(&self, stats: &mut RecordingStats) {
        stats.discarded_events += self.events.load(Relaxed);
        stats.discarded_bytes += self.bytes.load(Relaxed);
    }
}

impl Losses {
    pub(crate) fn count_event(&self, refusal: Refusal) {
        self.count_for(refusal).events.fetch_add(1, Relaxed);
        self.count_bytes(EVENT_SIZE, refusal);
    }

    #[cold]
    pub(crate) fn count_bytes(&self, len: usize, refusal: Refusal) {
        self.count_for(refusal).bytes.fetch_add(len as u64, Relaxed);
        self.ran_out_of_memory.fetch_or(refusal == Refusal::OutOfMemory, Relaxed);
    }

    fn count_for(&self, refusal: Refusal) -> &Count {
        match refusal {
            Refusal::Forked => &self.in_child,
            Refusal::Closed => &self.after_close,
            _ => &self.in_owner,
        }
    }

    /// Returns how many events are missing from what has been written, or `None` if nothing is.
    pub(crate) fn missing_events(&self) -> Option<u64> {
        let refused = self.in_owner.events.load(Relaxed);
        let gap = self.gap.load(Relaxed).checked_sub(1);
        (gap.is_some() || refused > 0).then(|| gap.unwrap_or(0) + refused)
    }

    /// Returns true if a write was discarded because it came from inside a writer or found no
    /// memory.
    pub(crate) fn has_refused_bytes(&self) -> bool {
        self.in_owner.bytes.load(Relaxed) > 0
    }

    pub(super) fn set_gap(&self, events: u64) {
        self.gap.store(events + 1, Relaxed);
    }

    /// Warns as soon as writes fail, since the process may be killed before the recording ends. If
    /// standard error is full, the next write tries again.
    pub(super) fn warn_of_outages(&self, report: &Report, path: Option<&Path>) {
        let Some(cause) = &report.totals.error else { return };
        let outages = report.totals.outages.min(MAX_OUTAGE_WARNINGS);
        let reported = self.outages_reported.fetch_max(outages, Relaxed);
        if reported >= outages {
            return;
        }
        let path = path.map(|path| format!(" `{}`", path.display())).unwrap_or_default();
        let outlook = match report.health {
            Health::Stopped => "the recording has stopped",
            _ => "the recording resumes when writes work again",
        };
        let message = format!("cannot write the profile{path}: {cause}; {outlook}");
        if !stderr::warn_within(Duration::ZERO, message) {
            let _ = self.outages_reported.compare_exchange(outages, reported, Relaxed, Relaxed);
        }
    }

    /// Turns those warnings off. Call this when the recording ends, which reports the error itself.
    pub(crate) fn suppress_outage_warnings(&self) {
        self.outages_reported.store(u64::MAX, Relaxed);
    }
}
