//! Optimised build-dependencies, whose speed the build hardly uses.

use super::context::{Context, Finding, scaled};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::{Advice, KeyChange};
use crate::recording::UnitKind;
use crate::text::duration;
use analyzeme::unstable::Work;

/// Without optimisation, macros and build scripts may run this many times as long.
const SLOWDOWN: u64 = 5;
/// The part of an optimised macro's or script's compilation that is taken to be codegen.
const CODEGEN_SHARE: f64 = 0.75;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let Some(setting) = context.setting("build-override.opt-level").filter(|it| it.value != "0")
    else {
        return Vec::new();
    };
    let is_optimized =
        |unit| context.facts(unit).is_for_host && context.facts(unit).option("opt-level").is_some();
    let times = context.codegen_times(|piece| is_optimized(piece.unit));
    // A linked unit reports no metadata, so without a profile its codegen time is an estimate.
    let linked = context.select(|it| {
        is_optimized(it.unit) && it.work.is_none() && !context.facts(it.unit).is_library
    });
    let time = times.values().sum::<u64>() + scaled(linked.time, CODEGEN_SHARE);
    let is_script = |unit: usize| {
        context.log.units[unit].kind == UnitKind::BuildScript && context.log.units[unit].is_own
    };
    let running = context
        .select(|it| {
            (it.work == Some(Work::Macros) && it.candidate.is_some()) || is_script(it.unit)
        })
        .time;
    if time <= running.saturating_mul(SLOWDOWN) {
        return Vec::new();
    }
    let cause = Cause::at(
        CauseKind::Setting,
        "optimising build scripts, macros and their dependencies",
        time,
        &setting.place,
    )
    .advised(Advice {
        rule: "build-override",
        evidence: format!(
            "They are compiled with `opt-level = {}`, and your crates run them for only {}.",
            setting.value,
            duration(running)
        ),
        edit: "Set `opt-level = 0` in `build-override`.".into(),
        caveat: Some("Macros and build scripts then run more slowly, also after each edit."),
        changes: vec![KeyChange::set(&setting.place, "0")],
        ..Advice::default()
    });
    vec![Finding { cause, explains: Vec::new() }]
}
