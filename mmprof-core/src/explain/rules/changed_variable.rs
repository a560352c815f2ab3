//! An environment variable that a crate or a build script reads, and that differs between builds.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::remedy::Advice;
use crate::recording::Trigger;

pub(super) fn advise(context: &Context<'_>, cause: &Cause) -> Option<Advice> {
    let (unit, facts) = context.rebuilt(cause, Trigger::Variable)?;
    Some(Advice {
        rule: "changed-variable",
        evidence: format!("`{}` reads the variable.", unit.name),
        location: facts.script_location.clone(),
        edit: "Give it one value for every build, also in your editor. Unless it is a secret, `[env]` in `.cargo/config.toml` can do that.".into(),
        ..Advice::default()
    })
}
