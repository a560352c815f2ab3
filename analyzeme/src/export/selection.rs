//! Reduces a timeline to fewer events and rows, so that a viewer can open it.

use crate::analysis::walk::walk;
use crate::analysis::{Needs, ThreadTime, Unnested};
use crate::events::{Filter, ProfilingData};
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The number of events that a timeline includes and omits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceCounts {
    /// Intervals written.
    pub written: u64,
    /// Intervals omitted for being too short.
    pub dropped: u64,
    /// Instants and integers omitted because of the minimum duration or the event limit.
    pub dropped_points: u64,
    /// The duration below which every interval was omitted.
    pub shortest_kept: u64,
    /// Intervals omitted from a Perfetto trace for being nested more than 512 deep, which is its
    /// viewer's limit. Their time shows in the deepest enclosing interval.
    pub folded: u64,
}

/// Finds the minimum duration that keeps only the longest intervals. Uses 8 bytes for each one
/// kept.
#[derive(Clone, Debug)]
pub struct LongestIntervals {
    limit: usize,
    durations: BinaryHeap<Reverse<u64>>,
}

impl LongestIntervals {
    /// Keeps at most `limit` events. Intervals and spans have priority over instants and integers.
    pub fn new(limit: usize) -> Self {
        Self { limit, durations: BinaryHeap::new() }
    }

    /// Adds the durations of a profile's intervals and spans. Pass the same filter as for the
    /// timeline.
    pub fn consider(&mut self, data: &ProfilingData, filter: &Filter) {
        for duration in data.events(filter).filter_map(|event| event.duration()) {
            self.offer(duration);
        }
        data.for_each_span(filter, |span| self.offer(span.duration()));
    }

    fn offer(&mut self, duration: u64) {
        if self.durations.len() < self.limit {
            self.durations.push(Reverse(duration));
        } else if let Some(mut shortest) = self.durations.peek_mut().filter(|it| it.0 < duration) {
            shortest.0 = duration;
        }
    }
}

#[derive(Clone)]
pub(super) struct Cutoff {
    /// The number of intervals of exactly the shortest duration that can still be admitted.
    ties_left: usize,
    /// The number of instants and integers that can still be admitted.
    points_left: usize,
    admits_instants: bool,
    pub(super) counts: TraceCounts,
}

impl Cutoff {
    pub(super) fn new(min_duration: u64, longest: Option<LongestIntervals>) -> Self {
        let room_left_by = |longest: &LongestIntervals| {
            longest.limit - longest.durations.iter().filter(|it| it.0 >= min_duration).count()
        };
        let mut cutoff = Self {
            ties_left: usize::MAX,
            points_left: longest.as_ref().map_or(usize::MAX, room_left_by),
            admits_instants: min_duration == 0,
            counts: TraceCounts { shortest_kept: min_duration, ..TraceCounts::default() },
        };
        if let Some(longest) = longest.filter(|longest| longest.durations.len() == longest.limit) {
            let shortest = longest.durations.peek().map_or(u64::MAX, |shortest| shortest.0);
            if shortest >= min_duration {
                cutoff.counts.shortest_kept = shortest;
                cutoff.ties_left =
                    longest.durations.iter().filter(|duration| duration.0 == shortest).count();
            }
        }
        cutoff
    }

    pub(super) fn admits(&mut self, duration: u64) -> bool {
        let is_admitted_tie = duration == self.counts.shortest_kept && self.ties_left > 0;
        let is_admitted = is_admitted_tie || duration > self.counts.shortest_kept;
        self.ties_left -= usize::from(is_admitted_tie);
        *(if is_admitted { &mut self.counts.written } else { &mut self.counts.dropped }) += 1;
        is_admitted
    }

    /// Returns true if the event is kept. A minimum duration drops instants, but not integers,
    /// which are samples.
    pub(super) fn admits_unnested(&mut self, unnested: &Unnested<'_>) -> bool {
        let is_admitted = match unnested {
            Unnested::Span(span) => return self.admits(span.duration()),
            Unnested::Instant(_) => self.admits_instants && self.points_left > 0,
            Unnested::Integer { .. } => self.points_left > 0,
        };
        self.points_left -= usize::from(is_admitted);
        self.counts.dropped_points += u64::from(!is_admitted);
        is_admitted
    }
}

/// Maps each thread to its lane, or row in the timeline.
#[derive(Default)]
pub(super) struct Lanes {
    by_thread: HashMap<u32, u32>,
    shared: HashSet<u32>,
    /// The ids of all lanes, in ascending order.
    pub(super) all: Vec<u32>,
}

impl Lanes {
    /// Assigns the lanes. A lane's id is that of its first thread, unless `renumber` is set: then
    /// the lanes are numbered from 0, in order of their start.
    pub(super) fn new(
        data: &ProfilingData,
        filter: &Filter,
        collapse: bool,
        renumber: bool,
    ) -> Self {
        let mut threads =
            walk(data, &filter.without_time(), Needs::NOTHING, || ()).timeline.threads;
        threads.sort_by_key(|thread| thread.start);
        let mut lanes = Self::default();
        // Each lane's end, with its first thread.
        let mut by_end = BinaryHeap::<Reverse<(u64, u32)>>::new();
        for ThreadTime { thread_id, start, end, .. } in threads {
            let has_free_lane = collapse && by_end.peek().is_some_and(|lane| lane.0.0 <= start);
            let (first_thread, lane) = match if has_free_lane { by_end.pop() } else { None } {
                Some(Reverse((_, first_thread))) => (first_thread, lanes.of(first_thread)),
                None => (thread_id, if renumber { lanes.all.len() as u32 } else { thread_id }),
            };
            if has_free_lane {
                lanes.shared.insert(lane);
            } else {
                lanes.all.push(lane);
            }
            lanes.by_thread.insert(thread_id, lane);
            by_end.push(Reverse((end, first_thread)));
        }
        lanes.all.sort_unstable();
        lanes
    }

    pub(super) fn of(&self, thread_id: u32) -> u32 {
        self.by_thread.get(&thread_id).copied().unwrap_or(thread_id)
    }

    pub(super) fn is_shared(&self, lane: u32) -> bool {
        self.shared.contains(&lane)
    }
}
