//! The parts of a build that have no profile, which a comparison must cover too.

use crate::recording::{
    BuildLog, Cost, Input, Package, Scope, Status, Unit, UnitKind, earlier_run_of,
};
use serde::{Deserialize, Serialize};

/// The part of one [`BuildLog`] that a comparison needs. A saved summary keeps it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Coverage {
    /// The [group](Input::in_group) of the log's profiles.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) group: Option<String>,
    #[serde(skip)]
    pub(super) earlier_run: Option<u32>,
    pub(crate) command: String,
    pub(crate) selection: Option<String>,
    pub(crate) scope: Scope,
    pub(crate) status: Status,
    pub(crate) is_incremental: bool,
    pub(crate) profiles_dependencies: bool,
    /// The summed time of the profiled units.
    pub(crate) profiled_time: u64,
    /// The units that ran without a profiler, other than those of `dependencies`.
    pub(crate) units: Vec<UnprofiledUnit>,
    /// The packages that were only timed, whether they were built this time or were up to date.
    pub(crate) dependencies: Vec<TimedPackage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UnprofiledUnit {
    pub(crate) name: String,
    pub(crate) kind: UnitKind,
    #[serde(flatten)]
    pub(crate) amounts: Amounts,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TimedPackage {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) features: Vec<String>,
    pub(crate) fingerprint: Option<String>,
    pub(crate) is_local: bool,
    #[serde(flatten)]
    pub(crate) amounts: Amounts,
}

/// What some units cost together.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Amounts {
    pub(crate) time: u64,
    pub(crate) cpu_time: u64,
    pub(crate) peak_memory_bytes: u64,
}

impl Amounts {
    /// A unit of unknown CPU time is assumed to keep one core busy.
    fn of(unit: &Unit) -> Self {
        let time = unit.plain_duration();
        Self {
            time,
            cpu_time: unit.costs.get(Cost::CpuTime).unwrap_or(time),
            peak_memory_bytes: unit.costs.get(Cost::PeakMemory).unwrap_or(0),
        }
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            time: self.time.saturating_add(other.time),
            cpu_time: self.cpu_time.saturating_add(other.cpu_time),
            peak_memory_bytes: self.peak_memory_bytes.max(other.peak_memory_bytes),
        }
    }
}

impl Coverage {
    /// Extracts the coverage from `log`, which was read from `input`.
    pub(super) fn of(log: BuildLog, input: &Input) -> Self {
        let log = log.sanitized();
        // Logs of 12.2.0 do not say.
        let profiles_dependencies = log.profiles_dependencies
            || log.units.iter().any(|it| !it.is_own && it.profile.is_some());
        // A rebuild counts every unit that was out of date, including those of dependencies.
        let takes_all = profiles_dependencies || log.scope != Scope::Full;
        let is_profiled = |unit: &&Unit| {
            matches!(unit.kind, UnitKind::Compilation | UnitKind::Rustdoc)
                && (unit.is_own || profiles_dependencies)
        };
        let units =
            log.units.iter().filter(|unit| !is_profiled(unit) && (unit.is_own || takes_all));
        let timed = |package: &Package| {
            let earlier = Amounts {
                time: package.earlier_time,
                cpu_time: package.earlier_cpu_time.unwrap_or(package.earlier_time),
                peak_memory_bytes: package.earlier_peak_memory_bytes.unwrap_or(0),
            };
            TimedPackage {
                name: package.name.clone(),
                version: package.version.clone(),
                features: package.features.clone(),
                is_local: package.is_local,
                fingerprint: package.fingerprint.clone(),
                amounts: package
                    .units
                    .iter()
                    .map(|&it| Amounts::of(&log.units[it]))
                    .fold(earlier, Amounts::and),
            }
        };
        Self {
            group: input.group().map(String::from),
            earlier_run: earlier_run_of(input.path()),
            command: log.command.clone(),
            selection: log.selection.clone(),
            scope: log.scope,
            status: log.status,
            is_incremental: log.is_incremental,
            profiles_dependencies,
            profiled_time: log.units.iter().filter(is_profiled).map(Unit::plain_duration).sum(),
            units: Vec::from_iter(units.map(|unit| UnprofiledUnit {
                name: unit.name.clone(),
                kind: unit.kind,
                amounts: Amounts::of(unit),
            })),
            dependencies: log
                .packages
                .iter()
                .filter(|it| it.manifest.is_none() && !takes_all)
                .map(timed)
                .collect(),
        }
    }

    /// Returns true if [`dependencies`](Self::dependencies) has all of them.
    pub(crate) fn times_dependencies(&self) -> bool {
        self.scope == Scope::Full && !self.profiles_dependencies
    }

    /// Returns `name` as [`Input::crate_name`] would give it for a profile of this build.
    pub(crate) fn qualify(&self, name: &str) -> String {
        self.group.as_ref().map_or_else(|| name.to_owned(), |group| format!("{group}/{name}"))
    }
}
