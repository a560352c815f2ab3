//! The counts of one compilation, and the file that keeps them.

use crate::os::{read_json, write_json};
use crate::profilers::error::{ProfilerError, Result};
use crate::recording::ProcessCosts;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub const FILE_NAME: &str = "counters.json";
const VERSION: u32 = 1;

/// Identifies a compiler in a trace.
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
    #[serde(rename = "counters")]
    pub costs: ProcessCosts,
    /// Present only until the trace has been divided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) process: Option<Identity>,
}

impl UnitCounts {
    pub(super) fn new(crate_name: &str, costs: ProcessCosts, process: Option<Identity>) -> Self {
        Self { version: VERSION, crate_name: crate_name.to_owned(), costs, process }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Ok(read_json(path)?)
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        Ok(write_json(path, self)?)
    }
}

/// Reads the counts in the directories of a recording's compilations.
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
    use crate::recording::{Cost, Reading};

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
        let units = units.map(|unit| unit.costs);
        assert_eq!(Cost::CpuTime.over(&units), Reading::Count(10));
        assert_eq!(Cost::PeakMemory.over(&units), Reading::Count(70));
        assert_eq!(Cost::Instructions.over(&units), Reading::Missing("shared".into()));
        assert_eq!(Cost::Cycles.over(&units).count(), None);
        for cost in Cost::ALL {
            assert_eq!(serde_json::to_value(cost).unwrap(), cost.key());
        }
    }
}
