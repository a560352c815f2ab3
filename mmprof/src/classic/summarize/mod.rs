mod common;
mod diff;

use crate::classic::opened::renamed;
use crate::classic::summarize::common::{Read, read, show, show_exactly, widest, write_dotted};
use crate::outcome::Outcome;
use crate::output::{NO_INPUTS, Output};
use crate::table::Table;
use analyzeme::{Aggregate, AggregateRow, QueryData, Run};
use anyhow::{Result, ensure};
use clap::Parser;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

/// Totals profiles by label
#[derive(Parser)]
#[command(name = "summarize", version)]
enum Command {
    /// Print a profile's totals
    Summarize {
        /// The profile, or its name without the extension
        file_prefix: PathBuf,
        /// Write <stem>.json instead
        #[arg(long)]
        json: bool,
        /// Leave out rows below this share of the total time
        #[arg(short, long, default_value_t = 0.0)]
        percent_above: f64,
    },
    /// Print what changed between two profiles or saved summaries
    Diff {
        base: PathBuf,
        change: PathBuf,
        /// Leave out labels that hold this text
        #[arg(short, long)]
        exclude: Vec<String>,
        /// Write <change stem>.json instead
        #[arg(long)]
        json: bool,
    },
    /// Print the smallest and largest self times and spreads over repeated runs
    Aggregate {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
}

pub fn run() -> Result<Outcome> {
    match Command::parse() {
        Command::Summarize { file_prefix, json, percent_above } => {
            ensure!(
                (0.0..=100.0).contains(&percent_above),
                "`--percent-above` must be between 0 and 100"
            );
            let summary = read(&file_prefix)?;
            if json {
                Output::to(renamed(summary.input.path(), "json")).write([&summary.input], |out| {
                    Ok(serde_json::to_writer(out, &summary.results)?)
                })
            } else {
                Output::default()
                    .write(NO_INPUTS, |out| write_summary(out, &summary, percent_above))
            }
        }
        Command::Diff { base, change, exclude, json } => {
            diff::run(&read(&base)?, &read(&change)?, &exclude, json)
        }
        Command::Aggregate { files } => {
            let all = files.iter().map(|file| read(file)).collect::<Result<Vec<_>>>()?;
            Output::default().write(NO_INPUTS, |out| write_aggregate(out, &all))
        }
    }?;
    Ok(Outcome::Done)
}

fn write_summary(
    out: &mut dyn Write,
    Read { results, counter, .. }: &Read,
    percent_above: f64,
) -> Result<()> {
    let share = |row: &QueryData| {
        row.self_time.as_secs_f64() * 100.0
            / results.total_time.as_secs_f64().max(f64::MIN_POSITIVE)
    };
    let rows: Vec<_> =
        results.query_data.iter().filter(|row| share(row) >= percent_above).collect();
    let mut table = Table::new(["Item", "Self time", "% of total time", "Time", "Item count"]);
    table.rows.extend(rows.iter().map(|row| {
        vec![
            row.label.clone(),
            show(counter, row.self_time),
            format!("{:.3}", share(row)),
            show(counter, row.time),
            row.invocation_count.to_string(),
        ]
    }));
    let mut optional_column = |heading: &str, cell: &dyn Fn(&QueryData) -> String| {
        let blank = cell(&QueryData::default());
        if results.query_data.iter().any(|row| cell(row) != blank) {
            table.headings.push(heading.to_owned());
            table.rows.iter_mut().zip(&rows).for_each(|(cells, row)| cells.push(cell(row)));
        }
    };
    optional_column("Cache hits", &|row| row.number_of_cache_hits.to_string());
    optional_column("Blocked time", &|row| show(counter, row.blocked_time));
    optional_column("Incremental load time", &|row| show(counter, row.incremental_load_time));
    optional_column("Incremental result hashing time", &|row| {
        show(counter, row.incremental_hashing_time)
    });
    write_dotted(out, table, widest(results.query_data.iter().map(|row| &*row.label)))?;

    writeln!(out, "Total cpu time: {}", show_exactly(counter, results.total_time))?;
    if percent_above > 0.0 {
        writeln!(
            out,
            "Filtered results account for {:.3}% of total time.",
            rows.iter().fold(0.0, |sum, row| sum + share(row))
        )?;
    }
    let mut sizes = Table::new(["Item", "Artifact Size"]);
    sizes.rows.extend(
        results
            .artifact_sizes
            .iter()
            .map(|size| vec![size.label.clone(), format!("{} bytes", size.value)]),
    );
    sizes.write_ruled(out)
}

fn write_aggregate(out: &mut dyn Write, all: &[Read]) -> Result<()> {
    const SHOWN: usize = 10;
    let mut rows =
        Aggregate::of(&all.iter().map(|summary| Run::from(&summary.results)).collect::<Vec<_>>())
            .rows;
    type Figure = fn(&AggregateRow) -> u64;
    let figures: [(_, Figure); 2] =
        [("durations", |row| row.value.median), ("spreads", |row| row.value.width())];
    for (name, figure) in figures {
        rows.sort_by_key(figure);
        let smallest: Vec<_> = rows.iter().take(SHOWN).collect();
        for (end, shown) in
            [("Smallest", smallest), ("Largest", rows.iter().rev().take(SHOWN).collect())]
        {
            writeln!(out, "{end} {} {name}:", shown.len())?;
            let mut table = Table::new(["Item", "Minimum", "Median", "Maximum", "Spread"]);
            for AggregateRow { key, value: time, .. } in shown {
                let times = [time.min, time.median, time.max, time.width()]
                    .map(|time| show(&all[0].counter, Duration::from_nanos(time)));
                table.rows.push([key.clone()].into_iter().chain(times).collect());
            }
            let width = widest(table.rows.iter().map(|row| &*row[0]));
            write_dotted(out, table, width)?;
        }
    }
    Ok(())
}
