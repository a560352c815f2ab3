//! A profile as one process of a timeline.

use super::selection::Lanes;
use crate::analysis::Kinds;
use crate::events::{Filter, ProfilingData};

/// One profile in a timeline.
pub(super) struct Process<'a> {
    pub(super) data: &'a ProfilingData,
    pub(super) filter: &'a Filter,
    pub(super) name: &'a str,
    pub(super) pid: u32,
    /// Nanoseconds from the timeline's origin to the profile's.
    pub(super) offset: u64,
    pub(super) lanes: Lanes,
    pub(super) kinds: Kinds,
}

impl Process<'_> {
    pub(super) fn lane_name(&self, lane: u32) -> String {
        let name = self.data.thread_name(lane).filter(|_| !self.lanes.is_shared(lane));
        name.map_or_else(|| format!("thread {lane}"), String::from)
    }
}
