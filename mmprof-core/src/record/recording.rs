//! Runs cargo once for each run, and assembles the recording.

use super::cache::Cache;
use super::destination::{Destination, units};
use super::error::{RecordError, Result};
use super::listener::{Dirty, Listener, Verbosity};
use super::lock::Lock;
use super::plan::{Plan, TARGET_VARIABLE};
use super::settings::cores;
use super::shim::is_compiler_cache;
use super::stopwatch::Stopwatch;
use super::workspace::Workspace;
use super::{assemble, packing};
use crate::notice::{Notice, Notify};
use crate::os::{Exit, interrupt, load, wait_for, write_json};
use crate::profilers::Profiler;
use crate::profilers::counters::divide_trace;
use crate::recording::{BuildLog, Scope, Status};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

pub struct Recorded {
    pub exit: ExitStatus,
    pub log: BuildLog,
    pub has_profiles: bool,
    /// The recording's directory, or `None` if nothing ran. An incomplete recording does not
    /// replace an earlier one, and is kept in a separate directory.
    pub directory: Option<PathBuf>,
}

/// What is built.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// The workspace's crates, from scratch.
    Full,
    /// Like `Full`, but with rustc's incremental cache.
    Incremental,
    /// Whatever cargo finds out of date, with the user's cargo profile.
    Changed,
}

pub struct Recording<'a> {
    pub directory: &'a Path,
    /// The profiler. Without one, the build only fills the cache.
    pub profiler: Option<&'a Profiler>,
    /// The compiler to use instead of the default.
    pub rustc: Option<&'a Path>,
    /// The name of the build cache, in our directory.
    pub cache: &'a str,
    pub with_deps: bool,
    /// Whether to store the profiles as `.mmz`.
    pub packs: bool,
    pub extent: Extent,
    /// How many times to build.
    pub runs: u32,
    pub notify: Notify<'a>,
}

