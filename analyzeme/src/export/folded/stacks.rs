//! The tree of folded stacks.

use super::frame::{Ending, Frame, Texts};
use crate::analysis::walk::SelfTime;
use crate::analysis::{StackId, StackTree};

/// Self time by stack, over any number of profiles: the input of flame graph tools.
///
/// In a frame, `;` becomes `；` and other text is made [`printable`](crate::export::printable). The
/// frame of an interval that [never ended](crate::EventRef::never_ended) is marked as such. Depth
/// is limited as for [`collapse_stacks`](crate::collapse_stacks).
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
    pub(super) texts: Texts,
    pub(super) tree: StackTree<Frame>,
    /// The self time of each node in the base of a comparison.
    pub(super) base: Option<Vec<u64>>,
}

impl FoldedStacks {
    /// Adds time to a stack that is already folded.
    pub fn add_stack(&mut self, stack: String, self_time: u64) {
        let mut innermost = None;
        for frame in stack.split(';') {
            innermost = Some(self.folded_child(innermost, frame));
        }
        if let Some(stack) = innermost {
            self.tree.account(stack, SelfTime::Add(self_time));
        }
    }

    pub(super) fn folded_child(&mut self, parent: Option<StackId>, text: &str) -> StackId {
        let frame = Frame { name: self.texts.add(text), item: None, ending: Ending::Folded };
        self.tree.child(parent, frame, || text.len())
    }

    /// Returns the sum of all self times.
    pub fn total(&self) -> u64 {
        self.tree.nodes().iter().map(|node| node.self_time).fold(0, u64::saturating_add)
    }

    /// Adds the times in `base` as a first column of the output, for a differential flame graph.
    pub fn compare_with(&mut self, base: &FoldedStacks) {
        let (mut ids, mut times) = (Vec::<StackId>::new(), Vec::new());
        for node in base.tree.nodes() {
            let frame = self.texts.import(node.frame, &base.texts);
            let parent = node.parent.map(|parent| ids[parent.index()]);
            let id = self.tree.child(parent, frame, || self.texts.len_of(frame));
            times.resize(self.tree.nodes().len(), 0);
            times[id.index()] = node.self_time;
            ids.push(id);
        }
        self.base = Some(times);
    }
}
