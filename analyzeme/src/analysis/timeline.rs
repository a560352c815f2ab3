//! Wall time, and each thread's share of it.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// When one thread was busy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ThreadTime {
    /// The thread id.
    pub thread_id: u32,
    /// The start of the thread's first interval.
    pub start: u64,
    /// The end of the thread's last interval.
    pub end: u64,
    /// The time inside any interval.
    pub busy: u64,
}

impl ThreadTime {
    pub(super) fn new(thread_id: u32) -> Self {
        Self { thread_id, start: u64::MAX, end: 0, busy: 0 }
    }

    /// Adds an outermost interval.
    #[inline]
    pub(super) fn cover(&mut self, span: &Range<u64>) {
        self.start = self.start.min(span.start);
        self.end = self.end.max(span.end);
        self.busy = self.busy.saturating_add(span.end - span.start);
    }

    /// Returns the total time between the thread's intervals.
    pub fn idle(&self) -> u64 {
        self.end.saturating_sub(self.start).saturating_sub(self.busy)
    }
}

/// When the threads of a profile were busy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Timeline {
    /// Every thread id that has an interval, in ascending order.
    pub threads: Vec<ThreadTime>,
}

impl Timeline {
    pub(super) fn new(mut threads: Vec<ThreadTime>) -> Self {
        threads.sort_unstable_by_key(|thread| thread.thread_id);
        Self { threads }
    }

    /// Returns the time from the first start to the last end on any thread. This is meaningful only
    /// if the counter [is wall time](crate::CounterInfo::is_wall_time).
    pub fn wall_time(&self) -> u64 {
        let start = self.threads.iter().map(|thread| thread.start).min().unwrap_or(0);
        self.threads.iter().map(|thread| thread.end.saturating_sub(start)).max().unwrap_or(0)
    }

    /// Returns the busy time of all threads, which equals the sum of all self times.
    pub fn busy_time(&self) -> u64 {
        self.threads.iter().map(|thread| thread.busy).fold(0, u64::saturating_add)
    }

    /// Returns the idle time of all threads.
    pub fn idle_time(&self) -> u64 {
        self.threads.iter().map(ThreadTime::idle).fold(0, u64::saturating_add)
    }

    /// Returns busy time plus idle gaps, which upstream calls the total time.
    pub fn thread_time(&self) -> u64 {
        self.busy_time().saturating_add(self.idle_time())
    }
}
