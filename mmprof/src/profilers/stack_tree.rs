//! Sampled stacks as a tree, in which each symbol is stored once. As text they are far larger.

use super::symbols::stable_name;
use crate::flame::Stacks;
use std::collections::HashMap;

/// Frames with less than this fraction of all samples count for their parent in a flame graph.
const NARROWEST: u64 = 5000;

/// Which side of a comparison a sample belongs to.
#[derive(Clone, Copy)]
pub enum Tally {
    Base,
    Change,
}

struct Node {
    parent: Option<u32>,
    name: u32,
    /// On each side, in this frame and all under it.
    samples: [u64; 2],
}

#[derive(Default)]
pub struct StackTree {
    names: Vec<String>,
    by_name: HashMap<String, u32>,
    by_symbol: HashMap<String, u32>,
    nodes: Vec<Node>,
    children: HashMap<(Option<u32>, u32), u32>,
}

impl StackTree {
    /// Returns the name of the innermost function.
    pub(super) fn add<'s>(
        &mut self,
        symbols: impl Iterator<Item = &'s str>,
        samples: u64,
        tally: Tally,
    ) -> &str {
        let mut parent = None;
        for symbol in symbols {
            let name = self.name_of(symbol);
            let node = *self.children.entry((parent, name)).or_insert_with(|| {
                self.nodes.push(Node { parent, name, samples: [0; 2] });
                self.nodes.len() as u32 - 1
            });
            self.nodes[node as usize].samples[tally as usize] += samples;
            parent = Some(node);
        }
        parent.map_or("", |leaf| &self.names[self.nodes[leaf as usize].name as usize])
    }

    fn name_of(&mut self, symbol: &str) -> u32 {
        if let Some(&name) = self.by_symbol.get(symbol) {
            return name;
        }
        let name = *self.by_name.entry(stable_name(symbol)).or_insert_with_key(|name| {
            self.names.push(name.clone());
            self.names.len() as u32 - 1
        });
        self.by_symbol.insert(symbol.to_owned(), name);
        name
    }

    /// One side's folded stacks. Both sides keep the same frames.
    pub fn folded(&self, tally: Tally) -> Stacks {
        let both = |node: &Node| node.samples[0] + node.samples[1];
        let total: u64 = self.nodes.iter().filter(|node| node.parent.is_none()).map(both).sum();
        let is_wide = |node: &&Node| both(node) * NARROWEST >= total;
        let mut own: Vec<_> = self.nodes.iter().map(|node| node.samples[tally as usize]).collect();
        for node in self.nodes.iter().filter(is_wide) {
            node.parent
                .into_iter()
                .for_each(|parent| own[parent as usize] -= node.samples[tally as usize]);
        }
        let text = |node: &Node| {
            let outwards = std::iter::successors(Some(node), |node| {
                node.parent.map(|parent| &self.nodes[parent as usize])
            });
            let mut frames: Vec<_> = outwards.map(|node| self.frame(node)).collect();
            frames.reverse();
            frames.join(";")
        };
        let mut stacks = Stacks::new();
        for (node, own) in
            self.nodes.iter().zip(own).filter(|(node, own)| is_wide(node) && *own > 0)
        {
            *stacks.entry(text(node)).or_default() += own;
        }
        stacks
    }

    /// Generic functions have names of kilobytes, of which no flame graph shows more than this.
    fn frame(&self, node: &Node) -> String {
        analyzeme::export::frame_text(
            &self.names[node.name as usize].chars().take(160).collect::<String>(),
        )
    }
}
