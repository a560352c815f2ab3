//! The library's choices, as the values of flags.

use mmprof_core::{By, Metric};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ByArg {
    /// The activity or query
    #[default]
    Label,
    /// The item of source code; needs query keys
    Item,
    /// The crate
    Crate,
    /// The thread id
    Thread,
    /// The kind of event
    Kind,
    /// The arguments of the event
    Arg,
}

impl From<ByArg> for By {
    fn from(by: ByArg) -> Self {
        match by {
            ByArg::Label => Self::Label,
            ByArg::Item => Self::Item,
            ByArg::Crate => Self::Crate,
            ByArg::Thread => Self::Thread,
            ByArg::Kind => Self::Kind,
            ByArg::Arg => Self::Arg,
        }
    }
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum MetricArg {
    /// Self time
    #[default]
    Time,
    /// Invocations of queries and activities, which repeat exactly
    Count,
    /// The compilers' instructions; needs `--profiler counters` or `cachegrind`
    Instructions,
    /// The compilers' CPU time
    Cpu,
    /// The largest peak of a compiler's memory
    Memory,
    /// The bytes of the artifacts
    Size,
}

impl From<MetricArg> for Metric {
    fn from(metric: MetricArg) -> Self {
        match metric {
            MetricArg::Time => Self::Time,
            MetricArg::Count => Self::Count,
            MetricArg::Instructions => Self::Instructions,
            MetricArg::Cpu => Self::Cpu,
            MetricArg::Memory => Self::Memory,
            MetricArg::Size => Self::Size,
        }
    }
}
