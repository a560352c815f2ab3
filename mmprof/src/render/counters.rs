//! Prints whole-process counters, for one build or as a comparison of two.

use super::change::{
    CHANGE_HEADINGS, change_cells, change_json, percent, share_of, write_noise_note,
};
use super::change::{change_row, change_table, row_json};
use super::comparison::DiffFormat;
use super::context::Context;
use super::page::write_list;
use crate::output::write_json;
use crate::table::{Table, csv_text, write_csv};
use crate::text;
use crate::text::duration;
use crate::text::printable;
use analyzeme::{Change, Diff, DiffRow, Run, Spread};
use anyhow::Result;
use mmprof_core::profilers::counters::UnitCounts;
use mmprof_core::recording::{Cost, ProcessCosts, Reading};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;

/// The compilations of one run.
pub type Counts = Vec<UnitCounts>;

struct Missing {
    cost: Cost,
    reason: String,
}

fn costs_of<'a>(
    units: impl IntoIterator<Item = &'a UnitCounts>,
) -> impl Iterator<Item = &'a ProcessCosts> {
    units.into_iter().map(|unit| &unit.costs)
}

fn missing_in<'a>(units: impl Iterator<Item = &'a UnitCounts> + Clone) -> Vec<Missing> {
    let missing = |cost: Cost| match cost.over(costs_of(units.clone())) {
        Reading::Missing(reason) => Some(Missing { cost, reason }),
        Reading::Count(_) => None,
    };
    Cost::ALL.into_iter().filter_map(missing).collect()
}

/// Lists the missing counters, grouped by reason.
fn write_missing(out: &mut dyn Write, missing: &[Missing]) -> Result<()> {
    for group in missing.chunk_by(|a, b| a.reason == b.reason) {
        let names: Vec<_> = group.iter().map(|it| it.cost.key().replace('_', " ")).collect();
        writeln!(out, "Missing: {} ({})\n", names.join(", "), printable(&group[0].reason))?;
    }
    Ok(())
}

/// Prints the costliest `top` compilations, and one row for the rest.
pub fn write_build(out: &mut dyn Write, mut units: Counts, top: usize) -> Result<()> {
    let counted = Cost::ALL.into_iter().find(|cost| cost.over(costs_of(&units)).count().is_some());
    units.sort_by_key(|unit| Reverse(counted.and_then(|cost| unit.costs.get(cost))));
    let row = |units: &[UnitCounts], name: &str| {
        let cell = |cost: Cost| {
            cost.over(costs_of(units))
                .count()
                .map_or("missing".to_owned(), |value| show(cost, value))
        };
        Cost::ALL.map(cell).into_iter().chain([name.to_owned()]).collect()
    };
    let mut table = Table::new(Cost::ALL.map(Cost::heading).into_iter().chain(["Crate"]));
    let (shown, rest) = units.split_at(top.min(units.len()));
    table.rows.extend(shown.chunks(1).map(|unit| row(unit, &unit[0].crate_name)));
    if !rest.is_empty() {
        table.rows.push(row(rest, &format!("({} more)", rest.len())));
    }
    if units.len() > 1 {
        table.rows.push(row(&units, "(the whole build)"));
    }
    table.write_text(out)?;
    writeln!(out)?;
    write_missing(out, &missing_in(units.iter()))
}

struct Compared {
    cost: Cost,
    total: Change,
    crates: Vec<DiffRow>,
}

impl Compared {
    /// Compares the sides by `cost`, which every compilation must have.
    fn of(cost: Cost, base: &[Counts], change: &[Counts]) -> Self {
        let spread = |side: &[Counts]| {
            Spread::of(side.iter().filter_map(|build| cost.over(costs_of(build)).count()))
        };
        let by_crate = |build: &Counts| {
            let mut crates = BTreeMap::<_, Vec<_>>::new();
            for unit in build {
                crates.entry(&unit.crate_name).or_default().push(&unit.costs);
            }
            let mut run = Run::new();
            for (name, units) in crates {
                run.add(name, cost.over(units).count().unwrap_or_default(), 0);
            }
            run
        };
        let runs = |side: &[Counts]| side.iter().map(by_crate).collect::<Vec<_>>();
        let crates = Diff::between(&runs(base), &runs(change)).rows;
        Self { cost, total: Change::new(spread(base), spread(change)), crates }
    }

