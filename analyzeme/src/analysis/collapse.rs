//! Computes self time by stack, as upstream does.

use super::walk::{SelfTime, Visit, Visitor, walk};
use super::{Needs, StackId, StackTree};
use crate::events::{Filter, ProfilingData};
use crate::strings::{Label, Strings};
use rustc_hash::FxHashMap;

const ROOT: &str = "rustc";

/// Maps each `rustc;outer label;inner label` to its self time, over all threads. The entry `rustc`
/// holds the threads' idle time.
///
/// Like upstream, this does not escape labels, so a label that contains `;` reads as two frames.
/// Every stack is a separate string. For many deep stacks, use
/// [`FoldedStacks`](crate::export::FoldedStacks).
pub fn collapse_stacks(profiling_data: &ProfilingData) -> FxHashMap<String, u64> {
    let strings = profiling_data.strings();
    let new_collapser = || {
        let mut tree = StackTree::default();
        let root = tree.child(None, Label::UNKNOWN, || ROOT.len());
        Collapser { strings, tree, root }
    };
    let walked = walk(profiling_data, &Filter::new(), Needs::LABELS, new_collapser);
    let Collapser { mut tree, root, .. } = walked.visitor;
    tree.account(root, SelfTime::Add(walked.timeline.idle_time()));

    let mut texts: Vec<String> = Vec::with_capacity(tree.nodes().len());
    for node in tree.nodes() {
        texts.push(match node.parent {
            Some(parent) => [&texts[parent.index()], ";", &strings.text_of(node.frame)].concat(),
            None => ROOT.to_owned(),
        });
    }
    let mut stacks = FxHashMap::with_capacity_and_hasher(texts.len(), Default::default());
    for (text, node) in texts.into_iter().zip(tree.nodes()) {
        let total = stacks.entry(text).or_insert(0);
        *total = node.self_time.saturating_add(*total);
    }
    stacks
}

struct Collapser<'a> {
    strings: Strings<'a>,
    tree: StackTree<Label>,
    root: StackId,
}

impl Visitor for Collapser<'_> {
    type Frame = StackId;

    #[inline(always)]
    fn enter(&mut self, visit: Visit<'_>, parent: Option<&StackId>) -> StackId {
        let (parent, label) = (*parent.unwrap_or(&self.root), visit.interval.label);
        self.tree.child_within_limits(parent, label, || self.strings.text_of(label).len())
    }

    #[inline(always)]
    fn account(&mut self, stack: StackId, change: SelfTime) {
        self.tree.account(stack, change);
    }
}
