//! A build script of the workspace that names no file to watch, so that cargo watches them all.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::remedy::Advice;
use crate::recording::Trigger;

pub(super) fn advise(context: &Context<'_>, cause: &Cause) -> Option<Advice> {
    let (unit, facts) =
        context.rebuilt(cause, Trigger::UnwatchedFile).filter(|(it, _)| it.is_own)?;
    // An edit to a source file rebuilds the crate in any case.
    let file = unit.changed_file.as_ref().filter(|file| !file.ends_with(".rs"))?;
    Some(Advice {
        rule: "unwatched-files",
        evidence: format!(
            "The script prints no `rerun-if-changed`, so any file counts, also `{file}`."
        ),
        location: facts.script_location.clone(),
        edit:
            "Print `cargo:rerun-if-changed=PATH` for `build.rs`, and for each file that it reads."
                .into(),
        ..Advice::default()
    })
}
