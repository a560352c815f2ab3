//! The metrics by which builds can be compared.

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

impl Metric {
    /// Returns the name in lower case, such as `count`.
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

    /// Returns true if the metric can differ by several percent between identical builds.
    pub fn is_noisy(self) -> bool {
        matches!(self, Self::Time | Self::Cpu | Self::Memory)
    }

    /// Returns the smallest change, in percent, that `mmprof history` reports as a
    /// [`Step`](analyzeme::Step).
    pub fn min_step_percent(self) -> f64 {
        if self.is_noisy() { 5.0 } else { 1.0 }
    }

    /// Returns how many builds a step must last. A burst of noise can last for two.
    pub fn min_step_length(self) -> usize {
        if self.is_noisy() { 3 } else { 2 }
    }

    /// Returns advice on how to record this metric.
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
}
