//! Converts a build's units to the intervals of a profile, so that a timeline can show them.

use super::log::{BuildLog, Status};
use analyzeme::{Metadata, ProfilingData, ProfilingDataBuilder};

impl BuildLog {
    /// Returns a profile with an interval of the kind `Unit` for each unit, whose arguments are its
    /// package and its features. Each thread id is a row in which no two overlap.
    pub fn to_profile(&self) -> ProfilingData {
        // Viewers put the lowest process id first.
        let metadata =
            Metadata { start_time: self.start_time, process_id: 1, cmd: self.command.clone() };
        let mut builder = ProfilingDataBuilder::with_metadata(metadata);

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
