//! Visits the stacks in lexical order, with the text of only one in memory at a time.

use super::FoldedStacks;
use std::collections::{BTreeMap, btree_map};
use std::io;

/// Time on both sides of a comparison.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Counts {
    pub(super) base: u64,
    pub(super) own: u64,
}

impl Counts {
    pub(super) fn add(&mut self, other: Self) {
        self.base = self.base.saturating_add(other.base);
        self.own = self.own.saturating_add(other.own);
    }

    pub(super) fn is_zero(self) -> bool {
        self == Self::default()
    }
}

/// The branches that continue one stack, in lexical order.
///
/// Each frame has two: `frame` for its own line, and `frame;` for the lines under it. They are not
/// adjacent, since `a b` sorts between `a` and `a;b`. Nodes with equal text share a branch.
struct Branches {
    stack_len: usize,
    branches: btree_map::IntoIter<String, Vec<usize>>,
}

/// Linked lists of each node's children, without the subtrees that have no time.
struct Children {
    first_root: Option<usize>,
    first: Vec<Option<usize>>,
    next: Vec<Option<usize>>,
}

impl FoldedStacks {
    /// Calls `visit` for each stack that has any time. `counts` has an entry for each node.
    pub(super) fn for_each_line(
        &self,
        counts: &[Counts],
        mut visit: impl FnMut(&str, Counts) -> io::Result<()>,
    ) -> io::Result<()> {
        let children = self.children(counts);
        let branches_of = |stack_len, firsts: &mut dyn Iterator<Item = Option<usize>>| {
            let siblings =
                |first| std::iter::successors(first, |&node: &usize| children.next[node]);
            let mut branches = BTreeMap::<String, Vec<usize>>::new();
            for node in firsts.flat_map(siblings) {
                let frame = self.texts.render(self.tree.nodes()[node].frame);
                if children.first[node].is_some() {
                    branches.entry(format!("{frame};")).or_default().push(node);
                }
                if !counts[node].is_zero() {
                    branches.entry(frame).or_default().push(node);
                }
            }
            Branches { stack_len, branches: branches.into_iter() }
        };

        let mut stack = String::new();
        let mut levels = vec![branches_of(0, &mut [children.first_root].into_iter())];
        while let Some(Branches { stack_len, branches }) = levels.last_mut() {
            let Some((branch, nodes)) = branches.next() else {
                levels.pop();
                continue;
            };
            stack.truncate(*stack_len);
            stack.push_str(&branch);
            if branch.ends_with(';') {
                levels.push(branches_of(
                    stack.len(),
                    &mut nodes.iter().map(|&node| children.first[node]),
                ));
            } else {
                let mut sum = Counts::default();
                nodes.iter().for_each(|&node| sum.add(counts[node]));
                visit(&stack, sum)?;
            }
        }
        Ok(())
    }

    fn children(&self, counts: &[Counts]) -> Children {
        let none = || vec![None; counts.len()];
        let mut children = Children { first_root: None, first: none(), next: none() };
        for (index, node) in self.tree.nodes().iter().enumerate().rev() {
            if children.first[index].is_some() || !counts[index].is_zero() {
                let head = match node.parent {
                    Some(parent) => &mut children.first[parent.index()],
                    None => &mut children.first_root,
                };
                children.next[index] = head.replace(index);
            }
        }
        children
    }
}
