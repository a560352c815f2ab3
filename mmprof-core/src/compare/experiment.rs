//! Builds two sides alternately, under one profiler.

use super::error::{CompareError, Result};
use super::row_key::RowKey;
use super::variant::Variant;
use crate::notice::{Notice, Notify};
use crate::os::Scratch;
use crate::profilers::{External, Profiler, Samples};
use crate::record::{
    Extent, Lock, RecordError, Recorded, Recording, create_ignored, mark_outdated, remove_recording,
};
use analyzeme::{Diff, Run};
use std::path::{Path, PathBuf};

pub struct Experiment<'a> {
    /// The base, and then the change.
    pub sides: &'a [Variant; 2],
    pub profiler: &'a Profiler,
    /// Where the recordings go.
    pub directory: &'a Path,
    /// How many profiled builds each side gets.
    pub runs: u32,
    pub extent: Extent,
    pub notify: Notify<'a>,
}

/// The per-function differences between the sides, and each side's stacks, if any.
pub struct FunctionComparison {
    pub rows: Diff<RowKey>,
    pub samples: [Samples; 2],
}

/// Keeps other experiments from using the workspace's caches and results until it is dropped.
pub struct Reservation {
    _lock: Lock,
}

impl Experiment<'_> {
    /// Waits for any other experiment in the workspace. Hold the result until the recordings have
    /// been read.
    pub fn reserve(&self) -> Result<Reservation> {
        let workspace = &self.sides[0].workspace;
        workspace.create_own_directory()?;
        let path = workspace.own_directory.join("compare-lock");
        Ok(Reservation { _lock: Lock::wait(&path, &workspace.own_directory, self.notify)? })
    }

    /// Builds each side once, and then removes the recordings of an earlier experiment.
    ///
    /// This builds the dependencies, so that they disturb no run, and fills the incremental cache.
    pub fn prepare(&self) -> Result<()> {
        create_ignored(self.directory).map_err(RecordError::from)?;
        let earlier = Vec::from_iter(
            self.sides
                .iter()
                .flat_map(|side| self.directories_of(side).take_while(|run| run.exists())),
        );
        earlier.iter().try_for_each(|run| mark_outdated(run))?;
        // If tracing cannot start, fail now rather than after the untraced first build.
        drop(
            self.profiler
                .start_logger(&self.sides[0].workspace.own_directory, self.notify)
                .map_err(RecordError::from)?,
        );
        // The incremental cache is valid only for the same flags, so the self-profiler has to be
        // on.
        let warm_up = Some(self.profiler).filter(|it| matches!(it, Profiler::SelfProfile { .. }));
        for side in self.sides {
            (self.notify)(Notice::PreparingSide { side: side.name });
            self.build(
                side,
                Scratch::new_in(&side.workspace.own_directory, "warm-up-")?.path(),
                warm_up,
            )?;
        }
        Ok(earlier.iter().try_for_each(|run| remove_recording(run))?)
    }

    /// Records all runs. The sides alternate, so that a temporary slowdown affects both.
    pub fn run(&self) -> Result<()> {
        for number in 1..=self.runs {
            for side in self.sides {
                (self.notify)(Notice::RunOfSide { side: side.name, number, total: self.runs });
                self.build(side, &self.run_directory(side, number), Some(self.profiler))?;
            }
        }
        Ok(())
    }

    /// Returns the recordings of each side.
    pub fn recordings(&self) -> [Vec<PathBuf>; 2] {
        self.sides
            .each_ref()
            .map(|side| self.directories_of(side).take(self.runs as usize).collect())
    }

    pub fn compare_functions(&self, profiler: &External) -> Result<FunctionComparison> {
        let (mut samples, mut runs): ([Samples; 2], [Vec<Run<RowKey>>; 2]) = Default::default();
        for (side, directories) in self.recordings().iter().enumerate() {
            for directory in directories {
                let mut run = Run::default();
                for (function, cost) in profiler
                    .read(directory, &mut samples[side], self.notify)
                    .map_err(RecordError::from)?
                {
                    run.add(function, cost, 0);
                }
                runs[side].push(run);
            }
        }
        Ok(FunctionComparison { rows: Diff::between(&runs[0], &runs[1]), samples })
    }

    fn run_directory(&self, side: &Variant, number: u32) -> PathBuf {
        self.directory.join(side.name).join(format!("run-{number}"))
    }

    fn directories_of(&self, side: &Variant) -> impl Iterator<Item = PathBuf> {
        (1..).map(move |number| self.run_directory(side, number))
    }

    fn build(&self, side: &Variant, directory: &Path, profiler: Option<&Profiler>) -> Result<()> {
        let recording = Recording {
            directory,
            profiler,
            with_deps: false,
            packs: false,
            extent: self.extent,
            runs: 1,
            rustc: side.rustc.as_deref(),
            cache: &side.cache,
            notify: self.notify,
        };
        let Recorded { exit, has_profiles, log, .. } = recording.run(&side.workspace)?;
        if !exit.success() {
            let description = side.description.clone();
            return Err(CompareError::BuildFailed { description, exit, units: log.units });
        }
        if !has_profiles && !log.lacks_profiles() && profiler.is_some() {
            return Err(CompareError::NothingCompiled);
        }
        Ok(())
    }
}
