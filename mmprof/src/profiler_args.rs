//! The flags that choose a profiler.

use crate::messages::notify;
use anyhow::Result;
use mmprof_core::profilers::{Detail, External, Profiler, Sampling, check_valgrind};

#[derive(Clone, Copy)]
pub enum Purpose {
    Reporting,
    /// A comparison, whose two compilers may support different flags. Neither gets one that slows
    /// it.
    Comparing,
}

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
                let detail = match (purpose, &self.events) {
                    (Purpose::Reporting, None) => Some(Detail::Causes),
                    _ => has_keys(&events).then_some(Detail::Names),
                };
                Ok(Profiler::SelfProfile { events, detail })
            }
            Choice::Counters => Ok(Profiler::Counters),
            Choice::Cachegrind => {
                check_valgrind()?;
                Ok(Profiler::External(External::Cachegrind))
            }
            Choice::PerfRecord => Ok(Profiler::External(External::Perf(Sampling::checked(
                or(&self.call_graph, "fp"),
                or(&self.freq, "997"),
                &notify,
            )?))),
        }
    }
}
