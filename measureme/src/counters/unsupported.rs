//! Stands in for `platform` where there are no per-thread counters and no trusted tick counter.

use super::error::Cause;
use super::{CounterError, CounterKind};

pub(crate) enum PerThreadCounter {}

impl PerThreadCounter {
    pub(super) fn open(kind: CounterKind) -> Result<Self, CounterError> {
        Err(CounterError::new(kind, Cause::UnsupportedTarget))
    }

    pub(super) fn read(&self) -> Option<u64> {
        match *self {}
    }
}

#[derive(Clone, Copy)]
pub(super) enum Tsc {}

impl Tsc {
    pub(super) fn if_trustworthy() -> Option<Self> {
        None
    }

    pub(super) fn ticks(self) -> u64 {
        match self {}
    }

    pub(super) fn ticks_in_order(self) -> u64 {
        match self {}
    }
}
