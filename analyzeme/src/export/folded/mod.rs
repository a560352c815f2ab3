//! Folded stacks, in which any label is exactly one frame.

mod folder;
mod frame;
mod functions;
mod lines;
mod visible;

pub use frame::frame_text;

use crate::analysis::walk::SelfTime;
use crate::analysis::{StackId, StackTree};
use crate::build::{BuildError, Input};
use crate::compiler::Details;
use crate::events::{Filter, ProfilingData};
use frame::{Ending, Frame, Texts};
use lines::Counts;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// What the frames of a stack are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frames {
    /// Labels.
    Labels,
    /// Labels, each followed by the [item](crate::build::ItemRow) that it is for.
    LabelsAndItems,
}

/// Self time by stack, over any number of profiles: the input of flame graph tools.
///
/// In a frame, `;` becomes `；` and the rest is [`printable`](super::printable). The frame of an
/// interval that [never ended](crate::EventRef::never_ended) says so. Depth is limited as for
/// [`collapse_stacks`](crate::collapse_stacks).
///
/// ```
/// # let mut builder = analyzeme::ProfilingDataBuilder::new();
/// # builder.interval("Query", "drop [u8; 4]", 1, 0, 100, |_| {});
/// # let data = builder.into_profiling_data();
/// use analyzeme::export::{FoldedStacks, Frames};
///
/// let mut stacks = FoldedStacks::default();
/// stacks.add(&data, "app", &analyzeme::Filter::new(), Frames::Labels);
/// assert_eq!(stacks.into_map()["app;drop [u8； 4]"], 100);
/// ```
#[derive(Clone, Debug, Default)]
pub struct FoldedStacks {
    texts: Texts,
    tree: StackTree<Frame>,
    /// The self time of each node on the other side of a comparison.
    base: Option<Vec<u64>>,
}

impl FoldedStacks {
    /// Adds the self time of the intervals that `filter` takes, under the frame `root`.
    pub fn add(&mut self, data: &ProfilingData, root: &str, filter: &Filter, frames: Frames) {
        self.fold(data, &Details::default(), root, filter, frames);
    }

    /// As [`add`](Self::add) with items, for `data` that was opened from `input`. If a recording
    /// made that, the items have the names that people wrote, and LLVM's functions have frames.
    ///
    /// The stacks are added also if the recording's file with those is damaged, which is the error.
    pub fn add_with_items(
        &mut self,
        input: &Input,
        data: &ProfilingData,
        root: &str,
        filter: &Filter,
    ) -> Result<(), BuildError> {
        let details = Details::of(input);
        let none = Details::default();
        self.fold(data, details.as_ref().unwrap_or(&none), root, filter, Frames::LabelsAndItems);
        details.map(drop)
    }

    /// Adds time to a stack that is already folded.
    pub fn add_stack(&mut self, stack: String, self_time: u64) {
        let mut innermost = None;
        for frame in stack.split(';') {
            innermost = Some(self.folded_child(innermost, frame));
        }
        if let Some(stack) = innermost {
            self.tree.account(stack, SelfTime::Gains(self_time));
        }
    }

    fn folded_child(&mut self, parent: Option<StackId>, text: &str) -> StackId {
        let frame = Frame { name: self.texts.add(text), item: None, ending: Ending::Folded };
        self.tree.child(parent, frame, || text.len())
    }

    /// The sum of all self times.
    pub fn total(&self) -> u64 {
        self.tree.nodes().iter().map(|node| node.self_time).fold(0, u64::saturating_add)
    }

    /// Makes each written line give the stack's time in `base` before its own, which is the input
    /// of a differential flame graph.
    pub fn compare_with(&mut self, base: &FoldedStacks) {
        let (mut ids, mut times) = (Vec::<StackId>::new(), Vec::new());
        for node in base.tree.nodes() {
            let frame = self.texts.adopt(node.frame, &base.texts);
            let parent = node.parent.map(|parent| ids[parent.index()]);
            let id = self.tree.child(parent, frame, || self.texts.len_of(frame));
            times.resize(self.tree.nodes().len(), 0);
            times[id.index()] = node.self_time;
            ids.push(id);
        }
        self.base = Some(times);
    }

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
