//! The part of a recording that a ring has kept.

use serde::Serialize;
use std::collections::BTreeMap;

/// The times for which a profile from the [ring sink](measureme::Strategy::Ring) has every event.
/// A start of 0 means that nothing was overwritten.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RingCoverage {
    /// The time from which every thread is complete, including those with no event left.
    pub from: u64,
    /// The time from which each thread that has events is complete, by thread id.
    pub threads: BTreeMap<u32, u64>,
    /// The time of the snapshot, or the last known timestamp if the program died.
    pub to: u64,
}
