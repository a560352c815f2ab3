//! Reads totals and writes tables for all subcommands.

use crate::load::summarize;
use crate::table::Table;
use crate::text::printable;
use analyzeme::{AnalysisResults, CounterInfo, Filter};
use anyhow::Result;
use mmprof_core::{Build, By, Input};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

pub(super) struct Read {
    pub(super) input: Input,
    pub(super) counter: CounterInfo,
    pub(super) results: AnalysisResults,
}

/// Reads the totals at a path. A JSON file is never taken for the stem of a profile.
pub(super) fn read(path: &Path) -> Result<Read> {
    let is_json = path.extension().is_some_and(|extension| extension == "json");
    let input = Input::file(if is_json { path.to_owned() } else { analyzeme::find_profile(path) });
    let summary = summarize(&Build::from_iter([input.clone()]), By::Label, &Filter::new())?;
    Ok(Read { input, results: summary.results(), counter: summary.counter })
}

pub(super) fn show(counter: &CounterInfo, duration: Duration) -> String {
    if counter.is_time() {
        format!("{duration:.2?}")
    } else {
        counter.format(duration.as_nanos().try_into().unwrap_or(u64::MAX))
    }
}

pub(super) fn show_exactly(counter: &CounterInfo, duration: Duration) -> String {
    if counter.is_time() { format!("{duration:?}") } else { printable(&show(counter, duration)) }
}

/// Returns the width of the widest of `labels`, in characters.
pub(super) fn widest<'a>(labels: impl IntoIterator<Item = &'a str>) -> usize {
    labels.into_iter().map(|label| printable(label).chars().count()).max().unwrap_or(0)
}

/// Pads each label in the first column with a space and dots, up to `width`.
pub(super) fn write_dotted(out: &mut dyn Write, mut table: Table, width: usize) -> Result<()> {
    for row in &mut table.rows {
        row[0] = format!("{:.<width$}", printable(&row[0]) + " ");
    }
    table.write_ruled(out)
}
