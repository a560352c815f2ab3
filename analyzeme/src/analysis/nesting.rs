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
pub(crate) struct SortKey {
    /// The end after trimming.
    pub(crate) end: u64,
    start: Reverse<u64>,
    recorded_end: u64,
    pub(crate) index: usize,
}

impl SortKey {
    pub(crate) fn as_recorded(index: usize, start: u64, end: u64) -> Self {
        let end = end.max(start);
        Self { end, start: Reverse(start), recorded_end: end, index }
    }
}

/// The intervals of one thread that must be trimmed or reordered.
#[derive(Default)]
pub(crate) struct Moved {
    /// In ascending order.
    pub(crate) keys: Vec<SortKey>,
    indices: HashSet<usize>,
}

impl Moved {
    pub(crate) fn contains(&self, index: usize) -> bool {
        self.indices.contains(&index)
    }

    fn new(mut keys: Vec<SortKey>) -> Self {
        keys.sort_unstable();
        Self { indices: keys.iter().map(|key| key.index).collect(), keys }
    }
}

/// The intervals to move, by the id of each thread whose intervals do not nest.
pub(crate) type NestingFixes = HashMap<u32, Moved>;

pub(super) fn compute_fixes(
    data: &ProfilingData,
    filter: &Filter,
    threads: &HashSet<u32>,
) -> NestingFixes {
    let mut sorters = HashMap::from_iter(threads.iter().map(|&id| (id, Sorter::default())));
    for_each_backwards(data, filter, &mut sorters, Sorter::visit);
    let trimmer = |(id, sorter): (u32, Sorter)| (id, Trimmer::new(sorter.misplaced));
    let mut trimmers = HashMap::from_iter(sorters.into_iter().map(trimmer));
    for_each_backwards(data, filter, &mut trimmers, Trimmer::visit);
    trimmers.into_iter().map(|(id, trimmer)| (id, trimmer.finish())).collect()
}

fn for_each_backwards<T>(
    data: &ProfilingData,
    filter: &Filter,
    by_thread: &mut HashMap<u32, T>,
    visit: impl Fn(&mut T, SortKey),
) {
    if by_thread.is_empty() {
        return;
    }
    for event in RawEvents::new(data).rev() {
        if let value @ EventValue::Interval { start, end } = event.value()
            && let Some(state) = by_thread.get_mut(&event.thread_id())
            && !is_zeroed(&event.raw)
            && filter.matches_thread_and_time(event.thread_id(), value)
        {
            visit(state, SortKey::as_recorded(event.index, start, end));
        }
    }
}

/// Picks the intervals to remove so that the remaining ones are in order.
#[derive(Default)]
struct Sorter {
    last: Option<SortKey>,
    second_to_last: Option<SortKey>,
    misplaced: Vec<SortKey>,
}

impl Sorter {
    fn visit(&mut self, key: SortKey) {
        if self.last.is_none_or(|last| key < last) {
            self.second_to_last = self.last.replace(key);
        } else if self.second_to_last.is_none_or(|other| key < other) {
            // Keeping one interval that ends far too early would displace all that follow it.
            self.misplaced.extend(self.last.replace(key));
        } else {
            self.misplaced.push(key);
        }
    }
}

/// Visits a thread's intervals by descending end, and computes the trimmed end of each.
struct Trimmer {
    /// Consumed from the back, as the pass reaches their correct position.
    misplaced: Moved,
    /// The starts of the intervals that are open at the current end.
    open: BTreeSet<u64>,
    moved: Vec<SortKey>,
}

impl Trimmer {
    fn new(misplaced: Vec<SortKey>) -> Self {
        Self { misplaced: Moved::new(misplaced), open: BTreeSet::new(), moved: Vec::new() }
    }

    fn visit(&mut self, key: SortKey) {
        if self.misplaced.contains(key.index) {
            return;
        }
        self.visit_misplaced_while(|next| *next > key);
        let trimmed = self.trim(key);
        if trimmed != key {
            self.moved.push(trimmed);
        }
    }

    fn visit_misplaced_while(&mut self, is_due: impl Fn(&SortKey) -> bool) {
        while let Some(next) = self.misplaced.keys.pop_if(|next| is_due(next)) {
            let trimmed = self.trim(next);
            self.moved.push(trimmed);
        }
    }

    fn trim(&mut self, key: SortKey) -> SortKey {
        let Reverse(start) = key.start;
        while self.open.last().is_some_and(|&last| last >= key.end) {
            self.open.pop_last();
        }
        let end = self.open.range(start..).copied().find(|&other| other > start);
        self.open.insert(start);
        SortKey { end: end.unwrap_or(key.end), ..key }
    }

    fn finish(mut self) -> Moved {
        self.visit_misplaced_while(|_| true);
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
            let fixes = compute_fixes(&data, &Filter::new(), &HashSet::from_iter([1]));
            assert!((1..=2).contains(&fixes[&1].keys.len()), "{}", fixes[&1].keys.len());
        }
    }
}
