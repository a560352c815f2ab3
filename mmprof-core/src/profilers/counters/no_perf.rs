//! Stands in for `perf` where there is no `perf_event_open`.

use super::unit::{Quantity, Readings};

pub(super) struct ChildEvents;

impl ChildEvents {
    pub(super) fn open() -> Self {
        Self
    }

    pub(super) fn read(self) -> Readings {
        Quantity::all_missing("it needs Windows, or Linux on x86-64 or aarch64")
    }
}
