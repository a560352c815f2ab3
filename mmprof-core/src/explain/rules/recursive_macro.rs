//! A `macro_rules` macro that calls itself for each token.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;

pub(super) fn advise(context: &Context<'_>, cause: &Cause) -> Option<Advice> {
    let name = cause.subject.item.as_ref().filter(|_| cause.kind == CauseKind::Macros)?;
    let mut sources = context.log.facts.units.iter().flat_map(|it| &it.source);
    sources.any(|it| it.recursive_macros.contains(name)).then(|| Advice {
        rule: "recursive-macro",
        evidence: format!("`{name}` calls itself, and each call copies the rest of its input."),
        edit: "Match the whole list at once, with `$(...)*`.".into(),
        ..Advice::default()
    })
}
