//! What a cargo command ran, as `mmprof record` saw it. `docs/formats.md` specifies the file.

use super::costs::{InLog, ProcessCosts};
use super::facts::Facts;
use super::fallback::Fallback;
use super::input::Input;
use crate::error::BuildError;
use crate::redact;
use serde::{Deserialize, Serialize};
use std::time::SystemTime;

const VERSION: u64 = 1;

/// Every unit of one cargo command. Times are nanoseconds from the command's start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BuildLog {
    version: u64,
    /// The command, such as `cargo build --release`.
    pub command: String,
    /// When it started. In JSON it is nanoseconds since the Unix epoch.
    #[serde(with = "analyzeme::unstable::epoch_nanos")]
    pub start_time: SystemTime,
    /// How long it ran.
    pub wall_time: u64,
    /// How it ended.
    pub status: Status,
    /// The cores that it could use, if that is known.
    pub cores: Option<u32>,
    /// What it was asked to build.
    pub scope: Scope,
    /// The other inputs that decide which units run: the manifest that cargo started from, and a
    /// digest of the test filters and the program's arguments.
    pub selection: Option<String>,
    /// Whether `--incremental` let rustc use its cache.
    #[serde(default)]
    pub is_incremental: bool,
    /// Whether the dependencies were profiled too.
    #[serde(default)]
    pub profiles_dependencies: bool,
    /// The units that ran, in order of start.
    pub units: Vec<Unit>,
    /// The units' packages, and all their dependencies.
    pub packages: Vec<Package>,
    #[serde(default)]
    pub(crate) facts: Facts,
}

impl BuildLog {
    /// The name of the log's file in a recording's directory.
    pub const FILE_NAME: &str = "mmprof-build.json";

    /// Creates the log of a command that has run nothing yet.
    pub fn new(command: impl Into<String>, start_time: SystemTime) -> Self {
        Self {
            version: VERSION,
            command: command.into(),
            start_time,
            wall_time: 0,
            status: Status::Succeeded,
            cores: None,
            scope: Scope::Full,
            selection: None,
            is_incremental: false,
            profiles_dependencies: false,
            units: Vec::new(),
            packages: Vec::new(),
            facts: Facts::default(),
        }
    }

    /// Reads a log from JSON.
    pub fn read(input: &Input) -> Result<Self, BuildError> {
        let origin = input.origin();
        let newer = |version| BuildError::NewerLog { origin: origin.clone(), version };
        let invalid = |cause| BuildError::NotALog { origin: origin.clone(), cause };
        let log = input.parse_versioned(VERSION, newer, invalid)?;
        let mut log: Self = log.ok_or_else(|| invalid("it is not a JSON object".into()))?;
        log.redact();
        Ok(log)
    }

    /// Removes what may not be shared.
    pub(crate) fn redact(&mut self) {
        self.command = redact::cargo_command(self.command.split(' '));
        let of_units = self
            .units
            .iter_mut()
            .flat_map(|unit| [&mut unit.source, &mut unit.reason, &mut unit.changed_file]);
        let manifests = self.packages.iter_mut().map(|package| &mut package.manifest);
        of_units.chain(manifests).flatten().for_each(redact::paths_in);
    }

    /// Returns true if a unit that was to be profiled has succeeded without a profile.
    #[doc(hidden)]
    pub fn lacks_profiles(&self) -> bool {
        self.units.iter().any(|unit| unit.fallback.is_some_and(Fallback::leaves_no_profile))
    }

    /// Returns the package's name, followed by its version if the build has several.
    pub(crate) fn package_name(&self, name: &str, version: &str) -> String {
        match has_other_version(&self.packages, name, version) {
            true => format!("{name} {version}"),
            false => name.to_owned(),
        }
    }

    /// Like [`package_name`](Self::package_name), for the package at this index.
    pub(crate) fn name_of(&self, package: usize) -> String {
        self.package_name(&self.packages[package].name, &self.packages[package].version)
    }

    /// Returns `time` as a fraction of the wall time.
    pub(crate) fn share(&self, time: u64) -> f64 {
        time as f64 / self.wall_time.max(1) as f64
    }

