//! Selects the causes that are large enough to report.

use super::breakdown::Breakdown;
use super::cause::{Cause, explain_origin};
use super::cause_kind::CauseKind;
use super::dependencies::Graph;
use super::rules::{self, Context};
use super::spending::{Piece, rest};
use super::{hotspots, rebuilds};
use crate::recording::{BuildLog, Scope, Status, Unit, UnitKind};
use crate::text::{duration, listed};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// A cause must take this share of the wall time, and `MIN_TIME` nanoseconds, to be reported.
const MIN_SHARE: f64 = 0.05;
const MIN_TIME: u64 = 100_000_000;
/// Replaces `MIN_TIME` for work that even an empty crate spends some time on.
const MIN_TIME_FOR_ROUTINE_WORK: u64 = 400_000_000;
/// A cause with advice ranks as if it took this many times as long. It is usually a part of a
/// larger cause, such as codegen, and says more than that does.
const WEIGHT_OF_ADVICE: u64 = 3;

pub(super) fn of(mut context: Context<'_>, breakdowns: &[Option<Breakdown>]) -> Vec<Cause> {
    let Context { log, graph, pieces, .. } = context;
    let mut causes = rules::find(&mut context);
    let unexplained =
        pieces.iter().zip(&context.is_explained).filter(|(_, is_explained)| !**is_explained);
    let mut measured = measured(
        log,
        &Vec::from_iter(unexplained.map(|(piece, _)| *piece)),
        breakdowns,
        graph,
        rest(log, pieces),
    );
    measured.extend(rebuilds::causes(log, pieces, graph));
    causes.extend(measured.into_iter().map(|cause| rules::advise(&context, cause)));
    for cause in &mut causes {
        cause.share = log.share(cause.time);
        let of_unit = cause.subject.unit.and_then(|unit| graph.package_of[unit]);
        cause.subject.package = cause.subject.package.or(of_unit);
    }
    // A change is the reason for all the work that follows it.
    let weight = |it: &Cause| {
        if it.remedy.is_some() || it.kind.is_of_rebuild() { WEIGHT_OF_ADVICE } else { 1 }
    };
    causes.sort_by_key(|cause| (Reverse(cause.time.saturating_mul(weight(cause))), cause.kind));
    causes
}

