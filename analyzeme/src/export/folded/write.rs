//! Writes the stacks as text.

use super::lines::Counts;
use super::stacks::FoldedStacks;
use super::visible;
use std::collections::BTreeMap;
use std::io::{self, Write};

impl FoldedStacks {
    /// Each stack, its frames joined by `;`, and its self time. That can be far larger than this
    /// type, as every stack is spelled out.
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

    /// Writes a line for each stack, in order of text, without holding them all.
    pub fn write(&self, output: impl Write) -> io::Result<()> {
        self.write_lines(&self.counts(), output)
    }

    /// Writes only what a flame graph can show. Frames under a 5,000th of the whole count for their
    /// parent. So do the narrowest others, if the text would pass 96 MB; the result says how many.
    pub fn write_visible(&self, output: impl Write) -> io::Result<usize> {
        let mut counts = self.counts();
        let left_out = visible::fold_the_rest(self.tree.nodes(), &mut counts);
        self.write_lines(&counts, output).map(|()| left_out)
    }

    /// For each node.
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
