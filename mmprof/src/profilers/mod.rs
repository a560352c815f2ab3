//! What a compiler can be run under, and how to read what each leaves.

pub mod cachegrind;
pub mod counters;
pub mod perf;
mod samples;
mod symbols;

pub use samples::Samples;

use analyzeme::CounterInfo;
use analyzeme::build::Metric;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Profiler")]
pub struct ProfilerArgs {
    /// What to run rustc under
    #[arg(long, value_enum, default_value = "self-profile")]
    profiler: Choice,
    /// What self-profile records, as for -Zself-profile-events; `default` is cheapest [default: all that the report uses]
    #[arg(long, value_name = "LIST")]
    events: Option<String>,
    /// How perf-record finds stacks [default: fp]
    #[arg(long, value_parser = ["fp", "dwarf"])]
    call_graph: Option<String>,
    /// perf-record's samples a second [default: 997]
    #[arg(long, value_name = "N|max", value_parser = parse_frequency)]
    freq: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Choice {
    /// rustc's own profiler: queries, activities and items
    SelfProfile,
    /// Valgrind's exact instruction counts by function; about 20 times slower
    Cachegrind,
    /// Linux perf's sampled stacks
    PerfRecord,
    /// Each compiler's instructions, cycles, CPU time, page faults and peak memory, at full speed
    Counters,
}

fn parse_frequency(text: &str) -> Result<String, &'static str> {
    let is_valid = text == "max" || text.parse::<std::num::NonZeroU32>().is_ok();
    is_valid.then(|| text.to_owned()).ok_or("expected a positive number or `max`")
}

impl ProfilerArgs {
    /// Checks that the profiler works on this machine.
    pub fn ready(&self, purpose: Purpose) -> Result<Profiler> {
        let misplaced =
            |message| clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, message).exit();
        if self.profiler != Choice::SelfProfile && self.events.is_some() {
            misplaced("--events needs --profiler self-profile\n");
        } else if self.profiler != Choice::PerfRecord
            && (self.call_graph.is_some() || self.freq.is_some())
        {
            misplaced("--call-graph and --freq need --profiler perf-record\n");
        }
        let or =
            |given: &Option<String>, default: &str| given.as_deref().unwrap_or(default).to_owned();
        match self.profiler {
            Choice::SelfProfile => {
                let has_keys = |list: &str| {
                    list.split(',').any(|it| ["all", "args", "query-keys"].contains(&it))
                };
                let default = match purpose {
                    Purpose::Reporting => "default,args",
                    Purpose::Comparing => "default,query-keys",
                };
                let events = or(&self.events, default);
                let insight = match (purpose, &self.events) {
                    (Purpose::Reporting, None) => Some(Insight::Causes),
                    _ => has_keys(&events).then_some(Insight::Names),
                };
                Ok(Profiler::SelfProfile { events, insight })
            }
            Choice::Counters => Ok(Profiler::Counters),
            Choice::Cachegrind => {
                cachegrind::check().map(|()| Profiler::External(External::Cachegrind))
            }
            Choice::PerfRecord => Ok(Profiler::External(External::Perf(perf::Sampling::checked(
                or(&self.call_graph, "fp"),
                or(&self.freq, "997"),
            )?))),
        }
    }
}

/// Compilers before Rust 1.49 write no profile, or one of a format that is not read any more.
pub const FIRST_MINOR_WITH_PROFILE: u32 = 49;

#[derive(Clone, Copy)]
pub enum Purpose {
    Reporting,
    /// Two compilers need not have the same flags, so neither gets any that would slow it.
    Comparing,
}

/// What a recording finds out besides the profiles.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Insight {
    /// The names and places of items, which cost the compiler nothing.
    Names,
    /// Also LLVM's functions, their copies, and macros.
    Causes,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Profiler {
    SelfProfile { events: String, insight: Option<Insight> },
    Counters,
    External(External),
}

impl Profiler {
    /// So that a comparison says so before it builds anything.
    pub fn ensure_measures(&self, metric: Metric) -> Result<()> {
        let is_self_profile = matches!(self, Self::SelfProfile { .. });
        let counts = matches!(self, Self::Counters | Self::External(External::Cachegrind));
        let remedy = match metric {
            Metric::Instructions if !counts => metric.remedy(),
            Metric::Time | Metric::Count | Metric::Size if !is_self_profile => {
                "leave out `--profiler`, or give `--metric instructions`, `cpu` or `memory`"
            }
            _ => return Ok(()),
        };
        anyhow::bail!("this profiler does not measure `{}`; {remedy}", metric.name())
    }

    /// Of the compilation that wrote `output`, if this profiler has counted them.
    pub fn instructions(&self, output: &Path) -> Option<u64> {
        match self {
            Self::Counters => counters::UnitCounts::read(output).ok()?.instructions(),
            Self::External(External::Cachegrind) => cachegrind::total(output).ok(),
            _ => None,
        }
    }

    /// Starts what has to run around the whole build, with its files under `home`.
    pub fn start_logger(&self, home: &Path) -> Result<Option<counters::Logger>> {
        let is_needed = counters::NEEDS_TRACE && matches!(self, Self::Counters);
        is_needed.then(|| counters::Logger::start(home)).transpose()
    }
}

/// A profiler that runs the compiler as its child.
#[derive(Clone, Serialize, Deserialize)]
pub enum External {
    Cachegrind,
    Perf(perf::Sampling),
}

/// Each function's own cost.
pub type Functions = BTreeMap<String, u64>;

impl External {
    pub fn file_name(&self) -> &'static str {
        match self {
            Self::Cachegrind => "cachegrind.out",
            Self::Perf(_) => "perf.data",
        }
    }

    /// The command to which the compiler and its arguments are added. Up to `jobs` run at once.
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
    pub fn read(&self, folder: &Path, samples: &mut Samples) -> Result<Functions> {
        let mut functions = Functions::new();
        let files: Vec<_> = crate::files::files_under(folder)
            .into_iter()
            .filter(|path| path.ends_with(self.file_name()))
            .collect();
        anyhow::ensure!(
            !files.is_empty(),
            "there is no {} under `{}`; the compiler must be a binary, not a script that launches one",
            self.file_name(),
            folder.display()
        );
        let read = |path: &std::path::PathBuf| match self {
            Self::Cachegrind => cachegrind::read(path, &mut functions),
            Self::Perf(_) => perf::read(path, &mut functions, samples),
        };
        crate::files::keep_going(files.iter().map(read).collect())?;
        Ok(functions)
    }
}

fn add(functions: &mut Functions, name: &str, cost: u64) {
    match functions.get_mut(name) {
        Some(total) => *total = total.saturating_add(cost),
        None => functions.extend([(name.to_owned(), cost)]),
    }
}
