//! Fixes intervals of one thread that do not nest, without changing any self time.
//!
//! Each moment counts toward the open interval that started last. So if a later interval outlasts
//! an earlier one, the earlier one can end where the later one starts:
//!
//! ```text
//! |------ a ------|                  |- a -|
//!        |------ b ------|     =>           |------ b ------|
//! ```
//!
//! Only the intervals that are trimmed or stored out of order are kept in memory. A pass over the
//! file skips them at their stored position, and inserts them at the correct one.

use super::is_zeroed;
use crate::events::{EventValue, Filter, ProfilingData, RawEvents};
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// Orders intervals as in a well-formed file, where children come before their parent. With equal
/// starts, the one that ends first is innermost. With equal starts and ends, the one stored first
/// is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    /// The end after trimming.
    pub(crate) end: u64,
    start: Reverse<u64>,
    recorded_end: u64,
    pub(crate) index: usize,
}

impl Place {
    pub(crate) fn as_recorded(index: usize, start: u64, end: u64) -> Self {
        let end = end.max(start);
        Self { end, start: Reverse(start), recorded_end: end, index }
    }
}

/// The intervals of one thread that must be trimmed or reordered.
#[derive(Default)]
pub(crate) struct Moved {
    /// In ascending order.
    pub(crate) places: Vec<Place>,
    indices: HashSet<usize>,
}

impl Moved {
    pub(crate) fn contains(&self, index: usize) -> bool {
        self.indices.contains(&index)
    }

    fn new(mut places: Vec<Place>) -> Self {
        places.sort_unstable();
        Self { indices: places.iter().map(|place| place.index).collect(), places }
    }
}

/// The intervals to move, by the id of each thread whose intervals do not nest.
pub(crate) type Tangles = HashMap<u32, Moved>;

pub(super) fn untangle(data: &ProfilingData, filter: &Filter, threads: &HashSet<u32>) -> Tangles {
    let mut sorters = HashMap::from_iter(threads.iter().map(|&id| (id, Sorter::default())));
    for_each_backwards(data, filter, &mut sorters, Sorter::take);
    let trimmer = |(id, sorter): (u32, Sorter)| (id, Trimmer::new(sorter.misplaced));
    let mut trimmers = HashMap::from_iter(sorters.into_iter().map(trimmer));
    for_each_backwards(data, filter, &mut trimmers, Trimmer::take);
    trimmers.into_iter().map(|(id, trimmer)| (id, trimmer.finish())).collect()
}

fn for_each_backwards<T>(
    data: &ProfilingData,
    filter: &Filter,
    by_thread: &mut HashMap<u32, T>,
    take: impl Fn(&mut T, Place),
) {
    if by_thread.is_empty() {
        return;
    }
    for event in RawEvents::new(data).rev() {
        if let value @ EventValue::Interval { start, end } = event.value()
            && let Some(state) = by_thread.get_mut(&event.thread_id())
            && !is_zeroed(&event.raw)
            && filter.takes_thread_and_time(event.thread_id(), value)
        {
            take(state, Place::as_recorded(event.index, start, end));
        }
    }
}

/// Picks the intervals to remove so that the remaining ones are in order.
#[derive(Default)]
struct Sorter {
    last: Option<Place>,
    second_to_last: Option<Place>,
    misplaced: Vec<Place>,
}

impl Sorter {
    fn take(&mut self, place: Place) {
        if self.last.is_none_or(|last| place < last) {
            self.second_to_last = self.last.replace(place);
        } else if self.second_to_last.is_none_or(|other| place < other) {
            // Keeping one interval that ends far too early would displace all that follow it.
            self.misplaced.extend(self.last.replace(place));
        } else {
            self.misplaced.push(place);
        }
    }
}

/// Visits a thread's intervals by descending end, and computes the trimmed end of each.
struct Trimmer {
    /// Consumed from the back, as the pass reaches their correct position.
    misplaced: Moved,
    /// The starts of the intervals that are open at the current end.
    open: BTreeSet<u64>,
    moved: Vec<Place>,
}

impl Trimmer {
    fn new(misplaced: Vec<Place>) -> Self {
        Self { misplaced: Moved::new(misplaced), open: BTreeSet::new(), moved: Vec::new() }
    }

    fn take(&mut self, place: Place) {
        if self.misplaced.contains(place.index) {
            return;
        }
        self.take_misplaced_while(|next| *next > place);
        let trimmed = self.trim(place);
        if trimmed != place {
            self.moved.push(trimmed);
        }
    }

    fn take_misplaced_while(&mut self, is_due: impl Fn(&Place) -> bool) {
        while let Some(next) = self.misplaced.places.pop_if(|next| is_due(next)) {
            let trimmed = self.trim(next);
            self.moved.push(trimmed);
        }
    }

    fn trim(&mut self, place: Place) -> Place {
        let Reverse(start) = place.start;
        while self.open.last().is_some_and(|&last| last >= place.end) {
            self.open.pop_last();
        }
        let end = self.open.range(start..).copied().find(|&other| other > start);
        self.open.insert(start);
        Place { end: end.unwrap_or(place.end), ..place }
    }

    fn finish(mut self) -> Moved {
        self.take_misplaced_while(|_| true);
        Moved::new(self.moved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ProfilingDataBuilder;

    #[test]
    fn only_the_intervals_at_fault_are_kept() {
        let children = |range: std::ops::Range<u64>| range.map(|n| [n * 10, n * 10 + 5]);
        let around = |odd| Vec::from_iter(children(1..500).chain([odd]).chain(children(500..999)));
        for intervals in [
            // A child outlasts its parent, and is stored after it or before it.
            Vec::from_iter(children(1..999).chain([[0, 9995], [7, 9999]])),
            Vec::from_iter(children(1..999).chain([[7, 9999], [0, 9995]])),
            // One is stored far too late, or far too early.
            around([1, 2]),
            around([0, 9999]),
        ] {
            let mut builder = ProfilingDataBuilder::new();
            for [start, end] in intervals {
                builder.interval("Task", "a", 1, start, end, |_| {});
            }
            let data = builder.into_profiling_data();
            let tangles = untangle(&data, &Filter::new(), &HashSet::from_iter([1]));
            assert!((1..=2).contains(&tangles[&1].places.len()), "{}", tangles[&1].places.len());
        }
    }
}
