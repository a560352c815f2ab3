//! Folded stacks, in which any label is exactly one frame.

mod frame;
mod lines;
mod visible;

pub use frame::frame_text;

use crate::analysis::walk::{SelfTime, Visit, Visitor, find_tangled_threads, walk_untangling};
use crate::analysis::{Needs, StackId, StackTree};
use crate::events::{Filter, ProfilingData};
use frame::{Ending, Frame, Text, Texts};
use lines::Counts;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// What the frames of a stack are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frames {
    /// Labels.
    Labels,
    /// Labels, each followed by the [item](crate::EventRef::item) that it names.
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
        let root = self.folded_child(None, &frame_text(root));
        let needs = Needs { items: frames == Frames::LabelsAndItems, ..Needs::LABELS };
        let folder = Folder { stacks: self, data, root, labels: Vec::new(), items: Vec::new() };
        walk_untangling(data, filter, needs, &find_tangled_threads(data, filter), folder);
    }

    /// Adds time to a stack that is already folded.
    pub fn add_stack(&mut self, stack: String, own_time: u64) {
        let mut innermost = None;
        for frame in stack.split(';') {
            innermost = Some(self.folded_child(innermost, frame));
        }
        if let Some(stack) = innermost {
            self.tree.account(stack, SelfTime::Gains(own_time));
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

struct Folder<'a> {
    stacks: &'a mut FoldedStacks,
    data: &'a ProfilingData,
    root: StackId,
    /// The text of each of the profile's labels and items that has come up, by its number.
    labels: Vec<Option<Text>>,
    items: Vec<Option<Text>>,
}

#[derive(Clone, Copy)]
struct Open {
    stack: StackId,
    is_taken: bool,
}

impl Visitor for Folder<'_> {
    type Frame = Open;

    #[inline]
    fn enter(&mut self, visit: Visit<'_>, parent: Option<&Open>) -> Open {
        let FoldedStacks { texts, tree, .. } = &mut *self.stacks;
        let (strings, interval) = (self.data.strings(), visit.interval);
        let name = *(interval.label.slot(&mut self.labels))
            .get_or_insert_with(|| texts.add_escaped(&strings.text_of(interval.label)));
        let item = interval.item.map(|item| {
            self.items.resize(self.items.len().max(item.number() + 1), None);
            *self.items[item.number()].get_or_insert_with(|| texts.add_escaped(&item.path(strings)))
        });
        let ending =
            if self.data.never_ended(interval.index) { Ending::NeverEnded } else { Ending::Plain };
        let frame = Frame { name, item, ending };
        let parent = parent.map_or(self.root, |parent| parent.stack);
        let stack = tree.child_within_limits(parent, frame, || texts.len_of(frame));
        Open { stack, is_taken: visit.is_taken }
    }

    #[inline]
    fn account(&mut self, open: Open, change: SelfTime) {
        if open.is_taken {
            self.stacks.tree.account(open.stack, change);
        }
    }
}