    fn cells(&self, change: &Change, share: String, name: &str) -> Vec<String> {
        change_row(change, share, name, |value| show(self.cost, value))
    }
}

pub struct CounterComparison {
    counted: Vec<Compared>,
    missing: Vec<Missing>,
}

impl CounterComparison {
    pub fn of(base: &[Counts], change: &[Counts]) -> Self {
        let missing = missing_in(base.iter().chain(change).flatten());
        let is_counted = |cost: &Cost| missing.iter().all(|it| it.cost != *cost);
        let counted = Cost::ALL.into_iter().filter(is_counted);
        Self { counted: counted.map(|it| Compared::of(it, base, change)).collect(), missing }
    }

    pub fn write(
        &self,
        out: &mut dyn Write,
        format: DiffFormat,
        top: usize,
        context: &Context,
    ) -> Result<()> {
        match format {
            DiffFormat::Json => return write_json(out, &self.json(context)),
            DiffFormat::Csv => return self.write_csv(out, context),
            DiffFormat::Table | DiffFormat::Markdown => {
                write_list(out, &context.lines(), format == DiffFormat::Markdown)?
            }
        }
        format.write_tables(out, &self.tables(top))?;
        write_missing(out, &self.missing)?;
        self.counted.first().map_or(Ok(()), |first| write_noise_note(out, &first.total))
    }

    /// Returns tables of each counter's total, and of the crates by the least noisy counter.
    fn tables(&self, top: usize) -> Vec<Table> {
        let mut totals = change_table("Counter");
        for cost in Cost::ALL {
            totals.rows.push(match self.counted.iter().find(|it| it.cost == cost) {
                Some(it) => it.cells(&it.total, percent(&it.total), cost.heading()),
                None => ["missing", "missing", "", "", cost.heading()].map(String::from).into(),
            });
        }
        let Some(first) = self.counted.first().filter(|first| first.crates.len() > 1) else {
            return vec![totals];
        };
        let mut crates = change_table(&format!("{} of crate", first.cost.heading()));
        let rows = first.crates.iter().take(top);
        crates.rows.extend(rows.map(|row| first.cells(&row.value, share_of(row), &row.key)));
        vec![totals, crates]
    }

    fn json(&self, context: &Context) -> Value {
        let counted = self.counted.iter().map(|Compared { cost, total, crates }| {
            let crates: Value = crates.iter().map(|row| row_json(row, "value")).collect();
            (
                cost.key(),
                json!({"unit": cost.unit(), "total": change_json(total), "crates": crates}),
            )
        });
        let missing = self.missing.iter().map(|it| (it.cost.key(), it.reason.as_str()));
        json!({"counters": Value::from_iter(counted), "missing": Value::from_iter(missing), "context": context})
    }

    /// Writes the CSV, in which a total has an empty crate, and a missing counter has only its
    /// reason.
    fn write_csv(&self, out: &mut dyn Write, context: &Context) -> Result<()> {
        let headings = format!("counter,crate,unit,{CHANGE_HEADINGS},missing");
        let headings: Vec<_> = headings.split(',').collect();
        let record = |cost: Cost, name: &str, values: Vec<String>, reason: &str| {
            let mut cells =
                [vec![cost.key(), csv_text(name), cost.unit().to_owned()], values].concat();
            cells.resize(headings.len() - 1, String::new());
            cells.push(csv_text(reason));
            cells
        };
        let mut records = Vec::new();
        for Compared { cost, total, crates } in &self.counted {
            records.push(record(*cost, "", change_cells(total), ""));
            records.extend(
                crates.iter().map(|row| record(*cost, &row.key, change_cells(&row.value), "")),
            );
        }
        records.extend(self.missing.iter().map(|it| record(it.cost, "", Vec::new(), &it.reason)));
        records.extend(context.records(headings.len()));
        write_csv(out, &headings, records)
    }
}

fn show(cost: Cost, value: u64) -> String {
    match cost {
        Cost::CpuTime => duration(value),
        Cost::PeakMemory => text::bytes(value),
        _ => value.to_string(),
    }
}
