//! The counts of one compilation, and the file that keeps them.

use crate::os::{read_json, write_json};
use crate::profilers::error::{ProfilerError, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(super) type Readings = BTreeMap<Quantity, Reading>;

pub const FILE_NAME: &str = "counters.json";
const VERSION: u32 = 1;

/// The steadiest come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    Instructions,
    Cycles,
    CpuTime,
    PageFaults,
    PeakMemory,
}

impl Quantity {
    pub const ALL: [Self; 5] =
        [Self::Instructions, Self::Cycles, Self::CpuTime, Self::PageFaults, Self::PeakMemory];

    pub(super) fn all_missing(reason: &str) -> Readings {
        Self::ALL.map(|quantity| (quantity, Reading::Missing(reason.to_owned()))).into()
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::Instructions => "Instructions",
            Self::Cycles => "Cycles",
            Self::CpuTime => "CPU time",
            Self::PageFaults => "Page faults",
            Self::PeakMemory => "Peak memory",
        }
    }

    /// Its name in JSON and CSV.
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

    /// The value for several compilations. If one of them lacks it, so does the whole.
    pub fn over<'a>(self, units: impl IntoIterator<Item = &'a UnitCounts>) -> Reading {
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
    /// With the reason.
    Missing(String),
}

impl Reading {
    /// No compiler runs for nothing. A counter that says so does not work, as in some emulators.
    pub(super) fn unless_zero(count: u64) -> Self {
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

/// What finds a compiler in a trace.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Identity {
    pub(super) pid: u32,
    pub(super) parent_pid: u32,
    pub(super) started: SystemTime,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct UnitCounts {
    version: u32,
    #[serde(rename = "crate")]
    pub crate_name: String,
    pub(super) counters: Readings,
    /// Present only until the trace has been divided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) process: Option<Identity>,
}

impl UnitCounts {
    pub(super) fn new(crate_name: &str, counters: Readings, process: Option<Identity>) -> Self {
        Self { version: VERSION, crate_name: crate_name.to_owned(), counters, process }
    }

    pub fn reading(&self, quantity: Quantity) -> Reading {
        let absent = || Reading::Missing("the recording does not have it".to_owned());
        self.counters.get(&quantity).cloned().unwrap_or_else(absent)
    }

    pub fn instructions(&self) -> Option<u64> {
        self.reading(Quantity::Instructions).count()
    }

    pub fn read(path: &Path) -> Result<Self> {
        Ok(read_json(path)?)
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        Ok(write_json(path, self)?)
    }
}

/// The counts in the directories of a recording's compilations.
pub fn read_units(directories: &[PathBuf]) -> Result<Vec<UnitCounts>> {
    let units =
        files_in(directories).map(|path| UnitCounts::read(&path)).collect::<Result<Vec<_>>>()?;
    if units.is_empty() { Err(ProfilerError::NoCounts) } else { Ok(units) }
}

pub(super) fn files_in(directories: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    directories.iter().map(|directory| directory.join(FILE_NAME)).filter(|path| path.exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_reads_and_a_whole_is_missing_with_any_part() {
        let unit = |instructions: &str, peak: u64| -> UnitCounts {
            let counters = format!(
                r#"{{"instructions": {instructions}, "cpu_time": {{"count": 5}}, "peak_memory": {{"count": {peak}}}}}"#
            );
            serde_json::from_str(&format!(
                r#"{{"version": 1, "crate": "app", "counters": {counters}}}"#
            ))
            .unwrap()
        };
        let units = [unit(r#"{"count": 9}"#, 70), unit(r#"{"missing": "shared"}"#, 30)];
        assert_eq!(Quantity::CpuTime.over(&units), Reading::Count(10));
        assert_eq!(Quantity::PeakMemory.over(&units), Reading::Count(70));
        assert_eq!(Quantity::Instructions.over(&units), Reading::Missing("shared".into()));
        assert_eq!(Quantity::Cycles.over(&units).count(), None);
        for quantity in Quantity::ALL {
            assert_eq!(serde_json::to_value(quantity).unwrap(), quantity.key());
        }
    }
}
