//! Makes any intervals of one thread nest, without changing anyone's self time.
//!
//! Each moment belongs to the open interval that started last. So when a later interval outlasts
//! an earlier one, the earlier one owns nothing from the later one's start on, and can end there:
//!
//! ```text
//! |------ a ------|                  |- a -|
//!        |------ b ------|     =>           |------ b ------|
//! ```

use super::Interval;
use std::cmp::Reverse;

pub(crate) struct Trimmed {
    pub(crate) interval: Interval,
    /// Where it has to end in order to nest.
    pub(crate) end: u64,
}

/// Returns the intervals in the order of a well-formed file: children before their parent.
pub(crate) fn untangle(mut intervals: Vec<Interval>) -> Vec<Trimmed> {
    // Of equal starts the one that ends first is innermost, and of equal bounds the one stored first.
    intervals.sort_unstable_by_key(|interval| {
        (interval.start, Reverse(interval.end), Reverse(interval.index))
    });
    let mut nested = Vec::with_capacity(intervals.len());
    let mut open: Vec<Interval> = Vec::new();
    for next in intervals {
        while let Some(done) = open.pop_if(|top| top.end < next.end) {
            nested.push(Trimmed { interval: done, end: done.end.min(next.start) });
        }
        open.push(next);
    }
    nested.extend(open.into_iter().rev().map(|interval| Trimmed { interval, end: interval.end }));
    nested
}
