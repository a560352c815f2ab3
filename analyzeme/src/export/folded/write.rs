//! Writes the stacks as text.

use super::lines::Counts;
use super::stacks::FoldedStacks;
use super::visible;
use std::collections::BTreeMap;
use std::io::{self, Write};

impl FoldedStacks {
    /// Returns the self time of each stack, keyed by its frames joined with `;`. The map can be far
    /// larger than `self`, since every stack is a separate string.
    pub fn into_map(self) -> BTreeMap<String, u64> {
        let mut map = BTreeMap::new();
        let _ = self.for_each_line(&self.counts(), |stack, counts| {
            if counts.own > 0 {
                map.insert(stack.to_owned(), counts.own);
            }
            Ok(())
        });
        map
    }

    /// Writes a line for each stack, in lexical order, without keeping the lines in memory.
    pub fn write(&self, output: impl Write) -> io::Result<()> {
        self.write_lines(&self.counts(), output)
    }

    /// Writes only what a flame graph can show. Frames under 1/5,000 of the total count toward
    /// their parent. If the text would exceed 96 MB, so do the narrowest remaining frames, and
    /// their number is returned.
    pub fn write_visible(&self, output: impl Write) -> io::Result<usize> {
        let mut counts = self.counts();
        let left_out = visible::fold_hidden_frames(self.tree.nodes(), &mut counts);
        self.write_lines(&counts, output).map(|()| left_out)
    }

    /// Returns the times of each node.
    fn counts(&self) -> Vec<Counts> {
        let base = self.base.iter().flatten().copied().chain(std::iter::repeat(0));
        let nodes = self.tree.nodes().iter();
        nodes.zip(base).map(|(node, base)| Counts { base, own: node.self_time }).collect()
    }

    fn write_lines(&self, counts: &[Counts], mut output: impl Write) -> io::Result<()> {
        self.for_each_line(counts, |stack, Counts { base, own }| match self.base {
            Some(_) => writeln!(output, "{stack} {base} {own}"),
            None => writeln!(output, "{stack} {own}"),
        })
    }
}
