//! The choice of a profiler.

use super::error::{ProfilerError, Result};
use super::samples::{Functions, Samples};
use super::{cachegrind, counters, perf};
use crate::metric::Metric;
use crate::notice::{Notice, Notify};
use crate::recording::search;
use analyzeme::CounterInfo;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Compilers before Rust 1.49 write no profile, or one of a format that is not read any more.
pub const FIRST_MINOR_WITH_PROFILE: u32 = 49;

/// What a recording collects besides the profiles.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Detail {
    /// The names and locations of items, which cost the compiler nothing.
    Names,
    /// Also LLVM's functions, their instantiations, and macros.
    Causes,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Profiler {
    SelfProfile { events: String, detail: Option<Detail> },
    Counters,
    External(External),
}

impl Profiler {
    /// Fails if this profiler does not measure `metric`, so that a comparison need not build first.
    pub fn ensure_measures(&self, metric: Metric) -> Result<()> {
        let is_self_profile = matches!(self, Self::SelfProfile { .. });
        let counts = matches!(self, Self::Counters | Self::External(External::Cachegrind));
        let measures = match metric {
            Metric::Instructions => counts,
            Metric::Time | Metric::Count | Metric::Size => is_self_profile,
            Metric::Cpu | Metric::Memory => true,
        };
        if measures { Ok(()) } else { Err(ProfilerError::DoesNotMeasure(metric)) }
    }

    /// Returns the instruction count of the compilation that wrote `output`, if it was counted.
    pub fn instructions(&self, output: &Path) -> Option<u64> {
        match self {
            Self::Counters => counters::UnitCounts::read(output)
                .ok()?
                .costs
                .get(crate::recording::Cost::Instructions),
            Self::External(External::Cachegrind) => cachegrind::total(output).ok(),
            _ => None,
        }
    }

    /// Starts the system-wide trace, if this profiler needs one, with its files under
    /// `data_directory`.
    pub fn start_logger<'a>(
        &self,
        data_directory: &Path,
        notify: Notify<'a>,
    ) -> Result<Option<counters::Logger<'a>>> {
        let is_needed = counters::NEEDS_TRACE && matches!(self, Self::Counters);
        is_needed.then(|| counters::Logger::start(data_directory, notify)).transpose()
    }
}

/// A profiler that runs the compiler as its child.
#[derive(Clone, Serialize, Deserialize)]
pub enum External {
    Cachegrind,
    Perf(perf::Sampling),
}

impl External {
    pub fn file_name(&self) -> &'static str {
        match self {
            Self::Cachegrind => "cachegrind.out",
            Self::Perf(_) => "perf.data",
        }
    }

    /// Returns the command to append the compiler and its arguments to. Up to `jobs` run at once.
    pub fn command(&self, output: &Path, jobs: u32) -> Command {
        match self {
            Self::Cachegrind => cachegrind::command(output),
            Self::Perf(sampling) => sampling.command(output, jobs),
        }
    }

    pub fn counter(&self) -> CounterInfo {
        match self {
            Self::Cachegrind => CounterInfo::counting("cachegrind", "instructions"),
            Self::Perf(sampling) => CounterInfo::counting(&sampling.event, "samples"),
        }
    }

    /// Totals one recording by function. Stacks, if there are any, are added to `samples`.
    pub fn read(
        &self,
        directory: &Path,
        samples: &mut Samples,
        notify: Notify<'_>,
    ) -> Result<Functions> {
        let (mut functions, file_name) = (Functions::new(), self.file_name());
        let mut files = search(directory).files;
        files.retain(|path| path.ends_with(file_name));
        let read = |path: &PathBuf| match self {
            Self::Cachegrind => cachegrind::read(path, &mut functions),
            Self::Perf(_) => perf::read(path, &mut functions, samples),
        };
        let mut errors = Vec::from_iter(files.iter().map(read).filter_map(Result::err));
        if errors.len() == files.len() {
            return Err(errors
                .pop()
                .unwrap_or(ProfilerError::NoOutput { file_name, directory: directory.into() }));
        }
        for error in errors {
            notify(Notice::Skipped(error.into()));
        }
        Ok(functions)
    }
}
