//! Runs and times cargo in the copy.

use super::budget::ensure_not_stopped;
use super::error::{Result, TuneError};
use super::gain::Times;
use super::tree::Tree;
use crate::explain::{KeyChange, Report};
use crate::notice::Notify;
use crate::os::{Action, Exit, OnFile, interrupt, wait_for};
use crate::profilers::{Detail, Profiler};
use crate::record::{Extent, RecordError, Recording};
use crate::recording::{Build, BuildLog, Status, UnitKind};
use analyzeme::unstable::nanos;
use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Instant, SystemTime};

/// The target directory of the clean builds.
const CLEAN: &str = "clean";
/// The target directory of the checks, which keeps what an edit does not invalidate.
pub(super) const CHECKS: &str = "checks";
const MAX_QUOTED_LINES: usize = 20;

pub(super) struct Builder<'a> {
    pub(super) tree: Tree,
    notify: Notify<'a>,
    /// For rebuilds, the source file that is edited before each, relative to the root.
    edited_file: Option<String>,
    /// The changes that each of the rebuilds' target directories is for.
    rebuilt: Vec<Vec<KeyChange>>,
    edits_made: u32,
}

/// One timed build.
pub(super) struct Sample {
    pub(super) times: Times,
    /// The time of each unit, unless cargo ran plainly.
    pub(super) log: Option<BuildLog>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(tree: Tree, notify: Notify<'a>) -> Self {
        Self { tree, notify, edited_file: None, rebuilt: Vec::new(), edits_made: 0 }
    }

    /// Records a clean build of the unedited copy, as `mmprof record` does.
    pub(super) fn record(&self) -> Result<(BuildLog, Report)> {
        let profiler =
            Profiler::SelfProfile { events: "default,args".into(), detail: Some(Detail::Causes) };
        let log = self.recorded(Some(&profiler), Extent::Full)?;
        if log.status != Status::Succeeded {
            return Err(TuneError::StartFails { output: self.errors() });
        }
        let report = Build::open(self.path("recording"))?.explain(true)?;
        self.remove(&["recording", CLEAN])?;
        Ok((log, report))
    }

    /// Makes [`time`](Self::time) measure the build after an edit to the crate that was edited last.
    pub(super) fn choose_edited_file(&mut self, log: &BuildLog) -> Result<String> {
        let crates = log.units.iter().filter(|it| it.is_own && it.kind == UnitKind::Compilation);
        let roots = crates
            .filter_map(|it| it.source.clone())
            .filter(|it| !it.ends_with("build.rs") && self.tree.is_editable(it));
        let newest = |root: &String| {
            let files =
                walkdir::WalkDir::new(self.tree.workspace.root.join(root).parent()?).into_iter();
            let sources = files.filter_entry(|it| it.file_name() != "target").flatten();
            let sources = sources.filter(|it| it.path().extension().is_some_and(|it| it == "rs"));
            sources.filter_map(|it| it.metadata().ok()?.modified().ok()).max()
        };
        // Of a library and a program in one directory, this takes the library.
        self.edited_file = roots.rev().max_by_key(|root| -> Option<SystemTime> { newest(root) });
        self.edited_file.clone().ok_or(TuneError::NothingToEdit)
    }

    pub(super) fn times_rebuilds(&self) -> bool {
        self.edited_file.is_some()
    }

    /// Times the user's build with `changes`. With `by_unit`, each unit runs under a stopwatch.
    pub(super) fn time(&mut self, changes: &[KeyChange], by_unit: bool) -> Result<Sample> {
        self.tree.switch_to(changes)?;
        if let Some(file) = self.edited_file.clone() {
            return Ok(Sample { times: self.time_rebuild(changes, &file)?, log: None });
        }
        self.remove(&["recording", CLEAN])?;
        if !by_unit {
            return Ok(Sample { times: self.must_run(CLEAN, None)?, log: None });
        }
        let log = self.recorded(None, Extent::Changed)?;
        if log.status != Status::Succeeded {
            return Err(TuneError::UnsteadyBuild { output: self.errors() });
        }
        let times = Times { cpu_time: log.facts.transient.cpu_time, wall_time: log.wall_time };
        Ok(Sample { times, log: Some(log) })
    }

