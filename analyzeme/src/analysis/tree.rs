//! The intervals as a tree.

use super::Needs;
use super::walk::{SelfTime, Visit, Visitor, walk};
use crate::events::{EventRef, Filter, ProfilingData};
use measureme::RawEvent;
use std::fmt;

struct Node {
    index: usize,
    raw: RawEvent,
    self_time: u64,
    depth: usize,
    parent: Option<usize>,
    first_child: Option<usize>,
    next_sibling: Option<usize>,
}

/// A profile's intervals as a tree. It uses about 100 bytes for each interval, so prefer
/// [`ProfilingData::rows_by`] for totals.
pub struct CallTree<'a> {
    data: &'a ProfilingData,
    nodes: Vec<Node>,
    roots: Vec<usize>,
}

/// One interval of a [`CallTree`].
#[derive(Clone, Copy)]
pub struct Call<'t> {
    tree: &'t CallTree<'t>,
    node: &'t Node,
}

impl ProfilingData {
    /// Builds the tree of each thread's intervals.
    ///
    /// ```
    /// # let mut builder = analyzeme::ProfilingDataBuilder::new();
    /// # builder.interval("Task", "compile", 1, 0, 100, |b| { b.interval("Task", "parse", 1, 10, 40, |_| {}); });
    /// # let data = builder.into_profiling_data();
    /// let tree = data.call_tree();
    /// for call in tree.iter() {
    ///     let indent = "  ".repeat(call.depth());
    ///     println!("{indent}{}: {} of {}", call.event().label(), call.self_time(), call.duration());
    /// }
    /// let parse = tree.iter().last().unwrap();
    /// assert_eq!(parse.parent().unwrap().self_time(), 70);
    /// ```
    pub fn call_tree(&self) -> CallTree<'_> {
        let new_tree = || CallTree { data: self, nodes: Vec::new(), roots: Vec::new() };
        let mut tree = walk(self, &Filter::new(), Needs::NOTHING, new_tree).visitor;
        tree.roots.reverse();
        tree.roots.sort_by_key(|&root| tree.nodes[root].raw.thread_id);
        tree
    }
}

impl Visitor for CallTree<'_> {
    type Frame = usize;

    fn enter(&mut self, visit: Visit<'_>, parent: Option<&usize>) -> usize {
        let CallTree { data, nodes, roots } = self;
        let (position, parent) = (nodes.len(), parent.copied());
        // The walk goes backwards, so each child precedes the siblings seen so far.
        let next_sibling = parent.and_then(|parent| nodes[parent].first_child.replace(position));
        let depth = parent.map_or(0, |parent| nodes[parent].depth + 1);
        if parent.is_none() {
            roots.push(position);
        }
        let index = visit.interval.index;
        let raw = data.event(index).map(|event| event.raw).unwrap_or_default();
        nodes.push(Node {
            index,
            raw,
            self_time: 0,
            depth,
            parent,
            first_child: None,
            next_sibling,
        });
        position
    }

    fn account(&mut self, position: usize, change: SelfTime) {
        change.apply(&mut self.nodes[position].self_time);
    }
}

impl CallTree<'_> {
    /// Returns the intervals that have no parent, by thread id and then by time.
    pub fn roots(&self) -> impl Iterator<Item = Call<'_>> {
        self.roots.iter().map(|&root| self.call(root))
    }

    /// Returns every interval, by thread id and then by start. A parent comes before its children.
    pub fn iter(&self) -> impl Iterator<Item = Call<'_>> {
        self.roots().flat_map(|root| std::iter::successors(Some(root), Call::successor))
    }

    fn call(&self, position: usize) -> Call<'_> {
        Call { tree: self, node: &self.nodes[position] }
    }
}

impl<'t> Call<'t> {
    /// Returns the interval's event.
    pub fn event(&self) -> EventRef<'t> {
        EventRef { data: self.tree.data, index: self.node.index, raw: self.node.raw }
    }

    /// Returns the directly enclosing interval.
    pub fn parent(&self) -> Option<Call<'t>> {
        self.at(self.node.parent)
    }

    /// Returns the direct children, in order of time.
    pub fn children(&self) -> impl Iterator<Item = Call<'t>> + use<'t> {
        std::iter::successors(self.at(self.node.first_child), |child| {
            child.at(child.node.next_sibling)
        })
    }

    /// Returns the number of enclosing intervals.
    pub fn depth(&self) -> usize {
        self.node.depth
    }

    /// Returns the interval's length.
    pub fn duration(&self) -> u64 {
        self.event().duration().unwrap_or(0)
    }

    /// Returns the time in the interval, excluding its children.
    pub fn self_time(&self) -> u64 {
        self.node.self_time
    }

    fn at(&self, position: Option<usize>) -> Option<Call<'t>> {
        position.map(|position| self.tree.call(position))
    }

    /// Returns the next interval under the same root, in pre-order.
    fn successor(&self) -> Option<Call<'t>> {
        let mut outwards = std::iter::successors(Some(*self), Call::parent);
        self.at(self.node.first_child.or_else(|| outwards.find_map(|call| call.node.next_sibling)))
    }
}

impl fmt::Debug for CallTree<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallTree").field("intervals", &self.nodes.len()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("event", &self.event())
            .field("depth", &self.depth())
            .field("self_time", &self.self_time())
            .finish()
    }
}
