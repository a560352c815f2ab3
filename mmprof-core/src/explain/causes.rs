//! Selects the causes that are large enough to report.

use super::breakdown::Breakdown;
use super::cause::{Cause, explain_origin};
use super::cause_kind::CauseKind;
use super::dependencies::Graph;
use super::spending::{Piece, rest};
use super::{advice, hotspots, rebuilds};
use crate::recording::{BuildLog, Fallback, Scope, Status, Unit, UnitKind};
use analyzeme::CounterInfo;
use analyzeme::unstable::Work;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// A cause must take this share of the wall time, and `MIN_TIME` nanoseconds, to be reported.
const MIN_SHARE: f64 = 0.05;
const MIN_TIME: u64 = 100_000_000;
/// Replaces `MIN_TIME` for work that even an empty crate spends some time on.
const MIN_TIME_FOR_ROUTINE_WORK: u64 = 400_000_000;

pub(super) fn of(
    log: &BuildLog,
    pieces: &[Piece<'_>],
    breakdowns: &[Option<Breakdown>],
    graph: &Graph<'_>,
) -> Vec<Cause> {
    let is_large = |cause: &Cause, least| cause.time >= least && log.share(cause.time) >= MIN_SHARE;
    let hotspots = hotspots::of(log, pieces, |cause| is_large(cause, MIN_TIME));
    let (mut candidates, mut foreign) = (Vec::new(), BTreeMap::<usize, u64>::new());
    for pieces in pieces.chunk_by(|a, b| a.unit == b.unit) {
        let (position, time) = (pieces[0].unit, pieces[0].time);
        let (unit, package) = (&log.units[position], graph.package_of[position]);
        if unit.fallback == Some(Fallback::KeysTooLarge) {
            let work = pieces.iter().filter(|piece| piece.work != Some(Work::Profiler));
            let name =
                format!("very large types in `{}`, whose names overflowed its profile", unit.name);
            candidates.push(Cause::in_unit(
                CauseKind::HugeTypes,
                name,
                work.map(|it| it.time).sum(),
                unit,
            ));
        }
        match package {
            _ if pieces[0].work.is_some() => {
                candidates.extend(of_work(
                    unit,
                    breakdowns[position].as_ref(),
                    pieces,
                    &hotspots.names,
                ));
            }
            _ if unit.status == Status::Interrupted => {
                candidates.push(unfinished(unit, breakdowns[position].as_ref(), time));
            }
            Some(package) if !unit.is_own && unit.kind == UnitKind::Compilation => {
                *foreign.entry(package).or_default() += time;
            }
            _ => candidates.push(of_whole_unit(unit, package, time, graph)),
        }
    }
    candidates.extend(of_dependencies(foreign, graph));
    if log.scope != Scope::ProfilesOnly {
        let name = "cargo's own work, before and between the units".to_owned();
        candidates.push(Cause::new(CauseKind::Cargo, name, rest(log, pieces)));
    }

    let is_significant = |cause: &Cause| {
        use CauseKind::{Cargo, Checking, Codegen, Crate, Dependency, Documentation, Linking};
        let least = match cause.kind {
            CauseKind::Unfinished | CauseKind::HugeTypes => return true,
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
    causes.extend(rebuilds::causes(log, pieces, graph));
    for cause in &mut causes {
        cause.share = log.share(cause.time);
    }
    causes.sort_by_key(|cause| (Reverse(cause.time), cause.kind));
    causes
}

/// Merges small causes by kind, since together they may be large.
fn merge_by_kind(mut small: Vec<Cause>) -> impl Iterator<Item = Cause> {
    small.sort_by_key(|cause| (cause.kind, Reverse(cause.time)));
    let join = |all: &[Cause]| {
        let name = match all[0].kind {
            CauseKind::Dependency => "compiling the smaller dependencies, all together".to_owned(),
            kind => format!("{}, a little in each of {} units", kind.activity(), all.len()),
        };
        Cause { name, time: all.iter().map(|cause| cause.time).sum(), ..all[0].clone() }
    };
    Vec::from_iter(small.chunk_by(|a, b| a.kind == b.kind).map(join)).into_iter()
}

/// Returns a cause for each kind of work, excluding the time of `hotspots`.
fn of_work(
    unit: &Unit,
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
        let start = if of_hotspots > left / 10 { "the rest of " } else { "" };
        let name = format!("{start}{} in `{}`", kind.activity(), unit.name);
        let mut cause = Cause::in_unit(kind, name, left, unit);
        let largest = breakdown.and_then(|breakdown| breakdown.largest_macro.as_ref());
        if let Some(largest) = largest.filter(|_| kind == CauseKind::Macros) {
            cause.name += &format!(", where `{}` produces the most code", largest.name);
            cause.location = largest.location.clone().map_or(cause.location, String::from);
            cause.advice = advice::RULES_MACRO.into();
        }
        cause
    };
    by_kind.into_iter().map(cause).collect()
}

fn unfinished(unit: &Unit, breakdown: Option<&Breakdown>, time: u64) -> Cause {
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
        CounterInfo::default().format(unit.duration())
    );
    let mut cause = Cause::in_unit(CauseKind::Unfinished, name, time, unit);
    if !is_compiler {
        cause.advice = advice::UNFINISHED_RUN.into();
    }
    cause
}

fn of_whole_unit(unit: &Unit, package: Option<usize>, time: u64, graph: &Graph<'_>) -> Cause {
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
    let mut cause = Cause::in_unit(kind, name, time, unit);
    if let Some(package) = package.filter(|_| !unit.is_own) {
        explain_origin(&mut cause, package, graph);
        match kind {
            CauseKind::BuildScript => cause.advice = advice::FOREIGN_SCRIPT.into(),
            CauseKind::Documentation => cause.advice = advice::FOREIGN_DOCS.into(),
            _ => {}
        }
    }
    cause
}

/// Returns the causes for dependencies. A direct dependency is grouped with the packages that only
/// it brings in, unless one package takes most of the group's time.
fn of_dependencies(mut times: BTreeMap<usize, u64>, graph: &Graph<'_>) -> Vec<Cause> {
    let packages = &graph.log.packages;
    let cause = |package: usize, others: String, time| {
        let name = graph.log.package_name(&packages[package].name, &packages[package].version);
        let name = format!("compiling `{name}`{others}");
        let mut cause = Cause::new(CauseKind::Dependency, name, time);
        explain_origin(&mut cause, package, graph);
        cause
    };

    let mut causes = Vec::new();
    for direct in &graph.direct {
        let parts: Vec<u64> =
            direct.exclusive.iter().filter_map(|it| times.get(it).copied()).collect();
        let time: u64 = parts.iter().sum();
        if time > 0 && parts.iter().all(|&part| part <= time / 2) {
            times.retain(|package, _| !direct.exclusive.contains(package));
            let others = match direct.exclusive.len() - 1 {
                1 => " and a crate that only it brings in".to_owned(),
                count => format!(" and {count} crates that only it brings in"),
            };
            causes.push(cause(direct.package, others, time));
        }
    }
    causes.extend(times.into_iter().map(|(package, time)| cause(package, String::new(), time)));
    causes
}
