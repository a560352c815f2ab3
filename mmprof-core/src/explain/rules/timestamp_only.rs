//! A source file that was written again with the same contents.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::remedy::Advice;
use crate::recording::Trigger;

pub(super) fn advise(context: &Context<'_>, cause: &Cause) -> Option<Advice> {
    let (unit, _) = context.rebuilt(cause, Trigger::Timestamp)?;
    Some(Advice {
        rule: "timestamp-only",
        evidence: format!("The sources of `{}` are the same as in the last build. Cargo goes by their timestamps.", unit.package),
        edit: "Have the tool that wrote the file, such as a generator or a checkout, leave unchanged files alone.".into(),
        ..Advice::default()
    })
}
