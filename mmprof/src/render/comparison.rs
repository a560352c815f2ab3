//! Prints what changed between two sides.

use super::change::{
    CHANGE_HEADINGS, change_cells, change_json, percent, share_of, show_delta, show_spread,
    write_noise_note,
};
use super::change::{change_row, change_table, row_json, star};
use super::context::Context;
use super::page::write_list;
use super::summary::wait_mark;
use super::verdict::{judgement_json, sentence, write_judgement};
use super::{artifacts, spans};
use crate::output::write_json;
use crate::table::{Table, csv_text, write_csv};
use crate::text::capitalized;
use crate::text::{amount, printable, quantity};
use analyzeme::{CounterInfo, Diff, DiffRow, Presence};
use anyhow::Result;
use mmprof_core::RowKey;
use mmprof_core::compare::Judgement;
use mmprof_core::{By, Comparison, Metric};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::Write;

const MAX_CRATES_SHOWN: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum DiffFormat {
    #[default]
    Table,
    Json,
    Csv,
    Markdown,
}

impl DiffFormat {
    /// Writes each table, and a blank line after it.
    pub fn write_tables<'a>(
        self,
        out: &mut dyn Write,
        tables: impl IntoIterator<Item = &'a Table>,
    ) -> Result<()> {
        for table in tables {
            if self == Self::Markdown { table.write_markdown(out) } else { table.write_text(out) }?;
            writeln!(out)?;
        }
        Ok(())
    }
}

pub struct ComparisonReport {
    /// The metric that each row's value holds.
    pub metric: Metric,
    pub counter: CounterInfo,
    /// The heading of the column of keys.
    pub key_heading: String,
    pub rows: Diff<RowKey>,
    /// Present when a side has several crates.
    pub crates: Option<Diff<RowKey>>,
    pub artifact_sizes: Vec<DiffRow<RowKey>>,
    pub spans: Vec<DiffRow<RowKey>>,
    /// Whether the rows are rustc's labels, some of which only wait.
    pub marks_waits: bool,
    pub context: Context,
}

impl ComparisonReport {
    pub fn of(comparison: Comparison, metric: Metric) -> Self {
        let context = Context::of(&comparison);
        let Comparison {
            counter,
            rows,
            key_name,
            crates,
            artifact_sizes,
            spans,
            may_be_of_rustc,
            ..
        } = comparison;
        let marks_waits = may_be_of_rustc && key_name == By::Label.name();
        let mut key_heading = capitalized(key_name);
        if let Some(crates) = &crates {
            key_heading = format!("Crate: {key_name}");
            if crates.rows.iter().all(|row| row.presence != Presence::Both) {
                crate::messages::warn(
                    "the sides have no crate in common; for archived keys, give both to the same depth",
                );
            }
        }
        Self {
            metric,
            counter,
            key_heading,
            rows,
            crates,
            artifact_sizes: artifact_sizes.rows,
            marks_waits,
            context,
            spans,
        }
    }

    pub fn write(
        &self,
        out: &mut dyn Write,
        format: DiffFormat,
        top: usize,
        judgement: Option<&Judgement>,
    ) -> Result<()> {
        match (format, judgement) {
            (DiffFormat::Json, _) => return write_json(out, &self.json(judgement)),
            (DiffFormat::Csv, _) => return self.write_csv(out),
            (DiffFormat::Markdown, Some(judgement)) => write_judgement(judgement, out)?,
            // A failure is an error message, which also shows beside a file of output.
            (DiffFormat::Table, Some(judgement)) if judgement.passes() => {
                writeln!(out, "Passed: {}.\n", sentence(judgement))?
            }
            _ => {}
        }
        write_list(out, &self.context.lines(), format == DiffFormat::Markdown)?;
        let total = &self.rows.total;
        let subject = match self.metric {
            Metric::Time => format!("Total self {}", quantity(&self.counter)),
            Metric::Cpu => "Total CPU time".to_owned(),
            Metric::Memory => "Largest peak memory".to_owned(),
            other => format!("Total {}", other.name()),
        };
        let interval = self.rows.interval.filter(|interval| interval.low < interval.high);
        let interval =
            interval.map(|it| format!("; 95% interval {:+.1}% to {:+.1}%", it.low, it.high));
        let show = |value| amount(&self.counter, value);
        let line = format!(
            "{subject}: {} -> {}, {} ({}){}{}",
            show_spread(total.before, show),
            show_spread(total.after, show),
            show_delta(total.delta(), show),
            percent(total),
            if total.exceeds_spread() == Some(true) { ", beyond the spread" } else { "" },
            interval.unwrap_or_default(),
        );
        writeln!(out, "{}\n", printable(&line))?;
        let crates = self
            .crates
            .as_ref()
            .map(|crates| self.table(&crates.rows, "Crate", MAX_CRATES_SHOWN.min(top)));
        let sizes = artifacts::changes_table(&self.artifact_sizes, top)
            .filter(|_| self.metric != Metric::Size);
        let rows = (!self.rows.rows.is_empty() || self.spans.is_empty())
            .then(|| self.table(&self.rows.rows, &self.key_heading, top));
        let spans = (!self.spans.is_empty())
            .then(|| self.table(&self.spans, "Async span, by mean time", top));
        format.write_tables(out, [crates, rows, spans, sizes].iter().flatten())?;
        let repeats =
            matches!(self.metric, Metric::Count | Metric::Size) && total.exceeds_spread().is_none();
        if repeats { Ok(()) } else { write_noise_note(out, total) }
    }