    /// Makes any log safe to compute with: times are ordered, and units wait only for earlier ones.
    pub(crate) fn sanitized(mut self) -> Self {
        // Sums over all units then cannot overflow.
        self.wall_time = self.wall_time.min(measureme::MAX_INTERVAL_VALUE);
        for (position, unit) in self.units.iter_mut().enumerate() {
            unit.start = unit.start.min(self.wall_time);
            unit.end = unit.end.clamp(unit.start, self.wall_time);
            unit.metadata_ready = unit.metadata_ready.map(|time| time.clamp(unit.start, unit.end));
            unit.profiler_time = unit.profiler_time.min(unit.end - unit.start);
            unit.waited_for.retain(|wait| wait.unit < position);
            if unit.reason.as_ref().is_some_and(|it| it.contains("precalculated")) {
                unit.reason = Some("a file of the package has changed".to_owned());
            }
            // Logs of 12.2.0 have the file only inside the reason.
            let in_reason = || Some(file_in_reason(unit.reason.as_deref()?)?.to_owned());
            unit.changed_file = unit.changed_file.take().or_else(in_reason);
        }
        let package_count = self.packages.len();
        for package in &mut self.packages {
            package.dependencies.retain(|&other| other < package_count);
            package.units.retain(|&unit| unit < self.units.len());
        }
        let Facts { units, declarations, spare_features, .. } = &mut self.facts;
        units.resize_with(self.units.len(), Default::default);
        declarations.retain(|it| it.member.max(it.package) < package_count);
        spare_features.retain(|it| {
            it.savings.iter().map(|it| it.package).fold(it.package, usize::max) < package_count
        });
        self
    }
}

/// Returns the file that cargo's reason for a rebuild is about.
pub(crate) fn file_in_reason(reason: &str) -> Option<&str> {
    Some(reason.strip_prefix("the file `")?.split_once("` ")?.0)
}

pub(crate) fn has_other_version(packages: &[Package], name: &str, version: &str) -> bool {
    packages.iter().any(|package| package.name == name && package.version != version)
}

/// What a recording had cargo build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Scope {
    /// Only what had changed, but with no earlier build to start from.
    FirstRebuild,
    /// Only what had changed since the last such build.
    Rebuild,
    /// There was no log. The units are the profiled compilers, and what they waited for is unknown.
    ProfilesOnly,
    /// All of the workspace's crates.
    #[serde(other)]
    Full,
}

/// How a command or a unit ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// The process exited with 0.
    Succeeded,
    /// The process was still running when the build was stopped.
    #[default]
    Interrupted,
    /// The process exited with another code, or was killed by a [signal](Unit::signal).
    #[serde(other)]
    Failed,
}

/// The kinds of [`Unit`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum UnitKind {
    /// rustc, also when it compiles a build script.
    #[default]
    Compilation,
    /// The run of a build script.
    BuildScript,
    /// rustdoc, writing pages.
    Rustdoc,
    /// rustdoc, compiling and running a crate's examples.
    Doctests,
    /// The run of a test or benchmark program.
    Test,
    /// The run of any other program, as by `cargo run`.
    #[serde(other)]
    Run,
}

/// One process that cargo ran, with its children.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Unit {
    /// The display name, such as `app (bin)`. It includes the version if the build has several
    /// versions of the package.
    pub name: String,
    /// The kind of process.
    pub kind: UnitKind,
    /// The name of its package.
    pub package: String,
    /// The version of its package.
    pub version: String,
    /// The crate name of the cargo target that the unit belongs to.
    pub target: String,
    /// The features that were enabled.
    pub features: Vec<String>,
    /// Whether the package is a member of the workspace.
    pub is_own: bool,
    /// For a member, the target's root source file, relative to the workspace's root.
    pub source: Option<String>,
    /// When it started.
    pub start: u64,
    /// When it ended, or was stopped.
    pub end: u64,
    /// When the compiler had written what other libraries need in order to start.
    pub metadata_ready: Option<u64>,
    /// The unit's CPU time and peak memory.
    #[serde(flatten, serialize_with = "InLog::write", deserialize_with = "InLog::read")]
    pub costs: ProcessCosts,
    /// The part of its duration that a normal build does not have: `mmprof`'s own work, and any
    /// second compilation.
    pub profiler_time: u64,
    /// The earlier units without which it could not start.
    pub waited_for: Vec<Wait>,
    /// How it ended.
    pub status: Status,
    /// The signal that killed it, such as `SIGKILL`.
    pub signal: Option<String>,
    /// The path of the self-profile, relative to the recording's directory and with `/` separators.
    pub profile: Option<String>,
    /// Why it was not simply compiled once under the profiler.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Fallback>,
    /// In a rebuild, why it ran.
    pub reason: Option<String>,
    /// The category of that reason.
    pub trigger: Option<Trigger>,
    /// The file that the reason names, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_file: Option<String>,
    /// In a rebuild, how much it took from rustc's incremental cache.
    pub reuse: Option<Reuse>,
}

