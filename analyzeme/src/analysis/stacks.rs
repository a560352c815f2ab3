//! Own time by the path of labels that leads to it.

use super::walk::{Interval, Times, Visitor, walk};
use crate::strings::{Label, Labels};
use crate::{Filter, ProfilingData};
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// The most frames in a collapsed stack. Anything deeper counts for the last frame: every stack
/// spells out all its frames, so the text grows with the square of the depth.
pub const MAX_STACK_DEPTH: usize = 4096;
/// The same bound on a stack's text, for very long labels.
const MAX_STACK_TEXT: usize = 256 * 1024;

/// Maps each `rustc;outer label;inner label` to its own time, over all threads. The entry `rustc`
/// holds the threads' idle time.
///
/// Labels are joined as they are, as upstream joins them, so one that holds `;` reads as two frames.
pub fn collapse_stacks(profiling_data: &ProfilingData) -> FxHashMap<String, u64> {
    const ROOT: &str = "rustc";
    let new_collapser =
        || Collapser { labels: profiling_data.labels(), trie: StackTrie::default() };
    let walked = walk(profiling_data, &Filter::new(), new_collapser);
    let Collapser { labels, trie } = walked.visitor;

    let mut stacks = FxHashMap::with_capacity_and_hasher(trie.len() + 1, Default::default());
    if !walked.timeline.threads.is_empty() {
        stacks.insert(ROOT.to_owned(), walked.timeline.idle_time());
    }
    for Stack { text, own_time } in trie.into_stacks(ROOT, |label| labels.text(*label)) {
        let total = stacks.entry(text).or_insert(0);
        *total = own_time.saturating_add(*total);
    }
    stacks
}

struct Collapser<'a> {
    labels: Labels<'a>,
    trie: StackTrie<Label>,
}

impl Visitor for Collapser<'_> {
    type Frame = StackId;

    #[inline(always)]
    fn enter(&mut self, interval: &Interval, _: Times, parent: Option<&StackId>) -> StackId {
        let label = self.labels.of(interval.raw.event_id.to_string_id());
        self.trie.child(parent.copied(), label, || self.labels.text(label).len())
    }

    #[inline(always)]
    fn leave(&mut self, stack: StackId, own_time: u64) {
        self.trie.add(stack, own_time);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct StackId(usize);

struct Node<F> {
    parent: Option<StackId>,
    frame: F,
    depth: usize,
    text_len: usize,
    own_time: u64,
}

pub(crate) struct Stack {
    pub(crate) text: String,
    pub(crate) own_time: u64,
}

/// The distinct stacks, each as its parent and one more frame.
pub(crate) struct StackTrie<F> {
    nodes: Vec<Node<F>>,
    children: FxHashMap<(Option<StackId>, F), StackId>,
}

impl<F> Default for StackTrie<F> {
    fn default() -> Self {
        Self { nodes: Vec::new(), children: FxHashMap::default() }
    }
}

impl<F: Copy + Eq + Hash> StackTrie<F> {
    fn len(&self) -> usize {
        self.nodes.len()
    }

    #[inline(always)]
    pub(crate) fn child(
        &mut self,
        parent: Option<StackId>,
        frame: F,
        frame_len: impl FnOnce() -> usize,
    ) -> StackId {
        *self.children.entry((parent, frame)).or_insert_with(|| {
            let outer = parent.map(|parent| &self.nodes[parent.0]);
            let (depth, text_len) = outer.map_or((0, 0), |outer| (outer.depth, outer.text_len));
            match parent {
                Some(parent) if depth >= MAX_STACK_DEPTH || text_len >= MAX_STACK_TEXT => parent,
                _ => {
                    let text_len = text_len + 1 + frame_len();
                    self.nodes.push(Node {
                        parent,
                        frame,
                        depth: depth + 1,
                        text_len,
                        own_time: 0,
                    });
                    StackId(self.nodes.len() - 1)
                }
            }
        })
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, stack: StackId, own_time: u64) {
        let node = &mut self.nodes[stack.0];
        node.own_time = node.own_time.saturating_add(own_time);
    }

    /// Spells out each stack under `root`.
    pub(crate) fn into_stacks<T: AsRef<str>>(
        self,
        root: &str,
        text_of: impl Fn(&F) -> T,
    ) -> Vec<Stack> {
        let mut stacks: Vec<Stack> = Vec::with_capacity(self.nodes.len());
        for node in self.nodes {
            // A parent is always made before its children.
            let outer = node.parent.map_or(root, |parent| &stacks[parent.0].text);
            stacks.push(Stack {
                text: [outer, ";", text_of(&node.frame).as_ref()].concat(),
                own_time: node.own_time,
            });
        }
        stacks
    }
}
