use super::row_limit;
use crate::Outcome;
use crate::archive::StoreArgs;
use crate::filter_args::FilterArgs;
use crate::input::Input;
use crate::load::{By, NO_ITEM, Row, load, merge, same_counter};
use crate::output::{Output, write_json};
use crate::report::summary::{rows_table, write_overview};
use crate::saved::SavedSummary;
use crate::table::{Format, csv_text, write_csv};
use crate::text;
use anyhow::Result;
use std::cmp::Reverse;
use std::path::PathBuf;

/// Show where the time went
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof summarize target/mmprof/profiles
  mmprof summarize target/mmprof/profiles --by item --top 30
  mmprof summarize app-0001234 --by item --label typeck
  mmprof summarize app-0001234 --format json -o app.json")]
pub struct Args {
    /// Profiles, folders of them, saved JSON summaries or archived keys
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// What a row is
    #[arg(long, value_enum, default_value_t)]
    by: By,
    /// How many rows to show; 0 for all [default: 15 in a table, all otherwise]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// The order of the rows
    #[arg(long, value_enum, default_value = "self")]
    sort: Sort,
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

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sort {
    #[value(name = "self")]
    SelfTime,
    Total,
    Count,
    Name,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    summary: SavedSummary,
    by: &'static str,
    /// `query_data` always has every label, so that the file can be compared later.
    rows: &'a [Row],
}

pub fn run(args: &Args) -> Result<Outcome> {
    let inputs =
        Input::expand_all(&args.inputs, |word| args.store.expand(word, args.by, &args.filter))?;
    let all = load(&inputs, args.by, &args.filter)?.all;
    let counter = same_counter(&all)?;
    // A thread id means nothing across processes.
    let names_crate = args.by == By::Thread && all.len() > 1;
    let mut rows = merge(all.iter().flat_map(|loaded| {
        let key = move |row: &Row| {
            if names_crate {
                format!("{}: {}", loaded.crate_name, row.key)
            } else {
                row.key.clone()
            }
        };
        loaded.rows.iter().map(move |row| Row { key: key(row), ..*row })
    }));
    match args.sort {
        Sort::SelfTime => {}
        Sort::Total => rows.sort_by_key(|row| Reverse(row.total_time)),
        Sort::Count => rows.sort_by_key(|row| Reverse(row.count)),
        Sort::Name => rows.sort_by(|a, b| a.key.cmp(&b.key)),
    }
    if rows.is_empty() && !args.filter.is_empty() {
        text::note("no interval matches the filters; labels and kinds must match exactly");
    } else if args.by == By::Item && rows.iter().all(|row| row.key == NO_ITEM) {
        text::note(
            "there are no query keys to name items by; record with `mmprof record`, or give rustc `-Zself-profile-events=default,query-keys`",
        );
    }

    let top = row_limit(args.top.unwrap_or(if args.format == Format::Table { 15 } else { 0 }));
    let top_rows = &rows[..top.min(rows.len())];
    args.output.write(&inputs, |out| match args.format {
        Format::Table => {
            write_overview(out, &all, &counter)?;
            rows_table(&rows, top, args.by, &counter).write_text(out)
        }
        Format::Json => {
            let summary =
                SavedSummary::merged(all.into_iter().map(|loaded| loaded.summary).collect());
            write_json(out, &Json { summary, by: args.by.name(), rows: top_rows })
        }
        Format::Csv => {
            let record = |row: &Row| {
                let numbers = [row.self_time, row.total_time, row.count, row.cache_hits]
                    .map(|number| number.to_string());
                [csv_text(&row.key)]
                    .into_iter()
                    .chain(numbers)
                    .chain([csv_text(counter.base_unit())])
                    .collect()
            };
            write_csv(
                out,
                &[args.by.name(), "self", "total", "count", "cache_hits", "unit"],
                top_rows.iter().map(record),
            )
        }
    })?;
    Ok(Outcome::Done)
}
