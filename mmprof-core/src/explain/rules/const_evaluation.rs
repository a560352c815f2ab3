//! A constant or a static of the workspace that rustc's interpreter takes long to compute.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;

pub(super) fn advise(_: &Context<'_>, cause: &Cause) -> Option<Advice> {
    let item = cause.subject.item.as_ref().filter(|_| cause.subject.is_editable)?;
    (cause.kind == CauseKind::Constants).then(|| Advice {
        rule: "const-evaluation",
        evidence: format!(
            "rustc computes `{item}` in an interpreter, in every build of its crate."
        ),
        edit: "Compute it at run time with `LazyLock`, or once into a file that you check in."
            .into(),
        caveat: Some("With `LazyLock`, other constants can no longer use it."),
        ..Advice::default()
    })
}
