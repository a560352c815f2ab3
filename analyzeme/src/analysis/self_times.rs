//! Streams each interval with its self time, keeping only the open intervals in memory.

use super::Needs;
use super::walk::{SelfTime, Visit, Visitor, find_nesting_fixes, walk_with_fixes};
use crate::events::{EventRef, Filter, ProfilingData};
use foldhash::HashMap;

/// An interval with its self time and nesting depth.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct NestedInterval<'a> {
    /// The interval.
    pub event: EventRef<'a>,
    /// The time in the interval, excluding its children.
    pub self_time: u64,
    /// The number of enclosing intervals.
    pub depth: usize,
}

impl ProfilingData {
    /// Calls `take` for every interval, in no particular order. Unlike
    /// [`call_tree`](Self::call_tree), this does not keep the intervals in memory.
    pub fn for_each_interval<'a>(&'a self, take: impl FnMut(NestedInterval<'a>)) {
        let filter = Filter::new();
        let fixes = find_nesting_fixes(self, &filter);
        let stacker = Stacker { data: self, stacks: Vec::new(), threads: HashMap::default(), take };
        let mut stacker = walk_with_fixes(self, &filter, Needs::NOTHING, &fixes, stacker).visitor;
        for thread in 0..stacker.stacks.len() {
            stacker.close_from(Position { thread, depth: 0 });
        }
    }
}

#[derive(Clone, Copy)]
struct Position {
    thread: usize,
    depth: usize,
}

struct Open {
    index: usize,
    self_time: u64,
}

struct Stacker<'a, F> {
    data: &'a ProfilingData,
    stacks: Vec<Vec<Open>>,
    /// Maps a thread id to its index in `stacks`.
    threads: HashMap<u32, usize>,
    take: F,
}

impl<'a, F: FnMut(NestedInterval<'a>)> Stacker<'a, F> {
    fn close_from(&mut self, Position { thread, depth }: Position) {
        for (depth, Open { index, self_time }) in (depth..).zip(self.stacks[thread].drain(depth..))
        {
            if let Some(event) = self.data.event(index) {
                (self.take)(NestedInterval { event, self_time, depth });
            }
        }
    }
}

impl<'a, F: FnMut(NestedInterval<'a>)> Visitor for Stacker<'a, F> {
    type Frame = Position;

    fn enter(&mut self, visit: Visit<'_>, parent: Option<&Position>) -> Position {
        let position = match parent {
            Some(parent) => Position { depth: parent.depth + 1, ..*parent },
            None => {
                let thread = self.threads.entry(visit.interval.thread_id).or_insert_with(|| {
                    self.stacks.push(Vec::new());
                    self.stacks.len() - 1
                });
                Position { thread: *thread, depth: 0 }
            }
        };
        self.close_from(position);
        self.stacks[position.thread].push(Open { index: visit.interval.index, self_time: 0 });
        position
    }

    fn account(&mut self, Position { thread, depth }: Position, change: SelfTime) {
        change.apply(&mut self.stacks[thread][depth].self_time);
    }
}