/// Returns the causes that need no rule. `rest` is the time in which no unit ran.
fn measured(
    log: &BuildLog,
    pieces: &[Piece<'_>],
    breakdowns: &[Option<Breakdown>],
    graph: &Graph<'_>,
    rest: u64,
) -> Vec<Cause> {
    let is_large = |cause: &Cause, least| cause.time >= least && log.share(cause.time) >= MIN_SHARE;
    let hotspots = hotspots::of(log, pieces, |cause| is_large(cause, MIN_TIME));
    let (mut candidates, mut foreign) = (Vec::new(), BTreeMap::<usize, u64>::new());
    for pieces in pieces.chunk_by(|a, b| a.unit == b.unit) {
        let (position, time) = (pieces[0].unit, pieces[0].time);
        let (unit, package) = (&log.units[position], graph.package_of[position]);
        match package {
            _ if pieces[0].work.is_some() => {
                candidates.extend(of_work(
                    log,
                    breakdowns[position].as_ref(),
                    pieces,
                    &hotspots.names,
                ));
            }
            _ if unit.status == Status::Interrupted => {
                candidates.push(unfinished(position, log, breakdowns[position].as_ref(), time));
            }
            Some(package) if !unit.is_own && unit.kind == UnitKind::Compilation => {
                *foreign.entry(package).or_default() += time;
            }
            _ => candidates.push(of_whole_unit(position, time, graph)),
        }
    }
    candidates.extend(of_dependencies(&foreign, graph));
    if log.scope != Scope::ProfilesOnly {
        let name = "cargo's own work, before and between the units".to_owned();
        candidates.push(Cause::new(CauseKind::Cargo, name, rest));
    }

    let is_significant = |cause: &Cause| {
        use CauseKind::{Cargo, Checking, Codegen, Crate, Dependency, Documentation, Linking};
        let least = match cause.kind {
            CauseKind::Unfinished => return true,
            Cargo | Checking | Codegen | Crate | Dependency | Documentation | Linking => {
                MIN_TIME_FOR_ROUTINE_WORK
            }
            _ => MIN_TIME,
        };
        is_large(cause, least)
    };
    let (mut causes, small): (Vec<_>, Vec<_>) = candidates.into_iter().partition(is_significant);
    causes.extend(merge_by_kind(small).filter(is_significant));
    causes.extend(hotspots.causes);
    causes
}

/// Merges small causes by kind, since together they may be large. Small dependencies have nothing
/// in common, so they appear only in the table of dependencies.
fn merge_by_kind(mut small: Vec<Cause>) -> impl Iterator<Item = Cause> {
    small.retain(|cause| cause.kind != CauseKind::Dependency);
    small.sort_by_key(|cause| (cause.kind, Reverse(cause.time)));
    let join = |all: &[Cause]| {
        let (largest, time) = (&all[0], all.iter().map(|cause| cause.time).sum::<u64>());
        let name = match largest.time > time / 2 {
            true => format!("{}, and a little in other units", largest.name),
            false => {
                format!("{}, a little in each of {} units", largest.kind.activity(), all.len())
            }
        };
        let mut cause = Cause { name, time, ..largest.clone() };
        cause.subject.all_units = all.iter().flat_map(Cause::units).collect();
        cause
    };
    Vec::from_iter(small.chunk_by(|a, b| a.kind == b.kind).map(join)).into_iter()
}

/// Returns a cause for each kind of work in one unit, unless `hotspots` are most of it.
fn of_work(
    log: &BuildLog,
    breakdown: Option<&Breakdown>,
    pieces: &[Piece<'_>],
    hotspots: &BTreeSet<&str>,
) -> Vec<Cause> {
    #[derive(Default)]
    struct Times {
        of_hotspots: u64,
        left: u64,
    }
    let mut by_kind = BTreeMap::<CauseKind, Times>::new();
    for Piece { work, candidate, time, .. } in pieces {
        let Some(kind) = work.and_then(CauseKind::of_work) else { continue };
        let times = by_kind.entry(kind).or_default();
        if candidate.is_some_and(|it| hotspots.contains(it.owner.name.as_str())) {
            times.of_hotspots += time;
        } else {
            times.left += time;
        }
    }
    let cause = |(kind, Times { of_hotspots, left }): (CauseKind, Times)| {
        let position = pieces[0].unit;
        let name = format!("{} in `{}`", kind.activity(), log.units[position].name);
        let mut cause = Cause::in_unit(kind, name, of_hotspots + left, position, log);
        let largest = breakdown.and_then(|breakdown| breakdown.largest_macro.as_ref());
        if let Some(largest) = largest.filter(|_| kind == CauseKind::Macros) {
            cause.name += &format!(", where `{}` produces the most code", largest.name);
            cause.location = largest.location.clone().map_or(cause.location, String::from);
            cause.subject.item = Some(largest.name.clone());
        }
        cause
    };
    by_kind.into_iter().filter(|(_, it)| it.left > it.of_hotspots).map(cause).collect()
}

fn unfinished(position: usize, log: &BuildLog, breakdown: Option<&Breakdown>, time: u64) -> Cause {
    let unit = &log.units[position];
    let is_compiler = matches!(unit.kind, UnitKind::Compilation | UnitKind::Rustdoc);
    let stage = match breakdown.and_then(|breakdown| breakdown.stuck_in.as_ref()) {
        Some(label) => format!(", in `{label}`"),
        None if unit.metadata_ready.is_some() => ", past its checks".to_owned(),
        None => String::new(),
    };
    let name = format!(
        "`{}` was still {} after {}{stage}",
        unit.name,
        if is_compiler { "compiling" } else { "running" },
        duration(unit.duration())
    );
    Cause::in_unit(CauseKind::Unfinished, name, time, position, log)
}

fn of_whole_unit(position: usize, time: u64, graph: &Graph<'_>) -> Cause {
    let (unit, package) = (&graph.log.units[position], graph.package_of[position]);
    let (Unit { name, target, .. }, package_name) =
        (unit, graph.log.package_name(&unit.package, &unit.version));
    let (kind, name) = match unit.kind {
        UnitKind::Compilation if unit.is_own => (CauseKind::Crate, format!("compiling `{name}`")),
        UnitKind::Compilation => (CauseKind::Dependency, format!("compiling `{name}`")),
        UnitKind::BuildScript => {
            (CauseKind::BuildScript, format!("running the build script of `{package_name}`"))
        }
        UnitKind::Rustdoc => (CauseKind::Documentation, format!("documenting `{target}`")),
        UnitKind::Doctests => (CauseKind::Doctests, format!("the doctests of `{target}`")),
        UnitKind::Test => (CauseKind::Tests, format!("running the tests in `{target}`")),
        UnitKind::Run => (CauseKind::Program, format!("running `{target}`")),
    };
    let mut cause = Cause::in_unit(kind, name, time, position, graph.log);
    if let Some(package) = package.filter(|_| !unit.is_own) {
        explain_origin(&mut cause, package, graph);
    }
    cause
}

/// Returns the causes for dependencies. The packages that the same direct dependencies bring in are
/// one cause, unless one of them takes most of their time.
fn of_dependencies(times: &BTreeMap<usize, u64>, graph: &Graph<'_>) -> Vec<Cause> {
    let name_of = |package| graph.log.name_of(package);
    let units_of = |package: usize| graph.log.packages[package].units.iter().copied();
    let cause = |package: usize, group: &[usize], name: String, time| {
        let mut cause = Cause::new(CauseKind::Dependency, format!("compiling {name}"), time);
        cause.subject.unit = units_of(package).max_by_key(|&unit| graph.log.units[unit].duration());
        cause.subject.all_units = group.iter().flat_map(|&it| units_of(it)).collect();
        explain_origin(&mut cause, package, graph);
        cause
    };

    let mut causes = Vec::new();
    for (ways, group) in graph.groups() {
        let mut parts = Vec::from_iter(group.iter().filter_map(|it| Some((*times.get(it)?, *it))));
        parts.sort_by_key(|&part| Reverse(part));
        let time: u64 = parts.iter().map(|(time, _)| time).sum();
        match (&ways[..], &parts[..]) {
            (_, [(largest, _), ..]) if *largest > time / 2 => {
                causes.extend(
                    parts.iter().map(|&(time, it)| cause(it, &[it], listed([name_of(it)]), time)),
                );
            }
            (_, []) => {}
            (&[direct], _) => {
                let others = match group.len() - 1 {
                    1 => "a crate".to_owned(),
                    count => format!("{count} crates"),
                };
                causes.push(cause(
                    direct,
                    &group,
                    format!("`{}` and {others} that only it brings in", name_of(direct)),
                    time,
                ));
            }
            (_, [(_, largest), ..]) => causes.push(cause(
                *largest,
                &group,
                listed(parts.iter().map(|&(_, it)| name_of(it))),
                time,
            )),
        }
    }
    causes
}
