//! A stub for `perf` on platforms without `perf_event_open`.

use crate::recording::ProcessCosts;

pub(super) struct ChildEvents;

impl ChildEvents {
    pub(super) fn open() -> Self {
        Self
    }

    pub(super) fn read(self) -> ProcessCosts {
        ProcessCosts::all_missing("it needs Windows, or Linux on x86-64 or aarch64")
    }
}
