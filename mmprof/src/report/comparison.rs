//! Prints what changed between two sides.

use super::artifacts;
use super::summary::{heading, marked};
use crate::output::write_json;
use crate::table::{Table, csv_text, write_csv};
use crate::text::{amount, plural, printable, quantity};
use analyzeme::build::{By, Comparison, Runs};
use analyzeme::{Change, CounterInfo, Diff, DiffRow, Presence, Spread};
use anyhow::Result;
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

pub struct ComparisonReport {
    pub counter: CounterInfo,
    /// What the rows are keyed by, as a column's heading.
    pub key_heading: String,
    pub rows: Diff,
    /// Present when a side has several crates.
    pub crates: Option<Diff>,
    pub artifact_sizes: Vec<DiffRow>,
}

impl ComparisonReport {
    pub fn of(base: &Runs, change: &Runs, by: By) -> Result<Self> {
        let Comparison { counter, rows, crates, artifact_sizes, .. } =
            Comparison::between(base, change)?;
        let mut key_heading = heading(by);
        if let Some(crates) = &crates {
            key_heading = format!("Crate: {}", by.name());
            if crates.rows.iter().all(|row| row.presence != Presence::Both) {
                crate::text::warn(
                    "the sides have no crate in common; for archived keys, give both to the same depth",
                );
            }
        }
        Ok(Self { counter, key_heading, rows, crates, artifact_sizes: artifact_sizes.rows })
    }

    pub fn write(&self, out: &mut dyn Write, format: DiffFormat, top: usize) -> Result<()> {
        match format {
            DiffFormat::Json => return write_json(out, &self.json()),
            DiffFormat::Csv => return self.write_csv(out),
            DiffFormat::Table | DiffFormat::Markdown => {}
        }
        let total = &self.rows.total;
        let line = format!(
            "Total self {}: {} -> {}, {} ({}){}",
            quantity(&self.counter),
            self.spread(total.before),
            self.spread(total.after),
            self.signed(total.delta()),
            percent(total),
            if total.exceeds_spread() == Some(true) { ", beyond the spread" } else { "" }
        );
        writeln!(out, "{}\n", printable(&line))?;
        let crates = self
            .crates
            .as_ref()
            .map(|crates| self.table(crates, "Crate", MAX_CRATES_SHOWN.min(top)));
        let sizes = artifacts::changes_table(&self.artifact_sizes, top);
        for table in
            crates.into_iter().chain([self.table(&self.rows, &self.key_heading, top)]).chain(sizes)
        {
            if format == DiffFormat::Markdown {
                table.write_markdown(out)?
            } else {
                table.write_text(out)?
            }
            writeln!(out)?;
        }
        write_noise_note(out, total)
    }

    fn spread(&self, spread: Spread) -> String {
        show_spread(spread, |value| amount(&self.counter, value))
    }

    fn signed(&self, delta: i128) -> String {
        show_delta(delta, |value| amount(&self.counter, value))
    }

    fn table(&self, diff: &Diff, key_heading: &str, top: usize) -> Table {
        let has_counts =
            diff.rows.iter().any(|row| row.count.before.max > 0 || row.count.after.max > 0);
        let mut table = Table::new(["Before", "After", "Change", "%"]);
        table.headings.extend(
            has_counts
                .then(|| ["Count before", "after", "change"].map(String::from))
                .into_iter()
                .flatten(),
        );
        table.headings.push(key_heading.to_owned());
        for row in worth_showing(&diff.rows, top) {
            let star = |is_marked| if is_marked { "*" } else { " " };
            let share = share_of(row);
            let change =
                self.signed(row.time.delta()) + star(row.time.exceeds_spread() == Some(true));
            let mut cells =
                vec![self.spread(row.time.before), self.spread(row.time.after), change, share];
            if has_counts {
                cells.extend(
                    [row.count.before, row.count.after]
                        .map(|count| show_spread(count, |count| count.to_string())),
                );
                cells.push(format!("{:+}{}", row.count.delta(), star(count_moved(row))));
            }
            cells.push(marked(&row.key));
            table.rows.push(cells);
        }
        table
    }

