//! A generic function of the workspace that is compiled many times.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;

pub(super) fn advise(_: &Context<'_>, cause: &Cause) -> Option<Advice> {
    let copies = cause.subject.copies;
    (cause.kind == CauseKind::Copies && cause.subject.is_editable).then(|| Advice {
        rule: "generic-body",
        evidence: format!("Its whole body is compiled for each of {copies} sets of arguments."),
        edit: "Move what does not depend on the parameters into an inner function that is not generic, or take `&dyn Trait`.".into(),
        max_gain: Some(cause.time - cause.time / copies.max(1)),
        ..Advice::default()
    })
}
