//! Adds frames for the functions that LLVM compiled, which a recording stores outside the profile.

use super::FoldedStacks;
use super::frame::frame_text;
use crate::analysis::StackId;
use crate::analysis::walk::SelfTime;
use crate::rustc::{Function, Owners, Pass};

/// The self time that the current profile added to the stack of one LLVM stage.
pub(super) struct Stage {
    pub(super) pass: Pass,
    pub(super) stack: StackId,
    pub(super) time: u64,
}

impl FoldedStacks {
    /// Moves each function's time from `stages` to a stack of its own under `root`. The frames
    /// cannot go under a stage, because LLVM's totals do not say in which optimisation round the
    /// time was spent.
    pub(super) fn add_functions(
        &mut self,
        root: StackId,
        stages: &mut [Stage],
        functions: &[Function],
        owners: &Owners<'_>,
    ) {
        for (pass, frame) in [
            (Pass::Optimizing, "LLVM, optimising"),
            (Pass::Emitting, "LLVM, generating machine code"),
        ] {
            for function in functions {
                let Some(owner) = owners.of_item(&function.path) else { continue };
                let wanted =
                    if pass == Pass::Optimizing { function.optimizing } else { function.emitting };
                let mut moved = 0;
                for stage in stages.iter_mut().filter(|stage| stage.pass == pass) {
                    let part = stage.time.min(wanted - moved);
                    (stage.time, moved) = (stage.time - part, moved + part);
                    self.tree.account(stage.stack, SelfTime::Subtract(part));
                }
                if moved > 0 {
                    let parent = self.folded_child(Some(root), frame);
                    let stack = self.folded_child(Some(parent), &frame_text(&owner.name));
                    self.tree.account(stack, SelfTime::Add(moved));
                }
            }
        }
    }
}
