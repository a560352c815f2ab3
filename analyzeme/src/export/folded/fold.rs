//! Walks a profile into stacks.

use super::frame::{Ending, Frame, Text, frame_text};
use super::functions::Stage;
use super::stacks::FoldedStacks;
use crate::analysis::walk::{SelfTime, Visit, Visitor, find_nesting_fixes, walk_with_fixes};
use crate::analysis::{Needs, OwnerTable, StackId};
use crate::events::{Filter, ProfilingData};
use crate::rustc::{Details, Pass};

/// What the frames of a stack are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frames {
    /// Labels.
    Labels,
    /// Labels, each followed by the source item that it refers to.
    LabelsAndItems,
}

impl FoldedStacks {
    /// Adds the self time of the intervals that match `filter`, under the frame `root`.
    pub fn add(&mut self, data: &ProfilingData, root: &str, filter: &Filter, frames: Frames) {
        let details = (frames == Frames::LabelsAndItems).then(Details::default);
        self.add_with_details(data, details.as_ref(), root, filter);
    }

    /// Like [`add`](Self::add). With `details`, frames include items, and each function that LLVM
    /// compiled gets a frame.
    #[doc(hidden)]
    pub fn add_with_details(
        &mut self,
        data: &ProfilingData,
        details: Option<&Details>,
        root: &str,
        filter: &Filter,
    ) {
        let root = self.folded_child(None, &frame_text(root));
        let needs = Needs { items: details.is_some(), ..Needs::LABELS };
        let table = OwnerTable::new(data, details);
        let (labels, owners, stages) = Default::default();
        let stacker = Stacker { stacks: self, data, table, root, labels, owners, stages };
        let walked =
            walk_with_fixes(data, filter, needs, &find_nesting_fixes(data, filter), stacker);
        let Stacker { mut stages, table, .. } = walked.visitor;
        if let Some((details, names)) =
            details.zip(table.names).filter(|_| filter.matches_everything())
        {
            self.add_functions(root, &mut stages, &details.functions, &names);
        }
    }
}

struct Stacker<'s, 'a> {
    stacks: &'s mut FoldedStacks,
    data: &'a ProfilingData,
    table: OwnerTable<'a>,
    root: StackId,
    /// The text of each label and each owner seen so far, by number.
    labels: Vec<Option<Text>>,
    owners: Vec<Text>,
    stages: Vec<Stage>,
}

#[derive(Clone, Copy)]
struct Open {
    stack: StackId,
    is_selected: bool,
    /// The index into `stages`, if the interval is an LLVM stage.
    stage: Option<u32>,
}

impl Visitor for Stacker<'_, '_> {
    type Frame = Open;

    #[inline]
    fn enter(&mut self, visit: Visit<'_>, parent: Option<&Open>) -> Open {
        let FoldedStacks { texts, tree, .. } = &mut *self.stacks;
        let (strings, interval) = (self.data.strings(), visit.interval);
        let name = *interval
            .label
            .slot(&mut self.labels)
            .get_or_insert_with(|| texts.add_escaped(&strings.text_of(interval.label)));
        let meaning = self.table.meaning_of(interval.label);
        let slot = self.table.named_by(interval, meaning);
        let new_owners = &self.table.entries[self.owners.len()..];
        self.owners.extend(new_owners.iter().map(|entry| texts.add_escaped(&entry.owner.name)));
        let item = slot.map(|slot| self.owners[slot as usize]);
        let ending =
            if self.data.never_ended(interval.index) { Ending::NeverEnded } else { Ending::Plain };
        let frame = Frame { name, item, ending };
        let parent = parent.map_or(self.root, |parent| parent.stack);
        let stack = tree.child_within_limits(parent, frame, || texts.len_of(frame));
        let mut stage = None;
        if let Some(pass @ (Pass::Optimizing | Pass::Emitting)) = meaning.pass {
            if self.stages.last().is_none_or(|last| last.stack != stack) {
                self.stages.push(Stage { pass, stack, time: 0 });
            }
            stage = Some(self.stages.len() as u32 - 1);
        }
        Open { stack, is_selected: visit.is_selected, stage }
    }

    #[inline]
    fn account(&mut self, open: Open, change: SelfTime) {
        if open.is_selected {
            self.stacks.tree.account(open.stack, change);
            if let Some(stage) = open.stage {
                change.apply(&mut self.stages[stage as usize].time);
            }
        }
    }
}
