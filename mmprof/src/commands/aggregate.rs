use super::choices::ByArg;
use crate::filter_args::FilterArgs;
use crate::load::load_side;
use crate::outcome::Outcome;
use crate::output::{Output, write_json};
use crate::render::change::{show_spread, spread_cells};
use crate::render::spans::key_of_mean;
use crate::render::summary::wait_mark;
use crate::store_args::StoreArgs;
use crate::table::{Format, Table, csv_text, row_limit, write_csv};
use crate::text::capitalized;
use crate::text::{amount, plural, printable, quantity};
use analyzeme::{Aggregate, AggregateRow};
use anyhow::Result;
use mmprof_core::archive::Contents;
use mmprof_core::{Build, By, Metric};
use std::path::{Path, PathBuf};

/// Show how much each row varies over repeated runs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mmprof aggregate run1/ run2/ run3/\n  mmprof aggregate runs/* --by thread"
)]
pub struct Args {
    /// The runs, as for `diff`
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// What a row is
    #[arg(long, value_enum, default_value_t)]
    by: ByArg,
    /// How many rows a table shows; 0 for all
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    store: StoreArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let (by, filter) = (By::from(args.by), args.filter.filter());
    let find = |word: &Path| args.store.find_runs(word, Contents::enough_for(by, &filter));
    let side = load_side(&args.runs, find, Metric::Time, by, &filter)?;
    let counter = side.runs.counter();
    let Aggregate { total, mut rows, .. } = side.runs.aggregate();
    let mut spans = side.runs.aggregate_spans();
    if args.format == Format::Table {
        rows.truncate(row_limit(args.top));
        spans.truncate(row_limit(args.top));
    }
    for mut span in spans {
        span.key = key_of_mean(&span.key);
        rows.push(span);
    }
    let show = |value| amount(counter, value);
    args.output.write(side.builds.iter().flat_map(Build::files), |out| match args.format {
        Format::Json => {
            write_json(out, &serde_json::json!({"counter": counter, "total": total, "rows": rows}))
        }
        Format::Csv => {
            let record = |row: &AggregateRow| {
                let figures = [row.value, row.count].into_iter().flat_map(spread_cells);
                [csv_text(&row.key), csv_text(counter.base_unit())]
                    .into_iter()
                    .chain(figures)
                    .collect()
            };
            let headings = [
                by.name(),
                "unit",
                "min",
                "median",
                "max",
                "count_min",
                "count_median",
                "count_max",
            ];
            write_csv(out, &headings, rows.iter().map(record))
        }
        Format::Table => {
            let quantity = printable(quantity(counter));
            writeln!(
                out,
                "Total self {quantity} over {}: {}\n",
                plural(total.runs, "run"),
                show_spread(total, show)
            )?;
            let mut table = Table::new([
                "Minimum",
                "Median",
                "Maximum",
                "Spread",
                "Count",
                &capitalized(by.name()),
            ]);
            let marks_waits = by == By::Label && side.runs.may_be_of_rustc();
            for AggregateRow { key, value: time, count, .. } in &rows {
                let width = match time.median {
                    0 => "-".to_owned(),
                    median => format!("{:.1}%", time.width() as f64 * 100.0 / median as f64),
                };
                let count = show_spread(*count, |count| count.to_string());
                table.rows.push(vec![
                    show(time.min),
                    show(time.median),
                    show(time.max),
                    width,
                    count,
                    format!("{key}{}", wait_mark(key, marks_waits)),
                ]);
            }
            table.write_text(out)
        }
    })?;
    Ok(Outcome::Done)
}