    fn table(&self, rows: &[DiffRow<RowKey>], key_heading: &str, top: usize) -> Table {
        let has_counts = rows.iter().any(|row| row.count.before.max > 0 || row.count.after.max > 0);
        let (mut table, rows) = (change_table(key_heading), worth_showing(rows, top));
        for row in &rows {
            let key = format!("{}{}", row.key, wait_mark(row.key.name(), self.marks_waits));
            table
                .rows
                .push(change_row(&row.value, share_of(row), &key, |it| amount(&self.counter, it)));
        }
        if has_counts {
            let show = |count| Some(show_spread(count, |count| count.to_string()));
            table.add_column("Count before", rows.iter().map(|row| show(row.count.before)));
            table.add_column("after", rows.iter().map(|row| show(row.count.after)));
            let moved = |row: &&DiffRow<RowKey>| {
                Some(format!("{:+}{}", row.count.delta(), star(count_moved(row))))
            };
            table.add_column("change", rows.iter().map(moved));
        }
        table
    }

    fn json(&self, judgement: Option<&Judgement>) -> Value {
        let rows = |rows: &[DiffRow<RowKey>]| -> Value {
            let row = |row: &DiffRow<RowKey>| {
                let mut entry = row_json(row, "value");
                if self.metric == Metric::Time {
                    (entry["time"], entry["count"]) =
                        (change_json(&row.value), change_json(&row.count));
                }
                entry
            };
            rows.iter().map(row).collect()
        };
        let mut total = change_json(&self.rows.total);
        total["interval"] = json!(self.rows.interval);
        json!({
            "metric": self.metric.name(),
            "counter": self.counter,
            "total": total,
            "context": self.context,
            "gate": judgement.map(judgement_json),
            "crates": self.crates.as_ref().map(|crates| rows(&crates.rows)),
            "rows": rows(&self.rows.rows),
            "spans": rows(&self.spans),
            "artifact_sizes": Value::from_iter(self.artifact_sizes.iter().map(|row| row_json(row, "size"))),
        })
    }

    fn write_csv(&self, out: &mut dyn Write) -> Result<()> {
        let headings =
            format!("key,presence,unit,{CHANGE_HEADINGS},count_before,count_after,count_change");
        let record = |key: &str, row: &DiffRow<RowKey>| {
            let mut cells = vec![
                csv_text(key),
                format!("{:?}", row.presence).to_lowercase(),
                csv_text(self.counter.base_unit()),
            ];
            cells.extend(change_cells(&row.value));
            let count = if self.metric == Metric::Count { &row.value } else { &row.count };
            let counts = [count.before.median.into(), count.after.median.into(), count.delta()];
            let is_known = matches!(self.metric, Metric::Time | Metric::Count);
            cells.extend(
                counts.map(|count| if is_known { count.to_string() } else { String::new() }),
            );
            cells
        };
        let rows = self.rows.rows.iter().map(|row| record(&row.key, row));
        let spans = self.spans.iter().map(|row| record(&spans::key_of_mean(&row.key), row));
        let headings = Vec::from_iter(headings.split(','));
        write_csv(out, &headings, rows.chain(spans).chain(self.context.records(headings.len())))
    }
}

/// Returns true if the row's count changed. Counts repeat exactly, so one run a side is enough.
fn count_moved(row: &DiffRow<RowKey>) -> bool {
    row.count.exceeds_spread().unwrap_or(row.count.delta() != 0)
}

/// Selects `top` rows. A third are the costliest, so that those show even when nothing changed.
/// The rest are the significant changes, and then the largest of the others.
fn worth_showing(rows: &[DiffRow<RowKey>], top: usize) -> Vec<&DiffRow<RowKey>> {
    let mut by_cost = Vec::from_iter(0..rows.len());
    let mut by_change = by_cost.clone();
    by_cost.sort_by_key(|&index| {
        Reverse(rows[index].value.before.median.max(rows[index].value.after.median))
    });
    // The largest changes come first even if they are noisy, ahead of small significant ones.
    let is_real = |row: &DiffRow<RowKey>| {
        row.value.exceeds_spread() == Some(true)
            || count_moved(row)
            || row.presence != Presence::Both
    };
    by_change.sort_by_key(|&index| index >= top.div_ceil(3) && !is_real(&rows[index]));

    let mut chosen = BTreeSet::from_iter(by_cost.into_iter().take(top / 3));
    for index in by_change {
        if chosen.len() < top {
            chosen.insert(index);
        }
    }
    chosen.into_iter().map(|index| &rows[index]).collect()
}
