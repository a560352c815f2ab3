//! Computes what each change cost, including the units that it caused to run.

use super::cause::{Cause, explain_origin};
use super::cause_kind::CauseKind;
use super::dependencies::Graph;
use super::spending::Piece;
use crate::recording::{BuildLog, Trigger};
use crate::text::plural;
use analyzeme::unstable::Work;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
struct Consequences {
    first_unit: usize,
    units: usize,
    time: u64,
}

/// Returns a cause for each change. A unit with several causes is split equally among them.
pub(super) fn causes(log: &BuildLog, pieces: &[Piece<'_>], graph: &Graph<'_>) -> Vec<Cause> {
    let mut costs = vec![0; log.units.len()];
    for piece in pieces.iter().filter(|piece| piece.work != Some(Work::Profiler)) {
        costs[piece.unit] += piece.time;
    }
    let mut by_reason = BTreeMap::<&str, Consequences>::new();
    let mut roots_of = Vec::<BTreeSet<&str>>::new();
    for (position, unit) in log.units.iter().enumerate() {
        let roots = match (unit.trigger, &unit.reason) {
            (Some(Trigger::Dependency), _) => {
                unit.waited_for.iter().flat_map(|wait| &roots_of[wait.unit]).copied().collect()
            }
            (Some(_), Some(reason)) => BTreeSet::from([reason.as_str()]),
            _ => BTreeSet::new(),
        };
        for &root in &roots {
            let first = || Consequences { first_unit: position, ..Consequences::default() };
            let consequences = by_reason.entry(root).or_insert_with(first);
            consequences.units += 1;
            consequences.time += costs[position] / roots.len() as u64;
        }
        roots_of.push(roots);
    }

    let cause = |(reason, Consequences { first_unit, units, time }): (&str, Consequences)| {
        let unit = &log.units[first_unit];
        let count = plural(units, "unit");
        let mut cause = Cause::in_unit(
            CauseKind::Rebuild,
            format!("{reason}, so {count} ran"),
            time,
            first_unit,
            log,
        );
        match unit.trigger {
            Some(trigger @ (Trigger::MissingFile | Trigger::RewrittenFile)) => {
                let script = format!(
                    "the build script of `{}`",
                    graph.log.package_name(&unit.package, &unit.version)
                );
                cause.kind = CauseKind::AlwaysDirty;
                cause.name = format!("{reason}, so every build runs {script}");
                if trigger == Trigger::RewrittenFile {
                    cause.name += ", which writes it again";
                }
                if let Some(package) = graph.package_of[first_unit].filter(|_| !unit.is_own) {
                    explain_origin(&mut cause, package, graph);
                }
            }
            Some(Trigger::Flags) => cause.location = "RUSTFLAGS".to_owned(),
            _ => cause.location = unit.changed_file.clone().unwrap_or(cause.location),
        }
        cause
    };
    by_reason.into_iter().map(cause).collect()
}
