use super::choices::ByArg;
use crate::filter_args::FilterArgs;
use crate::load::summarize;
use crate::messages;
use crate::outcome::Outcome;
use crate::output::{Output, write_json};
use crate::render::artifacts::sizes_table;
use crate::render::items::write_items;
use crate::render::percentiles;
use crate::render::spans::{gauges_table, key_of_sum, spans_table};
use crate::render::summary::{summary_table, write_overview};
use crate::store_args::StoreArgs;
use crate::table::{Format, csv_text, row_limit, write_csv};
use analyzeme::{Durations, Row};
use anyhow::{Result, ensure};
use clap::builder::ArgPredicate;
use mmprof_core::archive::Contents;
use mmprof_core::{BuildSummary, By, ItemRow, OwnerKind};
use std::cmp::Ordering;
use std::path::PathBuf;

/// Show where the time went
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof summarize target/mmprof/profiles
  mmprof summarize target/mmprof/profiles --by item --top 30
  mmprof summarize app-0001234 --by item --label typeck
  mmprof summarize server-0001234 --by arg --field route --label request --percentiles
  mmprof summarize app-0001234 --format json -o app.json")]
pub struct Args {
    /// Profiles, directories of them, saved JSON summaries or archived keys
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// What a row is
    #[arg(
        long,
        value_enum,
        default_value_t,
        default_value_if("field", ArgPredicate::IsPresent, "arg")
    )]
    by: ByArg,
    /// Group by one argument: the name of a `tracing` field, or a position from 1
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// How many rows to show; 0 for all [default: 15 in a table, all otherwise]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// The order of the rows
    #[arg(long, value_enum, default_value = "self")]
    sort: Sort,
    /// Add the minimum, median, 99th percentile and maximum of the durations in each row
    #[arg(long)]
    percentiles: bool,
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

impl Sort {
    fn compare(self, a: &Row, b: &Row) -> Ordering {
        match self {
            Self::SelfTime => b.self_time.cmp(&a.self_time),
            Self::Total => b.total_time.cmp(&a.total_time),
            Self::Count => b.count.cmp(&a.count),
            Self::Name => a.key.cmp(&b.key),
        }
    }
}

#[derive(serde::Serialize)]
#[serde(untagged)]
enum Rows<'a> {
    Plain(&'a [Row]),
    Items(&'a [ItemRow]),
}

#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    summary: &'a BuildSummary,
    by: &'static str,
    /// `query_data` always has every label, so that the file can be compared later.
    rows: Rows<'a>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let (by, mut filter) = (By::from(args.by), args.filter.filter());
    if args.percentiles {
        filter = filter.keeping_durations();
    }
    if let Some(field) = &args.field {
        ensure!(by == By::Arg, "`--field` chooses an argument, so it goes with `--by arg`");
        filter = filter.by_field(field);
    }
    let build = args.store.find_all(&args.inputs, Contents::enough_for(by, &filter))?;
    let summary = summarize(&build, by, &filter)?;
    let (counter, mut items) = (&summary.counter, summary.items());
    let mut rows = match by {
        By::Item => items.iter().map(|item| item.row.clone()).collect(),
        _ => summary.rows(),
    };
    rows.sort_by(|a, b| args.sort.compare(a, b));
    items.sort_by(|a, b| args.sort.compare(&a.row, &b.row));
    let (spans, gauges) = (summary.spans(), summary.gauges());
    let has_other_tables = !spans.is_empty() || !gauges.is_empty();
    if rows.is_empty() && !has_other_tables && !args.filter.is_empty() {
        messages::note("no interval matches the filters; labels and kinds must match exactly");
    } else if rows.is_empty() && !has_other_tables {
        messages::note("there are no intervals; `mmprof events` and timelines show marks");
    } else if items.iter().all(|item| item.kind != OwnerKind::Item)
        && summary.profiles.iter().any(|profile| profile.lacks_query_keys)
    {
        messages::note(
            "there are no query keys to name items by; record with `mmprof record`, or give rustc `-Zself-profile-events=default,query-keys`",
        );
    }

    let top = row_limit(args.top.unwrap_or(if args.format == Format::Table { 15 } else { 0 }));
    let top_rows = &rows[..top.min(rows.len())];
    args.output.write(build.files(), |out| match args.format {
        Format::Table => {
            write_overview(out, &summary)?;
            match by {
                By::Item => write_items(out, &items, top, counter)?,
                _ if rows.is_empty() && has_other_tables => {}
                _ => summary_table(&summary, &rows, top).write_text(out)?,
            }
            let sizes = sizes_table(summary.artifact_sizes(), top);
            let tables = [spans_table(&spans, top, counter), gauges_table(&gauges, top), sizes];
            for table in tables.into_iter().flatten() {
                writeln!(out)?;
                table.write_text(out)?;
            }
            Ok(())
        }
        Format::Json => {
            let rows = match by {
                By::Item => Rows::Items(&items[..top_rows.len()]),
                _ => Rows::Plain(top_rows),
            };
            write_json(out, &Json { summary: &summary, by: by.name(), rows })
        }
        Format::Csv => {
            let mut headings = vec![by.name(), "self", "total", "count", "cache_hits", "unit"];
            if args.percentiles {
                headings.extend(percentiles::NAMES);
            }
            let record = |key: &str, numbers: [u64; 4], durations: Option<&Durations>| {
                let mut cells = vec![csv_text(key)];
                cells.extend(numbers.map(|number| number.to_string()));
                cells.push(csv_text(counter.base_unit()));
                if args.percentiles {
                    cells.extend(percentiles::cells(durations, |it| it.to_string()));
                }
                cells
            };
            let rows = top_rows.iter().map(|row| {
                let numbers = [row.self_time, row.total_time, row.count, row.cache_hits];
                record(&row.key, numbers, row.durations.as_deref())
            });
            // A span has no self time, so that column still sums to the busy time.
            let spans = spans.iter().take(top).map(|span| {
                let numbers = [0, span.summed_time, span.count, 0];
                record(&key_of_sum(&span.key), numbers, span.durations.as_deref())
            });
            write_csv(out, &headings, rows.chain(spans))
        }
    })?;
    Ok(Outcome::Done)
}
