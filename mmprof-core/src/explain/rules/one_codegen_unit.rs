//! One codegen unit for each crate, while other cores have nothing to do.

use super::context::{Context, Finding, scaled};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::{Advice, KeyChange};
use crate::explain::spending::Piece;
use crate::text::duration;

/// One function is compiled on one core, however many codegen units there are.
const HOTSPOT_SHARE: f64 = 0.25;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let cores = context.log.cores.min(context.log.facts.jobs).unwrap_or(1).max(1);
    // The rule for fat LTO has the advice for both.
    let (Some(setting), None) = (context.one_codegen_unit(), context.fat_lto()) else {
        return Vec::new();
    };
    let counts = |piece: &Piece<'_>| {
        let is_hotspot =
            piece.candidate.is_some() && context.log.share(piece.time) >= HOTSPOT_SHARE;
        context.facts(piece.unit).option("codegen-units") == Some("1") && !is_hotspot
    };
    let codegen = context.codegen_times(counts).values().sum();
    let time = scaled(codegen, 1.0 - 1.0 / f64::from(cores))
        .min(context.unused_core_time / u64::from(cores));
    let cause = Cause::at(CauseKind::Setting, "one codegen unit for each crate", time, &setting.place).advised(Advice {
        rule: "one-codegen-unit",
        evidence: format!(
            "Codegen took {} of wall time on one core for each crate, and the build left {} of the {cores} cores' time unused.",
            duration(codegen),
            duration(context.unused_core_time)
        ),
        edit: "Set `codegen-units = 16`.".into(),
        caveat: Some("The build then uses more CPU time, and the program may be slower, so use another profile for what you ship."),
        changes: vec![KeyChange::set(&setting.place, "16")],
        ..Advice::default()
    });
    vec![Finding { cause, explains: Vec::new() }]
}
