//! Full debug information, where line tables would do for backtraces.

use super::context::{Context, Finding, scaled};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::{Advice, KeyChange};
use crate::explain::spending::Piece;
use analyzeme::unstable::Work;

/// rustc does not time debug information apart. These are the largest parts of codegen and linking
/// that it has been measured to take, without and with optimisation.
const SHARE: f64 = 0.45;
const SHARE_IF_OPTIMIZED: f64 = 0.3;
/// Code that is slow to compile and small has little debug information.
const MAX_NANOS_PER_BYTE: u64 = 150;
/// A function that takes this share of the build also has little debug information for its time.
const HOTSPOT_SHARE: f64 = 0.05;
/// The usual gain is half of the estimate, so a smaller one is lost in the noise.
const MIN_SHARE: f64 = 0.08;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let log = context.log;
    let Some(profile) = log.facts.profile.as_ref().filter(|it| !it.is_overridden) else {
        return Vec::new();
    };
    let counts = |piece: &Piece<'_>| {
        let is_hotspot = piece.candidate.is_some() && log.share(piece.time) >= HOTSPOT_SHARE;
        let follows_profile = log.units[piece.unit].is_own || !profile.overrides_debug;
        context.facts(piece.unit).option("debuginfo") == Some("2") && follows_profile && !is_hotspot
    };
    let (times, mut time, mut bytes) = (context.codegen_times(counts), 0, 0);
    for (&unit, &codegen) in &times {
        let facts = context.facts(unit);
        let linking = context.select(|it| it.unit == unit && it.work == Some(Work::Linking)).time;
        let share = if facts.option("opt-level").is_some_and(|it| it != "0") {
            SHARE_IF_OPTIMIZED
        } else {
            SHARE
        };
        let wall_share =
            context.costs[unit].total() as f64 / log.units[unit].duration().max(1) as f64;
        time += scaled(codegen + linking, share)
            .min(scaled(facts.object_bytes.saturating_mul(MAX_NANOS_PER_BYTE), wall_share));
        bytes = facts.object_bytes.saturating_add(bytes);
    }
    if time == 0 || (log.share(time) < MIN_SHARE && !context.is_exhaustive) {
        return Vec::new();
    }
    let place =
        profile.get("debug").map_or_else(|| profile.table.join("debug"), |it| it.place.clone());
    let cause =
        Cause::at(CauseKind::Setting, "full debug information", time, &place).advised(Advice {
            rule: "debug-info",
            evidence: format!(
                "The build writes {} MB of code with `debuginfo=2`. The time is an estimate.",
                bytes.div_ceil(1_000_000)
            ),
            edit: format!(
                "Set `debug = \"line-tables-only\"` in `[{}]`.",
                place.key[..place.key.len().saturating_sub(1)].join(".")
            ),
            caveat: Some("A debugger then shows no variables. Backtraces keep their lines."),
            changes: vec![KeyChange::set(&place, "\"line-tables-only\"")],
            ..Advice::default()
        });
    vec![Finding { cause, explains: Vec::new() }]
}
