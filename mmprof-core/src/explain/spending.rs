//! Divides each unit's wall cost by what it was doing, and adds that up by kind of work.

use super::breakdown::{Breakdown, Candidate, Spent};
use super::wall_costs::WallCost;
use crate::recording::{BuildLog, Milestone, Status, UnitKind};
use analyzeme::unstable::Work;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A kind of work that a build's wall time goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Part {
    /// The front end, on the workspace's crates.
    Checking,
    /// Generating and optimising the machine code of the workspace's crates.
    Codegen,
    /// Linking the workspace's crates.
    Linking,
    /// Compiling workspace crates that have no profile to break the time down.
    OwnCrates,
    /// Compiling all other crates.
    Dependencies,
    /// Running the build scripts of any package.
    BuildScripts,
    /// rustdoc, writing pages.
    Documentation,
    /// Compiling and running doctests.
    Doctests,
    /// Running tests, benchmarks and programs.
    Running,
    /// Naming rustc's queries, writing and reading LLVM's trace, and compiling a unit again.
    Profiler,
    /// The time in which no unit ran.
    Rest,
}

impl Part {
    /// Returns a description for display.
    pub fn description(self) -> &'static str {
        match self {
            Self::Checking => "checking your crates",
            Self::Codegen => "codegen for your crates",
            Self::Linking => "linking",
            Self::OwnCrates => "compiling your crates",
            Self::Dependencies => "compiling dependencies",
            Self::BuildScripts => "running build scripts",
            Self::Documentation => "writing documentation",
            Self::Doctests => "doctests",
            Self::Running => "running tests and programs",
            Self::Profiler => "profiler overhead (not in a normal build)",
            Self::Rest => "the rest, when nothing ran but cargo",
        }
    }
}

/// The wall time that went to one [`Part`].
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Spending {
    /// The kind of work.
    pub kind: Part,
    /// The wall time that it took.
    pub time: u64,
    /// The same time as a fraction of the build's wall time.
    pub share: f64,
}

/// A part of one unit's wall cost. The pieces of a unit add up to it.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub(super) unit: usize,
    /// Known for a finished compilation of the workspace that has a profile.
    pub(super) work: Option<Work>,
    pub(super) candidate: Option<&'a Candidate>,
    pub(super) time: u64,
}

pub(super) fn pieces<'a>(
    log: &BuildLog,
    costs: &[WallCost],
    breakdowns: &'a [Option<Breakdown>],
) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    for (position, ((unit, cost), breakdown)) in
        log.units.iter().zip(costs).zip(breakdowns).enumerate()
    {
        let has_breakdown =
            unit.is_own && unit.kind == UnitKind::Compilation && unit.status == Status::Succeeded;
        let Some(breakdown) = breakdown.as_ref().filter(|_| has_breakdown) else {
            let share = u128::from(unit.profiler_time) * u128::from(cost.total());
            let overhead = (share / u128::from(unit.duration().max(1))) as u64;
            for (work, time) in [(None, cost.total() - overhead), (Some(Work::Profiler), overhead)]
            {
                pieces.push(Piece { unit: position, work, candidate: None, time });
            }
            continue;
        };
        let metadata = unit.time_of(Milestone::Metadata);
        // Put the overhead after the metadata, as far as it fits beside the compiler's own work.
        let room = breakdown
            .after_metadata
            .iter()
            .map(|it| it.time)
            .fold(unit.end - metadata, u64::saturating_sub);
        let last = unit.profiler_time.min(room);
        for (spent, duration, cost, overhead) in [
            (
                &breakdown.before_metadata,
                metadata - unit.start,
                cost.before_metadata,
                unit.profiler_time - last,
            ),
            (&breakdown.after_metadata, unit.end - metadata, cost.after_metadata, last),
        ] {
            let overhead = [Spent { work: Work::Profiler, candidate: None, time: overhead }];
            // If only part of a unit's duration counts as its cost, scale all pieces equally.
            let times = spent.iter().chain(&overhead).map(|it| u128::from(it.time));
            let whole = times.sum::<u128>().max(duration.into()).max(1);
            let mut left = cost;
            let mut piece = |Spent { work, time, .. }: &Spent, candidate| {
                let time = (u128::from(*time) * u128::from(cost) / whole) as u64;
                left -= time;
                Piece { unit: position, work: Some(*work), candidate, time }
            };
            pieces.extend(spent.iter().map(|it| piece(it, it.candidate.as_deref())));
            pieces.push(piece(&overhead[0], None));
            // Starting and ending the process are outside every interval.
            pieces.push(Piece {
                unit: position,
                work: Some(Work::Checking),
                candidate: None,
                time: left,
            });
        }
    }
    pieces
}

fn part_of(log: &BuildLog, piece: &Piece<'_>) -> Part {
    let unit = &log.units[piece.unit];
    match (unit.kind, piece.work) {
        (_, Some(Work::Profiler)) => Part::Profiler,
        (UnitKind::BuildScript, _) => Part::BuildScripts,
        (UnitKind::Rustdoc, _) => Part::Documentation,
        (UnitKind::Doctests, _) => Part::Doctests,
        (UnitKind::Test | UnitKind::Run, _) => Part::Running,
        (UnitKind::Compilation, None) if unit.is_own => Part::OwnCrates,
        (UnitKind::Compilation, None) => Part::Dependencies,
        (_, Some(Work::Generics | Work::Codegen)) => Part::Codegen,
        (_, Some(Work::Linking)) => Part::Linking,
        (_, Some(_)) => Part::Checking,
    }
}

pub(super) fn rest(log: &BuildLog, pieces: &[Piece<'_>]) -> u64 {
    pieces.iter().map(|piece| piece.time).fold(log.wall_time, u64::saturating_sub)
}

pub(super) fn by_part(log: &BuildLog, pieces: &[Piece<'_>]) -> Vec<Spending> {
    let mut times = BTreeMap::<Part, u64>::new();
    for piece in pieces.iter().filter(|piece| piece.time > 0) {
        *times.entry(part_of(log, piece)).or_default() += piece.time;
    }
    let row = |(kind, time)| Spending { kind, time, share: log.share(time) };
    let mut rows: Vec<_> = times.into_iter().map(row).collect();
    rows.sort_by_key(|row| Reverse(row.time));
    rows.push(row((Part::Rest, rest(log, pieces))));
    rows
}
