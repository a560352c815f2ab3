//! Accounts for the wall time of a build.

use super::cause::Cause;
use super::causes;
use super::compilations::Compilations;
use super::critical_path::{PathStep, Tails};
use super::delay::{self, Delay};
use super::dependencies::Dependency;
use super::rules::Context;
use super::spending::Spending;
use super::{dependencies, spending, wall_costs};
use crate::error::BuildError;
use crate::recording::{Build, BuildLog, Cost, Scope, Status, Unit};
use serde::Serialize;
use std::time::SystemTime;

/// Where the wall time of a build went, and what to do about it. Times are nanoseconds, and
/// shares are fractions of the wall time.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The cargo command, or an empty string if the build has no log.
    pub command: String,
    /// What was built.
    pub scope: Scope,
    /// How the build ended.
    pub status: Status,
    /// How long the build took.
    pub wall_time: u64,
    /// The wall time by kind of work, largest first, with the rest last. These sum to `wall_time`.
    pub spending: Vec<Spending>,
    /// The significant causes, by descending wall time. One with advice, or a change that led to a
    /// rebuild, counts three times. There may be none.
    pub causes: Vec<Cause>,
    /// The chain of units that would bound the build with any number of cores, first to last.
    pub critical_path: Vec<PathStep>,
    /// How long that chain takes.
    pub critical_path_time: u64,
    /// The cores that the build could use.
    pub cores: Option<u32>,
    /// The time in which a core had no work, summed over the cores.
    pub idle_core_time: Option<u64>,
    /// The time in which a core was busy with something other than the units, summed over the
    /// cores. It is known only on Linux.
    pub other_core_time: Option<u64>,
    /// The workspace's direct dependencies, by descending time.
    pub dependencies: Vec<Dependency>,
    /// Everything that ran, in order of start.
    pub units: Vec<Unit>,
    /// Why some profiles could not be used. Their units count as if they had none.
    #[serde(skip)]
    pub skipped: Vec<BuildError>,
    /// When the build started.
    #[doc(hidden)]
    #[serde(skip)]
    pub start_time: SystemTime,
}

impl Report {
    /// Returns what each of the [units](Self::units) waited for.
    #[doc(hidden)]
    pub fn delays(&self) -> impl Iterator<Item = Delay> {
        delay::of(&self.units)
    }

    /// Returns the index of the [dependency](Self::dependencies) that `cause` is about, or else of the
    /// costliest one that brings its package in.
    #[doc(hidden)]
    pub fn dependency_of(&self, cause: &Cause) -> Option<usize> {
        let (package, rows) =
            (cause.subject.package?, || self.dependencies.iter().map(|it| &it.direct));
        rows()
            .position(|it| it.package == package)
            .or_else(|| rows().position(|it| it.reaches.contains(&package)))
    }
}

impl Build {
    /// Accounts for the build's wall time. Without a [log](Self::log), it knows only of the
    /// profiled compilers.
    ///
    /// ```no_run
    /// let report = mmprof_core::Build::open("target/mmprof/profiles")?.report()?;
    /// for cause in &report.causes {
    ///     println!("{:.0}% {}: {}", cause.share * 100.0, cause.name, cause.advice);
    /// }
    /// # Ok::<(), mmprof_core::BuildError>(())
    /// ```
    pub fn report(&self) -> Result<Report, BuildError> {
        self.explain(false)
    }

    /// Makes the report. An exhaustive one has every edit to a manifest, however little it gains.
    pub(crate) fn explain(&self, is_exhaustive: bool) -> Result<Report, BuildError> {
        let Compilations { log, breakdowns, skipped } = Compilations::read(self)?;
        let tails = Tails::of(&log.units);
        let costs = wall_costs::of(&log, &tails);
        let pieces = spending::pieces(&log, &costs, &breakdowns);
        let graph = dependencies::Graph::of(&log);
        let critical_path = tails.critical_path(&log.units);
        let unused = unused_core_time(&log);
        let idle_core_time = unused.map(|it| it.min(log.facts.machine_idle_time.unwrap_or(it)));
        let context = Context {
            log: &log,
            graph: &graph,
            costs: &costs,
            pieces: &pieces,
            is_explained: vec![false; pieces.len()],
            unused_core_time: unused.unwrap_or(0),
            is_exhaustive,
        };
        Ok(Report {
            spending: spending::by_part(&log, &pieces),
            causes: causes::of(context, &breakdowns),
            critical_path_time: critical_path.iter().map(|it| it.time).fold(0, u64::saturating_add),
            critical_path,
            idle_core_time,
            other_core_time: unused
                .zip(log.facts.machine_idle_time)
                .map(|(unused, idle)| unused.saturating_sub(idle)),
            dependencies: graph.direct_dependencies(&costs),
            command: log.command.clone(),
            start_time: log.start_time,
            scope: log.scope,
            status: log.status,
            wall_time: log.wall_time,
            cores: log.cores,
            units: log.units,
            skipped,
        })
    }
}

/// Returns the core time that no unit used. A unit of unknown CPU time is assumed to keep one core busy.
fn unused_core_time(log: &BuildLog) -> Option<u64> {
    let available = log.wall_time.saturating_mul(log.cores?.into());
    let busy = log.units.iter().map(|unit| match unit.costs.get(Cost::CpuTime) {
        // The costs are those of the last attempt.
        Some(time) if unit.fallback.is_some() => time.saturating_add(unit.profiler_time),
        time => time.unwrap_or(unit.duration()),
    });
    Some(busy.fold(available, u64::saturating_sub))
}
