//! Doctests before edition 2024, each of which is a program of its own.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;
use crate::recording::Cost;

/// Two or three doctests take this long to compile, and merging those gains nothing.
const MIN_CPU_TIME: u64 = 1_000_000_000;

pub(super) fn advise(context: &Context<'_>, cause: &Cause) -> Option<Advice> {
    let unit = cause.subject.unit.filter(|_| cause.kind == CauseKind::Doctests)?;
    let place = context.facts(unit).old_edition.as_ref()?;
    (context.log.units[unit].costs.get(Cost::CpuTime)? >= MIN_CPU_TIME).then(|| Advice {
        rule: "doctest-edition",
        evidence:
            "Before edition 2024, each doctest is compiled and linked as a program of its own."
                .into(),
        location: Some(place.to_string()),
        edit: "Move to `edition = \"2024\"`, with `cargo fix --edition`.".into(),
        caveat: Some("The package then needs Rust 1.85."),
        ..Advice::default()
    })
}
