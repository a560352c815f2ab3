//! Replaces `linux` on targets without per-thread counters.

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