impl Recording<'_> {
    pub fn run(&self, workspace: &Workspace) -> Result<Recorded> {
        workspace.create_own_directory()?;
        let _lock = Lock::wait(
            &workspace.own_directory.join("lock"),
            &workspace.own_directory,
            self.notify,
        )?;
        let destination = Destination::open(self.directory, self.notify)?;
        let mut cache = Cache::open(workspace.own_directory.join(self.cache))?;
        if workspace.settings.wrapper.as_deref().is_some_and(is_compiler_cache)
            && self.profiler.is_some()
        {
            (self.notify)(Notice::BypassesCompilerCache);
        }
        if workspace.settings.has_unknown_runner {
            (self.notify)(Notice::RunnerLeftInPlace);
        }

        interrupt::defer_interrupts();
        let mut built = self.build_runs(workspace, &destination, &mut cache)?;
        let (log, has_profiles) = (&built.log, built.has_profiles);
        // A mistyped command or Ctrl-C must not destroy the last recording. A failed compilation
        // does replace it, or a comparison would pass on stale data.
        let is_whole = match log.status {
            Status::Succeeded => {
                has_profiles || log.lacks_profiles() || self.extent == Extent::Changed
            }
            Status::Failed => has_profiles,
            _ => false,
        };
        built.directory = if !is_whole && log.units.is_empty() {
            None
        } else if is_whole || !destination.has_recording() {
            Some(destination.replace_recording()?)
        } else {
            Some(destination.set_aside(&workspace.own_directory.join("unfinished")))
        };
        interrupt::allow_interrupts();
        Ok(built)
    }

    /// Builds all runs. Returns the last one, or the first that fails.
    fn build_runs(
        &self,
        workspace: &Workspace,
        destination: &Destination,
        cache: &mut Cache,
    ) -> Result<Recorded> {
        let (mut run, mut is_first) = (1, true);
        loop {
            if self.runs > 1 {
                (self.notify)(Notice::Run { number: run, total: self.runs });
            }
            let built = self.build(workspace, &destination.staging, cache)?;
            if run == self.runs || built.log.status != Status::Succeeded || !built.has_profiles {
                return Ok(built);
            }
            if is_first && !self.with_deps && built.log.units.iter().any(|unit| !unit.is_own) {
                (self.notify)(Notice::RunDiscarded);
                destination.discard_run()?;
            } else {
                destination.keep_run(run)?;
                run += 1;
            }
            is_first = false;
        }
    }

    fn build(
        &self,
        workspace: &Workspace,
        directory: &Path,
        cache: &mut Cache,
    ) -> Result<Recorded> {
        cache.forget_foreign_units();
        let scratch = cache.new_scratch()?;
        let mut plan = self.plan(workspace, directory, cache, scratch.path());
        let mut cargo = self.cargo(workspace, cache);
        workspace.redirect(&mut cargo)?;

        let logger = match self.profiler {
            Some(profiler) => profiler.start_logger(&workspace.own_directory, self.notify)?,
            None => None,
        };
        plan.install(&mut cargo, &workspace.settings)?;
        let mut log = BuildLog::new(workspace.args.command_line(), plan.stopwatch.start_time);
        log.cores = Some(cores());
        log.selection = Some(workspace.selection());
        log.is_incremental = self.extent == Extent::Incremental;
        log.profiles_dependencies = self.with_deps;
        log.scope = match self.extent {
            Extent::Changed if cache.notes.is_empty() => Scope::FirstRebuild,
            Extent::Changed => Scope::Rebuild,
            _ => Scope::Full,
        };
        let Ended { exit, dirty_lines } = run_cargo(cargo, workspace, plan.stopwatch, &mut log)?;
        assemble::complete(&mut log, workspace, &plan, cache, dirty_lines, self.notify)?;
        drop(scratch);
        if self.packs {
            packing::pack_profiles(&mut log, &plan.directory, self.notify);
        }

        let profiled = units(directory)?;
        let has_profiles = !profiled.is_empty();
        if let Some(logger) = logger.filter(|_| has_profiles) {
            divide_trace(&logger.finish()?, &profiled)?;
        }
        write_json(&directory.join(BuildLog::FILE_NAME), &log)?;
        Ok(Recorded { exit, log, has_profiles, directory: None })
    }

    fn plan(&self, workspace: &Workspace, directory: &Path, cache: &Cache, scratch: &Path) -> Plan {
        Plan {
            stopwatch: Stopwatch::start(),
            directory: directory.to_owned(),
            cache: cache.directory.clone(),
            scratch: scratch.to_owned(),
            shims: workspace.own_directory.join("bin"),
            profiler: self.profiler.cloned(),
            root: workspace.root.clone(),
            members: workspace.member_directories.clone(),
            with_deps: self.with_deps,
            is_rebuild: self.extent == Extent::Changed,
            jobs: workspace.settings.jobs,
            rustdoc: workspace.rustdoc(self.rustc),
            users_wrapper: workspace.settings.wrapper.clone(),
            users_runners: workspace.settings.runners.clone(),
            overrides: Default::default(),
            sets_target_directory: workspace.settings.sets(TARGET_VARIABLE),
            inherited: std::env::vars_os().map(|(name, _)| name.to_string_lossy().into()).collect(),
        }
    }

    fn cargo(&self, workspace: &Workspace, cache: &Cache) -> Command {
        let mut cargo = workspace.args.cargo(&workspace.directory);
        cargo.env(TARGET_VARIABLE, &cache.directory).env("CARGO_BUILD_BUILD_DIR", &cache.directory);
        cargo.envs(self.rustc.map(|rustc| ("RUSTC", rustc)));
        let added = workspace.build_directory_argument(&cache.directory);
        // Standard output is for the report.
        cargo.stdout(std::io::stderr());
        if self.extent == Extent::Changed {
            // Only a verbose cargo gives its reasons.
            cargo.args(workspace.args.edited(&QUIET, &added)).stderr(Stdio::piped());
            cargo.env("CARGO_TERM_VERBOSE", "true").env("CARGO_TERM_QUIET", "false");
            if std::io::stderr().is_terminal() && std::env::var_os("CARGO_TERM_COLOR").is_none() {
                cargo.env("CARGO_TERM_COLOR", "always");
            }
        } else {
            cache.remove_docs();
            cargo.args(workspace.args.edited(&[], &added));
            cargo.env(
                "CARGO_INCREMENTAL",
                if self.extent == Extent::Incremental { "1" } else { "0" },
            );
        }
        cargo
    }
}

const QUIET: [&str; 2] = ["-q", "--quiet"];

struct Ended {
    exit: ExitStatus,
    dirty_lines: Vec<Dirty>,
}

/// Runs cargo, and records in `log` when and how it ended.
fn run_cargo(
    mut cargo: Command,
    workspace: &Workspace,
    stopwatch: Stopwatch,
    log: &mut BuildLog,
) -> Result<Ended> {
    if interrupt::was_interrupted() {
        return Err(RecordError::Interrupted);
    }
    let idle_before = load::idle_time();
    let mut child = cargo.spawn().map_err(RecordError::NoCargo)?;
    interrupt::stop_if_missed(&mut child);
    let verbosity = if workspace.args.has_any(&["-v", "-vv", "--verbose"]) {
        Verbosity::Verbose
    } else if workspace.args.has_any(&QUIET) {
        Verbosity::Quiet
    } else {
        Verbosity::Normal
    };
    let listener =
        child.stderr.take().map(|stderr| Listener::start(stderr, verbosity)).transpose()?;
    let Exit { status: exit, cpu_time } = wait_for(child)?;
    log.facts.transient.cpu_time = cpu_time;
    log.wall_time = stopwatch.elapsed();
    log.facts.machine_idle_time =
        load::idle_time().zip(idle_before).map(|(now, before)| now.saturating_sub(before));
    log.status = match exit.code() {
        Some(0) => Status::Succeeded,
        Some(_) if !interrupt::was_interrupted() => Status::Failed,
        _ => Status::Interrupted,
    };
    Ok(Ended { exit, dirty_lines: listener.map(Listener::finish).unwrap_or_default() })
}
