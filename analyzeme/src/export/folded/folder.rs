//! Walks a profile into stacks.

use super::frame::{Ending, Frame, Text, frame_text};
use super::functions::Stage;
use super::{FoldedStacks, Frames};
use crate::analysis::walk::{SelfTime, Visit, Visitor, find_tangles, walk_untangling};
use crate::analysis::{Needs, StackId};
use crate::compiler::{Details, EXPAND_PROC_MACRO, Owners, Rest};
use crate::events::{Filter, ProfilingData};

impl FoldedStacks {
    pub(super) fn fold(
        &mut self,
        data: &ProfilingData,
        details: &Details,
        root: &str,
        filter: &Filter,
        frames: Frames,
    ) {
        let root = self.folded_child(None, &frame_text(root));
        let needs = Needs { items: frames == Frames::LabelsAndItems, ..Needs::LABELS };
        let (owners, (labels, items, stages)) = (data.owners(details), Default::default());
        let folder = Folder {
            stacks: self,
            data,
            owners: &owners,
            root,
            has_items: needs.items,
            labels,
            items,
            stages,
        };
        let walked = walk_untangling(data, filter, needs, &find_tangles(data, filter), folder);
        let mut stages = walked.visitor.stages;
        if filter.takes_everything() {
            self.add_functions(root, &mut stages, &details.functions, &owners);
        }
    }
}

struct Folder<'a> {
    stacks: &'a mut FoldedStacks,
    data: &'a ProfilingData,
    owners: &'a Owners<'a>,
    root: StackId,
    has_items: bool,
    /// Each of the profile's labels and items that has come up, by its number.
    labels: Vec<Option<Named>>,
    items: Vec<Option<Option<Text>>>,
    stages: Vec<Stage>,
}

#[derive(Clone, Copy)]
struct Named {
    text: Text,
    role: Role,
}

#[derive(Clone, Copy)]
enum Role {
    Plain,
    CallsMacro,
    RunsLlvm(Rest),
}

#[derive(Clone, Copy)]
struct Open {
    stack: StackId,
    is_taken: bool,
    /// Its position among the stages, if it is one.
    stage: Option<u32>,
}

impl Visitor for Folder<'_> {
    type Frame = Open;

    #[inline]
    fn enter(&mut self, visit: Visit<'_>, parent: Option<&Open>) -> Open {
        let FoldedStacks { texts, tree, .. } = &mut *self.stacks;
        let (strings, interval) = (self.data.strings(), visit.interval);
        let Named { text: name, role } =
            *interval.label.slot(&mut self.labels).get_or_insert_with(|| {
                let label = strings.text_of(interval.label);
                let role = match Rest::started_by(&label) {
                    _ if !self.has_items => Role::Plain,
                    _ if &*label == EXPAND_PROC_MACRO => Role::CallsMacro,
                    Some(rest @ (Rest::Optimizing | Rest::Emitting)) => Role::RunsLlvm(rest),
                    _ => Role::Plain,
                };
                Named { text: texts.add_escaped(&label), role }
            });
        let mut item = interval.item.and_then(|item| {
            self.items.resize(self.items.len().max(item.number() + 1), None);
            *self.items[item.number()].get_or_insert_with(|| {
                self.owners.of_item(&item.path(strings)).map(|owner| texts.add_escaped(&owner.name))
            })
        });
        if let Role::CallsMacro = role {
            let owner = self.data.event(interval.index).and_then(|call| self.owners.of_macro(call));
            item = owner.map(|owner| texts.add_escaped(&owner.name));
        }
        let ending =
            if self.data.never_ended(interval.index) { Ending::NeverEnded } else { Ending::Plain };
        let frame = Frame { name, item, ending };
        let parent = parent.map_or(self.root, |parent| parent.stack);
        let stack = tree.child_within_limits(parent, frame, || texts.len_of(frame));
        let mut stage = None;
        if let Role::RunsLlvm(rest) = role {
            if self.stages.last().is_none_or(|last| last.stack != stack) {
                self.stages.push(Stage { rest, stack, time: 0 });
            }
            stage = Some(self.stages.len() as u32 - 1);
        }
        Open { stack, is_taken: visit.is_taken, stage }
    }

    #[inline]
    fn account(&mut self, open: Open, change: SelfTime) {
        if open.is_taken {
            self.stacks.tree.account(open.stack, change);
            if let Some(stage) = open.stage {
                change.apply(&mut self.stages[stage as usize].time);
            }
        }
    }
}
