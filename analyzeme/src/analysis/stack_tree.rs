//! A prefix tree of stacks, which is far smaller than their text.

use super::walk::SelfTime;
use foldhash::HashMap;
use std::hash::Hash;
use std::num::NonZeroU32;

/// The maximum number of frames in a collapsed stack. Deeper frames count toward the last one,
/// because the text of all stacks grows with the square of the depth.
pub const MAX_STACK_DEPTH: usize = 4096;
/// The maximum length of a stack's text, which matters for very long labels.
const MAX_STACK_TEXT: u32 = 256 * 1024;

/// Starts at 1, so that `Option<StackId>` needs no extra space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StackId(NonZeroU32);

impl StackId {
    /// Returns the index into [`StackTree::nodes`].
    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node<F> {
    pub(crate) parent: Option<StackId>,
    pub(crate) frame: F,
    /// The number of enclosing frames.
    depth: u32,
    /// The approximate length of the whole stack as text.
    pub(crate) text_len: u32,
    pub(crate) self_time: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Edge<F> {
    parent: Option<StackId>,
    frame: F,
}

#[derive(Clone, Debug)]
pub(crate) struct StackTree<F> {
    nodes: Vec<Node<F>>,
    children: HashMap<Edge<F>, StackId>,
}

impl<F> Default for StackTree<F> {
    fn default() -> Self {
        Self { nodes: Vec::new(), children: HashMap::default() }
    }
}

impl<F: Copy + Eq + Hash> StackTree<F> {
    /// Returns all nodes. A parent comes before its children.
    pub(crate) fn nodes(&self) -> &[Node<F>] {
        &self.nodes
    }

    /// Returns the stack that extends `parent` with `frame`, and adds it if it is new.
    #[inline(always)]
    pub(crate) fn child(
        &mut self,
        parent: Option<StackId>,
        frame: F,
        frame_len: impl FnOnce() -> usize,
    ) -> StackId {
        *self.children.entry(Edge { parent, frame }).or_insert_with(|| {
            let outer = parent.map(|parent| &self.nodes[parent.index()]);
            let depth = outer.map_or(0, |outer| outer.depth + 1);
            let frame_len = u32::try_from(frame_len() + 1).unwrap_or(u32::MAX);
            let text_len = outer.map_or(0, |outer| outer.text_len).saturating_add(frame_len);
            // Ids saturate at `u32::MAX` stacks, which would need hundreds of gigabytes.
            let id = NonZeroU32::MIN.saturating_add(self.nodes.len() as u32);
            if id.get() as usize > self.nodes.len() {
                self.nodes.push(Node { parent, frame, depth, text_len, self_time: 0 });
            }
            StackId(id)
        })
    }

    /// Like [`Self::child`], but returns `parent` if it has reached the depth or length limit.
    #[inline(always)]
    pub(crate) fn child_within_limits(
        &mut self,
        parent: StackId,
        frame: F,
        frame_len: impl FnOnce() -> usize,
    ) -> StackId {
        let outer = &self.nodes[parent.index()];
        if outer.depth as usize >= MAX_STACK_DEPTH || outer.text_len >= MAX_STACK_TEXT {
            return parent;
        }
        self.child(Some(parent), frame, frame_len)
    }

    #[inline(always)]
    pub(crate) fn account(&mut self, stack: StackId, change: SelfTime) {
        change.apply(&mut self.nodes[stack.index()].self_time);
    }
}
