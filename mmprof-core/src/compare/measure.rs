//! Reads a metric from the summary of a profile.

use crate::metric::Metric;
use crate::recording::Cost;
use crate::summary::ProfileSummary;
use analyzeme::unstable::labels::is_size_in_bytes;
use analyzeme::{ArtifactSize, CounterInfo, Row};

impl Metric {
    /// Returns the metric's counter, given the profiles' `own` counter.
    pub(super) fn counter(self, own: &CounterInfo) -> CounterInfo {
        match self {
            Self::Time => own.clone(),
            Self::Count => CounterInfo::counting("count", "invocations"),
            Self::Instructions => CounterInfo::counting("instructions", "instructions"),
            Self::Cpu => CounterInfo::timing("cpu"),
            Self::Memory | Self::Size => CounterInfo::counting(self.name(), "bytes"),
        }
    }

    /// Returns a function that reads the metric from a label or item row, if rows have it.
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
        let cost = match self {
            Self::Size => {
                return Some(sizes(profile).map(|it| it.value).fold(0, u64::saturating_add));
            }
            Self::Cpu => Cost::CpuTime,
            Self::Memory => Cost::PeakMemory,
            _ => Cost::Instructions,
        };
        profile.stats.as_ref()?.costs.get(cost).or((!profile.is_profiled).then_some(0))
    }

    /// Combines the values of several compilations.
    pub(super) fn over(self, values: impl Iterator<Item = u64>) -> u64 {
        values.fold(0, if self == Self::Memory { u64::max } else { u64::saturating_add })
    }
}

/// A row of one profile, with the metric as its value.
pub(super) struct Measured<'a> {
    pub(super) name: &'a str,
    pub(super) value: u64,
    pub(super) count: u64,
}

impl<'a> Measured<'a> {
    pub(super) fn of_time(row: &'a Row) -> Self {
        Self { name: &row.key, value: row.self_time, count: 0 }
    }

    pub(super) fn of_size(size: &'a ArtifactSize) -> Self {
        Self { name: &size.label, value: size.value, count: 0 }
    }

    pub(super) fn of_crate(metric: Metric, profile: &'a ProfileSummary) -> Self {
        let name = &profile.crate_name;
        match metric {
            Metric::Time => {
                let total = profile.total();
                Self { name, value: total.self_time, count: total.count }
            }
            _ => Self { name, value: metric.of(profile).unwrap_or(0), count: 0 },
        }
    }
}

/// Returns the artifacts' sizes that are in bytes.
pub(super) fn sizes(profile: &ProfileSummary) -> impl Iterator<Item = Measured<'_>> {
    let sizes = profile.artifact_sizes.iter().filter(|size| is_size_in_bytes(&size.label));
    sizes.map(Measured::of_size)
}
