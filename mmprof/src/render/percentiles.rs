//! The columns that `--percentiles` adds.

use crate::table::Table;
use crate::text::amount;
use analyzeme::{CounterInfo, Durations};

pub const NAMES: [&str; 4] = ["min", "p50", "p99", "max"];
const HEADINGS: [&str; 4] = ["Min", "p50", "p99", "Max"];

/// Returns a row's four cells, which are blank if it has no interval of its own.
pub fn cells(durations: Option<&Durations>, show: impl Fn(u64) -> String) -> [String; 4] {
    let figures = |it: &Durations| [it.min(), it.percentile(50.0), it.percentile(99.0), it.max()];
    durations.map(|durations| figures(durations).map(show)).unwrap_or_default()
}

/// Inserts the columns before the last one, if any row has durations. `durations` has an entry a
/// row.
pub fn add_columns(table: &mut Table, durations: &[Option<&Durations>], counter: &CounterInfo) {
    let show = |time| amount(counter, time);
    let rows = Vec::from_iter(durations.iter().map(|it| it.map(|it| cells(Some(it), show))));
    for (column, heading) in HEADINGS.into_iter().enumerate() {
        table.add_column(heading, rows.iter().map(|it| it.as_ref().map(|it| it[column].clone())));
    }
}