impl Unit {
    /// Returns the time from the unit's start to its end.
    pub fn duration(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }

    /// Returns the duration without [the profiler's part](Self::profiler_time).
    pub(crate) fn plain_duration(&self) -> u64 {
        self.duration().saturating_sub(self.profiler_time)
    }

    /// Returns a sentence about its [fallback](Self::fallback), if it has one.
    pub fn fallback_message(&self) -> Option<String> {
        Some(format!("`{}` {}", self.name, self.fallback?.description()))
    }

    /// Returns the time at which the unit reached `milestone`.
    pub(crate) fn time_of(&self, milestone: Milestone) -> u64 {
        self.metadata_ready.filter(|_| milestone == Milestone::Metadata).unwrap_or(self.end)
    }
}

/// One unit's wait for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Wait {
    /// The other unit's index in [`BuildLog::units`].
    pub unit: usize,
    /// The milestone that the other unit had to reach.
    pub until: Milestone,
}

/// A point in a unit's run that others can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Milestone {
    /// [Its metadata is ready](Unit::metadata_ready).
    Metadata,
    /// The unit has ended.
    End,
}

/// Why a unit ran in a rebuild.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Trigger {
    /// A file has changed.
    File,
    /// A file has a new timestamp, and the same contents.
    Timestamp,
    /// A file has changed in the package of a build script that names no file to watch.
    UnwatchedFile,
    /// The package's features have changed.
    Features,
    /// `RUSTFLAGS`, or the same in cargo's configuration, have changed.
    Flags,
    /// An environment variable has changed.
    Variable,
    /// A build script watches a file that does not exist, so it runs in every build.
    MissingFile,
    /// A build script writes a file that it watches, so it runs in every build.
    RewrittenFile,
    /// The unit failed or was stopped the last time.
    Retry,
    /// A unit that it waited for ran.
    Dependency,
    /// Anything else, such as another toolchain or a target that was never built.
    #[serde(other)]
    Other,
}

/// How much of a compilation was taken from the incremental cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reuse {
    /// The number of queries that rustc ran.
    pub queries: u64,
    /// The number of queries that rustc ran when the cache was empty.
    pub queries_from_scratch: u64,
    /// The number of codegen units.
    pub codegen_units: u64,
    /// The number of codegen units that were copied from the cache.
    pub codegen_units_reused: u64,
}

/// One version of a package, as this build used it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Package {
    /// The package's name.
    pub name: String,
    /// The package's version.
    pub version: String,
    /// For a member of the workspace, its `Cargo.toml`, relative to the root. Others have none.
    pub manifest: Option<String>,
    /// The features that were enabled in any of its units.
    pub features: Vec<String>,
    /// The indices in [`BuildLog::packages`] of its direct dependencies.
    pub dependencies: Vec<usize>,
    /// The indices in [`BuildLog::units`] of its units that ran.
    pub units: Vec<usize>,
    /// The total duration of its up-to-date units when they last ran.
    pub earlier_time: u64,
    /// The CPU time of those units, if it is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_cpu_time: Option<u64>,
    /// The highest peak of their memory, if it is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_peak_memory_bytes: Option<u64>,
    /// Whether it is a path or git dependency, whose sources can change without a new version.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_local: bool,
    /// For a dependency, a hash of the sources and the profile settings of its compilations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}
