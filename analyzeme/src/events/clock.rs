//! Assigns timestamps to integer events, which are stored without one.

use super::{EventRef, EventValue, Filter, ProfilingData, RawEvents};
use foldhash::HashMap;
use std::sync::OnceLock;

/// Gives an integer the timestamp of the previous event on its thread, or of the thread's first
/// event if there is no previous one.
pub(crate) struct Clock<'a> {
    data: &'a ProfilingData,
    /// The thread of the latest timestamp. It is kept outside `earlier` because it seldom changes.
    thread_id: u32,
    time: Option<u64>,
    earlier: HashMap<u32, u64>,
    /// Computed on first use.
    first_times: Option<HashMap<u32, u64>>,
    pub(crate) last_known: u64,
}

impl<'a> Clock<'a> {
    pub(crate) fn new(data: &'a ProfilingData) -> Self {
        let earlier = HashMap::default();
        Self { data, thread_id: 0, time: None, earlier, first_times: None, last_known: 0 }
    }

    /// Returns the event's timestamp, which for an interval is its end. Call this for every event,
    /// in file order.
    #[inline(always)]
    pub(crate) fn time_of(&mut self, event: EventRef<'_>) -> u64 {
        match event.value() {
            EventValue::Interval { end: time, .. } | EventValue::Instant(time) => {
                self.advance(event.thread_id(), time);
                time
            }
            EventValue::Integer(_) => self.time_on(event.thread_id()),
        }
    }

    #[inline(always)]
    fn advance(&mut self, thread_id: u32, time: u64) {
        if let Some(earlier) = self.time.filter(|_| thread_id != self.thread_id) {
            self.earlier.insert(self.thread_id, earlier);
        }
        (self.thread_id, self.time) = (thread_id, Some(time));
        self.last_known = self.last_known.max(time);
    }

    /// Returns the thread's current time. A thread with no timestamps uses the latest of any
    /// thread.
    fn time_on(&mut self, thread_id: u32) -> u64 {
        let latest = self.time.filter(|_| thread_id == self.thread_id);
        latest.or_else(|| self.earlier.get(&thread_id).copied()).unwrap_or_else(|| {
            let first_times = self.first_times.get_or_insert_with(|| first_times(self.data));
            first_times.get(&thread_id).copied().unwrap_or(self.last_known)
        })
    }
}

fn first_times(data: &ProfilingData) -> HashMap<u32, u64> {
    let mut times = HashMap::default();
    for event in RawEvents::new(data) {
        if let EventValue::Interval { start, .. } | EventValue::Instant(start) = event.value() {
            times.entry(event.thread_id()).or_insert(start);
        }
    }
    times
}

/// A filter's threads and time range, applied to the events of one profile in any order.
pub(crate) struct TimedFilter<'a, 'f> {
    data: &'a ProfilingData,
    pub(crate) filter: &'f Filter,
    /// A bit for each event, set if its time is in the range. Computed on first use.
    integers_in_range: OnceLock<Vec<u64>>,
}

impl<'a, 'f> TimedFilter<'a, 'f> {
    pub(crate) fn new(data: &'a ProfilingData, filter: &'f Filter) -> Self {
        Self { data, filter, integers_in_range: OnceLock::new() }
    }

    #[inline]
    pub(crate) fn matches(&self, index: usize, thread_id: u32, value: EventValue) -> bool {
        let is_in_range = || {
            let bits = self.integers_in_range.get_or_init(|| self.find_integers_in_range());
            bits[index / 64] & 1 << (index % 64) != 0
        };
        let needs_time = matches!(value, EventValue::Integer(_)) && self.filter.limits_time();
        self.filter.matches_thread_and_time(thread_id, value) && (!needs_time || is_in_range())
    }

    fn find_integers_in_range(&self) -> Vec<u64> {
        let (mut clock, range) = (Clock::new(self.data), self.filter.window());
        let mut bits = vec![0; self.data.num_events().div_ceil(64)];
        for event in RawEvents::new(self.data) {
            let is_in_range = range.contains(&clock.time_of(event));
            bits[event.index / 64] |= u64::from(is_in_range) << (event.index % 64);
        }
        bits
    }
}
