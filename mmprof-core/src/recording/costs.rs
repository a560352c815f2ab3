//! What a process cost, and the forms in which a recording stores that.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeMap;
use std::time::Duration;

/// What one process cost, with its children.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessCosts(pub(crate) BTreeMap<Cost, Reading>);

impl ProcessCosts {
    /// Returns the amount of `cost`, or `None` if it was not measured.
    pub fn get(&self, cost: Cost) -> Option<u64> {
        self.0.get(&cost)?.count()
    }

    /// Sets the amount of `cost`. Both `None` and 0 mean that the amount is unknown.
    pub fn set(&mut self, cost: Cost, amount: Option<u64>) {
        match amount {
            Some(amount @ 1..) => self.0.insert(cost, Reading::Count(amount)),
            _ => self.0.remove(&cost),
        };
    }

    #[doc(hidden)]
    pub fn reading(&self, cost: Cost) -> Reading {
        let absent = || Reading::Missing("the recording does not have it".to_owned());
        self.0.get(&cost).cloned().unwrap_or_else(absent)
    }

    pub(crate) fn all_missing(reason: &str) -> Self {
        Self(Cost::ALL.map(|cost| (cost, Reading::Missing(reason.to_owned()))).into())
    }

    pub(crate) fn of_usage(usage: &wait4::ResourceUsage) -> Self {
        let cpu_time = (usage.utime + usage.stime).as_nanos() as u64;
        let amounts = [(Cost::CpuTime, cpu_time), (Cost::PeakMemory, usage.maxrss)];
        Self(amounts.map(|(cost, amount)| (cost, Reading::unless_zero(amount))).into())
    }
}

/// A resource that a process uses. Those that vary least between runs come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cost {
    /// Instructions executed.
    Instructions,
    /// CPU cycles.
    Cycles,
    /// User and system time, in nanoseconds.
    CpuTime,
    /// Page faults.
    PageFaults,
    /// The peak memory of the largest process, in bytes.
    PeakMemory,
}

#[doc(hidden)]
impl Cost {
    pub const ALL: [Self; 5] =
        [Self::Instructions, Self::Cycles, Self::CpuTime, Self::PageFaults, Self::PeakMemory];

    pub fn heading(self) -> &'static str {
        match self {
            Self::Instructions => "Instructions",
            Self::Cycles => "Cycles",
            Self::CpuTime => "CPU time",
            Self::PageFaults => "Page faults",
            Self::PeakMemory => "Peak memory",
        }
    }

    /// Returns the name used in JSON and CSV.
    pub fn key(self) -> String {
        self.heading().to_lowercase().replace(' ', "_")
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::Cycles => "cycles",
            Self::CpuTime => "ns",
            Self::PageFaults => "faults",
            Self::PeakMemory => "bytes",
        }
    }

    /// Returns the value for several compilations. If one of them lacks it, so does the whole.
    pub fn over<'a>(self, units: impl IntoIterator<Item = &'a ProcessCosts>) -> Reading {
        let mut whole = 0_u64;
        for unit in units {
            match unit.reading(self) {
                Reading::Count(peak) if self == Self::PeakMemory => whole = whole.max(peak),
                Reading::Count(count) => whole = whole.saturating_add(count),
                missing => return missing,
            }
        }
        Reading::Count(whole)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    Count(u64),
    /// The reason why it was not measured.
    Missing(String),
}

impl Reading {
    /// Treats a count of 0 as missing. Every process costs something, so 0 means a broken counter,
    /// as in some emulators.
    pub(crate) fn unless_zero(count: u64) -> Self {
        if count == 0 {
            Self::Missing("the system gave a count of 0".to_owned())
        } else {
            Self::Count(count)
        }
    }

    pub fn count(&self) -> Option<u64> {
        match *self {
            Self::Count(count) => Some(count),
            Self::Missing(_) => None,
        }
    }
}

/// The keys that a unit has for its costs in a build log.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct InLog {
    cpu_time: Option<u64>,
    peak_memory_bytes: Option<u64>,
}

impl InLog {
    pub(super) fn write<S: Serializer>(costs: &ProcessCosts, to: S) -> Result<S::Ok, S::Error> {
        let [cpu_time, peak_memory_bytes] =
            [Cost::CpuTime, Cost::PeakMemory].map(|it| costs.get(it));
        Self { cpu_time, peak_memory_bytes }.serialize(to)
    }

    pub(super) fn read<'de, D: Deserializer<'de>>(from: D) -> Result<ProcessCosts, D::Error> {
        let (stored, mut costs) = (Self::deserialize(from)?, ProcessCosts::default());
        costs.set(Cost::CpuTime, stored.cpu_time);
        costs.set(Cost::PeakMemory, stored.peak_memory_bytes);
        Ok(costs)
    }
}

/// The keys that `*.stats.json` has for a compiler's costs. It stores 0 for what is unknown.
#[derive(Serialize, Deserialize)]
pub(super) struct InStats {
    cpu_time: Duration,
    peak_memory_bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    instructions: Option<u64>,
}

impl InStats {
    pub(super) fn write<S: Serializer>(costs: &ProcessCosts, to: S) -> Result<S::Ok, S::Error> {
        let stored = Self {
            cpu_time: Duration::from_nanos(costs.get(Cost::CpuTime).unwrap_or(0)),
            peak_memory_bytes: costs.get(Cost::PeakMemory).unwrap_or(0),
            instructions: costs.get(Cost::Instructions),
        };
        stored.serialize(to)
    }

    pub(super) fn read<'de, D: Deserializer<'de>>(from: D) -> Result<ProcessCosts, D::Error> {
        let (stored, mut costs) = (Self::deserialize(from)?, ProcessCosts::default());
        costs.set(Cost::CpuTime, Some(analyzeme::unstable::nanos(stored.cpu_time)));
        costs.set(Cost::PeakMemory, Some(stored.peak_memory_bytes));
        costs.set(Cost::Instructions, stored.instructions);
        Ok(costs)
    }
}
