//! The figures by which builds can be compared.

use super::ProfileSummary;
use crate::analysis::{Row, nanos};
use crate::metadata::CounterInfo;

/// What is compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// Self time, or whatever else the profiles' counter counts.
    #[default]
    Time,
    /// The invocations of queries and activities.
    Count,
    /// The instructions of the compilers.
    Instructions,
    /// The CPU time of the compilers, with their linkers.
    Cpu,
    /// The largest peak of any compiler's memory.
    Memory,
    /// The bytes of the artifacts.
    Size,
}

/// rustc reports two figures of its codegen units as it does the sizes of artifacts.
pub fn is_size_in_bytes(label: &str) -> bool {
    !matches!(label, "codegen_unit_size_estimate" | "cgu_instructions")
}

impl Metric {
    /// Its name in lower case, such as `count`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Count => "count",
            Self::Instructions => "instructions",
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::Size => "size",
        }
    }

    /// Whether it can differ by several percent between identical builds.
    pub fn is_noisy(self) -> bool {
        matches!(self, Self::Time | Self::Cpu | Self::Memory)
    }

    /// The least change that `mmprof history` takes for a [`Step`](crate::Step), in percent.
    pub fn min_step_percent(self) -> f64 {
        if self.is_noisy() { 5.0 } else { 1.0 }
    }

    /// For how many builds such a step must last. Noise comes in bursts that can last for two.
    pub fn min_step_length(self) -> usize {
        if self.is_noisy() { 3 } else { 2 }
    }

    /// How to make a recording that has it.
    #[doc(hidden)]
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Time | Self::Count => "use `mmprof record` with its default profiler",
            Self::Instructions => {
                "record with `--profiler counters` on a machine with hardware counters, or with `--profiler cachegrind` on any"
            }
            Self::Cpu | Self::Memory => {
                "use `mmprof record`, and keep the `*.stats.json` files that it writes"
            }
            Self::Size => {
                "use `mmprof record` with its default profiler, and `default` or `artifact-sizes` among its events"
            }
        }
    }

    /// `own` is the counter of the profiles.
    pub(super) fn counter(self, own: &CounterInfo) -> CounterInfo {
        match self {
            Self::Time => own.clone(),
            Self::Count => CounterInfo::counting("count", "invocations"),
            Self::Instructions => CounterInfo::counting("instructions", "instructions"),
            Self::Cpu => CounterInfo::timing("cpu"),
            Self::Memory | Self::Size => CounterInfo::counting(self.name(), "bytes"),
        }
    }

    /// How to read it from a row by label or by item, if those have it.
    pub(super) fn in_rows(self, counter: &CounterInfo) -> Option<fn(&Row) -> u64> {
        match self {
            Self::Time => Some(|row| row.self_time),
            Self::Instructions if counter.name().starts_with("instructions") => {
                Some(|row| row.self_time)
            }
            Self::Count => Some(|row| row.count),
            _ => None,
        }
    }

    pub(super) fn of(self, profile: &ProfileSummary) -> Option<u64> {
        if let Some(value) = self.in_rows(&profile.counter) {
            return profile.has_events.then(|| value(&profile.total()));
        }
        if self == Self::Size {
            return Some(sizes(profile).map(|row| row.self_time).fold(0, u64::saturating_add));
        }
        let stats = profile.stats.as_ref()?;
        let measured = match self {
            Self::Cpu => nanos(stats.cpu_time),
            Self::Memory => stats.peak_memory_bytes,
            _ => stats.instructions?,
        };
        // Statistics have 0 for what the system did not tell.
        Some(measured).filter(|&value| value > 0)
    }

    /// The figure for several compilations.
    pub(super) fn over(self, values: impl Iterator<Item = u64>) -> u64 {
        values.fold(0, if self == Self::Memory { u64::max } else { u64::saturating_add })
    }
}

/// A row with `value` in the place of its time.
pub(super) fn row_of(key: impl Into<String>, value: u64) -> Row {
    Row { self_time: value, ..Row::new(key.into()) }
}

pub(super) fn sizes(profile: &ProfileSummary) -> impl Iterator<Item = Row> {
    let sizes = profile.artifact_sizes.iter().filter(|size| is_size_in_bytes(&size.label));
    sizes.map(|size| row_of(&size.label, size.value))
}