    fn json(&self) -> Value {
        let rows = |diff: &Diff| -> Value {
            let row = |row: &DiffRow| json!({"key": row.key, "presence": row.presence, "time": change_json(&row.time), "count": change_json(&row.count)});
            diff.rows.iter().map(row).collect()
        };
        json!({"counter": self.counter, "total": change_json(&self.rows.total), "crates": self.crates.as_ref().map(rows), "rows": rows(&self.rows), "artifact_sizes": artifacts::changes_json(&self.artifact_sizes)})
    }

    fn write_csv(&self, out: &mut dyn Write) -> Result<()> {
        let headings =
            format!("key,presence,unit,{CHANGE_HEADINGS},count_before,count_after,count_change");
        let record = |row: &DiffRow| {
            let mut cells = vec![
                csv_text(&row.key),
                format!("{:?}", row.presence).to_lowercase(),
                csv_text(self.counter.base_unit()),
            ];
            cells.extend(change_cells(&row.time));
            cells.extend([
                row.count.before.median.to_string(),
                row.count.after.median.to_string(),
                row.count.delta().to_string(),
            ]);
            cells
        };
        write_csv(out, &headings.split(',').collect::<Vec<_>>(), self.rows.rows.iter().map(record))
    }
}

pub fn write_noise_note(out: &mut dyn Write, total: &Change) -> Result<()> {
    let runs = format!("{} before, {} after", plural(total.before.runs, "run"), total.after.runs);
    let note = match total.exceeds_spread() {
        Some(_) => "median (minimum..maximum). A star marks a change beyond the spread.",
        None => "the noise is unknown. Give several runs a side to measure it.",
    };
    Ok(writeln!(out, "{runs}: {note}")?)
}

pub fn change_json(change: &Change) -> Value {
    json!({
        "before": change.before,
        "after": change.after,
        "change": change.delta().clamp(i64::MIN.into(), i64::MAX.into()) as i64,
        "percent": change.percent(),
        "exceeds_spread": change.exceeds_spread(),
    })
}

/// The CSV headings of [`change_cells`].
pub const CHANGE_HEADINGS: &str =
    "before_min,before,before_max,after_min,after,after_max,change,percent,exceeds_spread";

pub fn change_cells(change: &Change) -> Vec<String> {
    let mut cells = [change.before, change.after].map(spread_cells).concat();
    cells.extend([
        change.delta().to_string(),
        change.percent().map(|percent| format!("{percent:.2}")).unwrap_or_default(),
        change.exceeds_spread().map(|exceeds| exceeds.to_string()).unwrap_or_default(),
    ]);
    cells
}

pub fn spread_cells(spread: Spread) -> [String; 3] {
    [spread.min, spread.median, spread.max].map(|value| value.to_string())
}

pub fn show_spread(spread: Spread, show: impl Fn(u64) -> String) -> String {
    match spread.width() {
        0 => show(spread.median),
        _ => format!("{} ({}..{})", show(spread.median), show(spread.min), show(spread.max)),
    }
}

pub fn show_delta(delta: i128, show: impl Fn(u64) -> String) -> String {
    format!("{}{}", if delta < 0 { '-' } else { '+' }, show(delta.unsigned_abs() as u64))
}

pub fn share_of(row: &DiffRow) -> String {
    match row.presence {
        Presence::New => "new".to_owned(),
        Presence::Gone => "gone".to_owned(),
        Presence::Both => percent(&row.time),
    }
}

pub fn percent(change: &Change) -> String {
    change.percent().map_or_else(|| "-".to_owned(), |percent| format!("{percent:+.2}%"))
}

/// Counts repeat exactly, so one run a side is enough to trust them.
fn count_moved(row: &DiffRow) -> bool {
    row.count.exceeds_spread().unwrap_or(row.count.delta() != 0)
}

/// A third of the room goes to the costliest rows, so that they show even when nothing changed.
/// The rest goes to real changes, then to the largest others.
fn worth_showing(rows: &[DiffRow], top: usize) -> Vec<&DiffRow> {
    let mut by_cost = Vec::from_iter(0..rows.len());
    let mut by_change = by_cost.clone();
    by_cost.sort_by_key(|&index| {
        Reverse(rows[index].time.before.median.max(rows[index].time.after.median))
    });
    // The largest changes come first whatever their noise, ahead of many small and certain ones.
    let is_real = |row: &DiffRow| {
        row.time.exceeds_spread() == Some(true)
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
