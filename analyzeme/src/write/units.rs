//! A build's units as the intervals of a profile, so that a timeline can show them.

use super::ProfilingDataBuilder;
use crate::analysis::nanos;
use crate::build::{BuildLog, Status};
use crate::events::ProfilingData;
use crate::metadata::Description;
use std::time::SystemTime;

impl BuildLog {
    /// A profile with an interval of the kind `Unit` for each unit, whose arguments are its package
    /// and its features. Each thread id is a row in which no two overlap.
    pub fn to_profile(&self) -> ProfilingData {
        let mut description = Description::default();
        description.metadata.cmd.clone_from(&self.command);
        // Viewers put the lowest process id first.
        description.metadata.process_id = 1;
        description.start_nanos =
            nanos(self.start_time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
        let mut builder = ProfilingDataBuilder::described_by(&description);

        let mut units = self.clone().sanitized().units;
        units.sort_by_key(|unit| unit.start);
        let mut row_ends = Vec::new();
        for unit in units {
            let row = row_ends.iter().position(|&end| end <= unit.start).unwrap_or(row_ends.len());
            row_ends.resize(row_ends.len().max(row + 1), 0);
            row_ends[row] = unit.end;
            let mark = if unit.status == Status::Interrupted { " (interrupted)" } else { "" };
            let features = unit.features.join(", ");
            let name =
                format!("{}{mark}\x1E{} {}\x1E{features}", unit.name, unit.package, unit.version);
            builder.interval("Unit", &name, row as u32 + 1, unit.start, unit.end, |_| {});
        }
        builder.into_profiling_data()
    }
}
