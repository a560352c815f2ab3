//! Documentation of the dependencies, which `cargo doc` writes unless told otherwise.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;

pub(super) fn advise(context: &Context<'_>, cause: &Cause) -> Option<Advice> {
    let unit = &context.log.units[cause.subject.unit?];
    let documents_members = context.log.units.iter().any(|it| it.is_own && it.kind == unit.kind);
    (cause.kind == CauseKind::Documentation && !unit.is_own && documents_members).then(|| Advice {
        rule: "dependency-docs",
        evidence: format!("`{}` is not in your workspace.", unit.package),
        location: Some("cargo's command".into()),
        edit: "Add `--no-deps`.".into(),
        ..Advice::default()
    })
}
