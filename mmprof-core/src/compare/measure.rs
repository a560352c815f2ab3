//! Reads a metric from the summary of a profile.

use crate::metric::Metric;
use crate::summary::ProfileSummary;
use analyzeme::unstable::labels::is_size_in_bytes;
use analyzeme::unstable::nanos;
use analyzeme::{CounterInfo, Row};

impl Metric {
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
    let mut row = Row::new(key.into());
    row.self_time = value;
    row
}

pub(super) fn sizes(profile: &ProfileSummary) -> impl Iterator<Item = Row> {
    let sizes = profile.artifact_sizes.iter().filter(|size| is_size_in_bytes(&size.label));
    sizes.map(|size| row_of(&size.label, size.value))
}
