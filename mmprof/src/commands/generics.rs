use crate::load::summarize;
use crate::messages;
use crate::outcome::Outcome;
use crate::output::{Output, write_json};
use crate::render::items::{estimate_note, generics_table};
use crate::store_args::StoreArgs;
use crate::table::{Format, csv_text, row_limit, write_csv};
use analyzeme::Filter;
use anyhow::Result;
use mmprof_core::archive::Contents;
use mmprof_core::{By, ItemRow};
use std::cmp::Reverse;
use std::path::PathBuf;

/// Show the generic functions that were compiled more than once, and what their copies cost
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof generics target/mmprof/profiles
  mmprof generics target/mmprof/profiles --sort size --top 5 --copies 3")]
pub struct Args {
    /// Directories that `record` filled, or archived keys of them
    #[arg(required = true, value_name = "DIR")]
    inputs: Vec<PathBuf>,
    /// How many functions to show; 0 for all [default: 15 in a table, all otherwise]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// How many of each function's largest copies to list, up to 10 [default: 0 in a table, 10 in JSON]
    #[arg(long, value_name = "N")]
    copies: Option<usize>,
    /// The order of the rows
    #[arg(long, value_enum, default_value = "time")]
    sort: Sort,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    store: StoreArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sort {
    Time,
    Copies,
    Size,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let build = args.store.find_all(&args.inputs, Contents::Profiles)?;
    let summary = summarize(&build, By::Item, &Filter::new())?;
    let mut generics = summary.items();
    if generics.iter().all(|item| item.copies == 0) {
        messages::note(
            "nothing is known of copies; that needs `mmprof record` without `--events`, on a command that generates code",
        );
    }
    generics.retain(ItemRow::is_generic);
    match args.sort {
        Sort::Time => {}
        Sort::Copies => generics.sort_by_key(|item| Reverse(item.copies)),
        Sort::Size => generics.sort_by_key(|item| Reverse(item.size)),
    }
    let is_table = args.format == Format::Table;
    generics.truncate(row_limit(args.top.unwrap_or(if is_table { 15 } else { 0 })));
    for item in &mut generics {
        item.largest_copies.truncate(args.copies.unwrap_or(if is_table { 0 } else { usize::MAX }));
    }
    args.output.write(build.files(), |out| match args.format {
        Format::Table => generics_table(&generics, &summary.counter).write_text(out),
        Format::Json => write_json(out, &serde_json::json!({ "generics": generics })),
        Format::Csv => {
            let record = |item: &ItemRow| {
                let texts =
                    [&item.row.key, item.location.as_deref().unwrap_or_default()].map(csv_text);
                let numbers =
                    [item.row.self_time, item.llvm_time, item.estimated_time, item.copies];
                let size = item.size.map(|size| size.to_string()).unwrap_or_default();
                texts.into_iter().chain(numbers.map(|it| it.to_string())).chain([size]).collect()
            };
            let headings = ["item", "location", "self", "llvm", "estimated", "copies", "size"];
            write_csv(out, &headings, generics.iter().map(record))
        }
    })?;
    if let Some(note) = estimate_note(&generics, &summary.counter).filter(|_| is_table) {
        messages::note(note);
    }
    Ok(Outcome::Done)
}
