//! The counters of Linux, each of which counts for the calling thread.

mod arch;
mod coverage;
mod cpu;
mod formula;
mod per_thread;
mod perf_event;
mod usage;

use super::{CounterError, CounterKind};
use formula::Formula;
use per_thread::PerfCounter;
use usage::Usage;

pub(crate) struct PerThreadCounter(Source);

enum Source {
    Usage(Usage),
    Perf(PerfCounter),
}

impl PerThreadCounter {
    /// Opens the counter. Fails if the calling thread cannot read it.
    pub(super) fn open(kind: CounterKind) -> Result<Self, CounterError> {
        let source = match kind {
            CounterKind::CpuClock => Usage::CpuTime.checked().map(Source::Usage),
            CounterKind::PageFaults => Usage::PageFaults.checked().map(Source::Usage),
            _ => Formula::of(kind).and_then(PerfCounter::open).map(Source::Perf),
        };
        source.map(Self).map_err(|cause| CounterError::new(kind, cause))
    }

    /// Reads the counter. Returns `None` if the read failed, or if the counter is known to have
    /// missed something since the last one.
    #[cold]
    #[inline(never)]
    pub(super) fn read(&self) -> Option<u64> {
        match &self.0 {
            Source::Usage(usage) => usage.since_baseline(),
            Source::Perf(counter) => counter.read(),
        }
    }
}

#[cfg(all(test, not(measureme_loom)))]
mod tests;
