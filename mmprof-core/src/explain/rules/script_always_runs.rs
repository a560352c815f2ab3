//! A build script of the workspace that watches a missing file, or one that it writes.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::remedy::Advice;
use crate::recording::Trigger;

pub(super) fn advise(context: &Context<'_>, cause: &Cause) -> Option<Advice> {
    let missing = context.rebuilt(cause, Trigger::MissingFile);
    let (unit, facts) =
        missing.or(context.rebuilt(cause, Trigger::RewrittenFile)).filter(|(it, _)| it.is_own)?;
    let file = unit.changed_file.as_ref()?;
    let (state, edit) = match missing {
        Some(_) => (
            "does not exist",
            "Print `rerun-if-changed` for it only if it exists, and for `build.rs` in any case.",
        ),
        None => {
            ("it writes itself", "Write the file to `OUT_DIR`, or only when its contents change.")
        }
    };
    Some(Advice {
        rule: "script-always-runs",
        evidence: format!("The script watches `{file}`, which {state}."),
        location: facts.script_location.clone(),
        edit: edit.into(),
        ..Advice::default()
    })
}
