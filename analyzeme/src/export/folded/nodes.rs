//! Gives the stacks as a tree, for a renderer that needs no text of whole stacks.

use super::frame::{Frame, Texts};
use super::stacks::FoldedStacks;

/// The innermost frame of one stack. It displays as it does in a folded line.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct StackNode<'a> {
    /// The index of the enclosing frame's node, which comes earlier.
    pub parent: Option<usize>,
    pub self_time: u64,
    frame: Frame,
    texts: &'a Texts,
}

impl StackNode<'_> {
    /// Returns the frame's label, without its item.
    pub fn label(&self) -> &str {
        self.texts.get(self.frame.name)
    }
}

impl std::fmt::Display for StackNode<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.texts.render(self.frame))
    }
}

impl FoldedStacks {
    /// Returns a node for each stack.
    #[doc(hidden)]
    pub fn nodes(&self) -> impl Iterator<Item = StackNode<'_>> {
        self.tree.nodes().iter().map(|node| StackNode {
            parent: node.parent.map(|parent| parent.index()),
            self_time: node.self_time,
            frame: node.frame,
            texts: &self.texts,
        })
    }
}