    fn time_rebuild(&mut self, changes: &[KeyChange], file: &str) -> Result<Times> {
        let position = self.rebuilt.iter().position(|it| it == changes).unwrap_or_else(|| {
            self.rebuilt.push(changes.to_vec());
            self.rebuilt.len() - 1
        });
        let (cache, path) = (format!("rebuild-{position:02}"), self.tree.workspace.root.join(file));
        self.must_run(&cache, None)?;
        self.edits_made += 1;
        let append = |mut file: fs::File| writeln!(file, "\nconst _: u32 = {};", self.edits_made);
        fs::File::options().append(true).open(&path).and_then(append).on(Action::Write, &path)?;
        self.must_run(&cache, None)
    }

    /// Times `cargo test --no-run` with `changes`, after the user's build. All calls share that build,
    /// so their changes may differ only in dev-dependencies.
    pub(super) fn time_tests(&mut self, changes: &[KeyChange]) -> Result<Times> {
        const CACHE: &str = "tests";
        self.tree.switch_to(changes)?;
        self.must_run(CACHE, None)?;
        let directory = self.path(CACHE);
        let list = || {
            walkdir::WalkDir::new(&directory)
                .contents_first(true)
                .into_iter()
                .flatten()
                .map(|it| it.into_path())
        };
        let built = BTreeSet::from_iter(list());
        let times = self.must_run(CACHE, Some(&["test", "--workspace", "--no-run"]))?;
        for added in Vec::from_iter(list().filter(|it| !built.contains(it))) {
            fs::remove_file(&added)
                .or_else(|_| fs::remove_dir(&added))
                .on(Action::Write, &added)?;
        }
        Ok(times)
    }

    pub(super) fn update_lock_file(&self) -> Result<()> {
        self.run(
            self.tree
                .workspace
                .plain_cargo(CHECKS, Some(&["check", "--workspace", "--all-targets"]))?,
        )
        .map(drop)
    }

    /// Runs `cargo`, and returns its times if it succeeds.
    pub(super) fn run(&self, mut cargo: Command) -> Result<Option<Times>> {
        ensure_not_stopped()?;
        let started = Instant::now();
        let mut child = cargo.spawn().map_err(RecordError::NoCargo)?;
        interrupt::stop_if_missed(&mut child);
        let Exit { status, cpu_time } = wait_for(child)?;
        let times = Times { cpu_time, wall_time: nanos(started.elapsed()) };
        interrupt::wait_if_signalled(status);
        ensure_not_stopped()?;
        Ok(status.success().then_some(times))
    }

    fn must_run(&self, cache: &str, subcommand: Option<&[&str]>) -> Result<Times> {
        let times = self.run(self.tree.workspace.plain_cargo(cache, subcommand)?)?;
        times.ok_or_else(|| TuneError::UnsteadyBuild { output: self.errors() })
    }

    fn recorded(&self, profiler: Option<&Profiler>, extent: Extent) -> Result<BuildLog> {
        let directory = &self.path("recording");
        let recording = Recording {
            directory,
            profiler,
            rustc: None,
            cache: CLEAN,
            with_deps: false,
            packs: false,
            extent,
            runs: 1,
            notify: self.notify,
        };
        let recorded = recording.run(&self.tree.workspace);
        if let Ok(recorded) = &recorded {
            interrupt::wait_if_signalled(recorded.exit);
        }
        ensure_not_stopped()?;
        Ok(recorded?.log)
    }

    /// Returns what the last cargo printed, from its first error on.
    fn errors(&self) -> String {
        let transcript = self.tree.workspace.read_transcript();
        let lines = Vec::from_iter(transcript.lines());
        let first = lines.iter().position(|it| it.starts_with("error"));
        let shown =
            lines.iter().skip(first.unwrap_or(lines.len().saturating_sub(MAX_QUOTED_LINES)));
        self.tree.in_users_terms(&Vec::from_iter(shown.take(MAX_QUOTED_LINES).copied()).join("\n"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.tree.workspace.own_directory.join(name)
    }

    fn remove(&self, names: &[&str]) -> Result<()> {
        let mut paths = names.iter().map(|it| self.path(it)).filter(|it| it.exists());
        Ok(paths.try_for_each(|path| fs::remove_dir_all(&path).on(Action::Write, &path))?)
    }
}
