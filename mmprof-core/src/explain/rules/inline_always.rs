//! A function that is slow in LLVM because `#[inline(always)]` functions are inlined into it.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;
use crate::recording::Sign;

pub(super) fn advise(context: &Context<'_>, cause: &Cause) -> Option<Advice> {
    let item = cause.subject.item.as_ref().filter(|_| cause.kind == CauseKind::Codegen)?;
    let callers = context.signs(|sign| {
        if let Sign::Inlines { callee, location } = sign { Some((callee, location)) } else { None }
    });
    let (_, (callee, location)) =
        callers.into_iter().find(|(shape, _)| shape.location == cause.location)?;
    Some(Advice {
        rule: "inline-always",
        evidence: format!("`{item}` calls `{callee}`, which has `#[inline(always)]`."),
        location: Some(location.clone()),
        edit: format!("Remove `#[inline(always)]` from `{callee}`."),
        caveat: Some("The program may then be slower."),
        ..Advice::default()
    })
}
