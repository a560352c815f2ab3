use super::row_limit;
use crate::archive::{Contents, StoreArgs};
use crate::filter_args::FilterArgs;
use crate::load::{ByArg, Side};
use crate::outcome::Outcome;
use crate::output::Output;
use crate::report::comparison::{ComparisonReport, DiffFormat};
use crate::text;
use analyzeme::build::By;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// Show what changed between two builds
///
/// Each input is one run: a profile, a folder of them (paired by crate), a saved JSON summary
/// or an archived key.
/// A folder that holds the same compilation several times is that many runs.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof diff before/ after/
  mmprof diff --base old1/ old2/ old3/ --change new1/ new2/ new3/
  mmprof diff main.json branch.json --format markdown --fail-above 5")]
pub struct Args {
    /// The run before the change
    #[arg(value_name = "BASE", required_unless_present = "base", requires = "one_change", conflicts_with_all = ["base", "change"])]
    one_base: Option<PathBuf>,
    /// The run after it
    #[arg(value_name = "CHANGE")]
    one_change: Option<PathBuf>,
    /// Several runs before the change
    #[arg(long, num_args = 1.., value_name = "RUN", requires = "change")]
    base: Vec<PathBuf>,
    /// Several runs after it
    #[arg(long, num_args = 1.., value_name = "RUN", requires = "base")]
    change: Vec<PathBuf>,
    /// What a row is
    #[arg(long, value_enum, default_value_t)]
    by: ByArg,
    /// How many rows a table shows; 0 for all
    #[arg(long, value_name = "N", default_value_t = 12)]
    top: usize,
    /// Exit with 1 if the total grew by more than this (and beyond the spread of several runs), or an input is incomplete
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_above: Option<f64>,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: DiffFormat,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    store: StoreArgs,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse::<f64>().ok();
    percent
        .filter(|percent| percent.is_finite() && *percent >= 0.0)
        .ok_or("expected a percentage, such as 5")
}

pub fn run(args: &Args) -> Result<Outcome> {
    let (by, filter) = (By::from(args.by), args.filter.filter());
    let find = |word: &Path| args.store.find(word, Contents::enough_for(by, &filter));
    let load = |one: &Option<PathBuf>, several: &[PathBuf]| {
        Side::load(&[one.as_slice(), several].concat(), find, by, &filter)
    };
    let (base, change) = (load(&args.one_base, &args.base)?, load(&args.one_change, &args.change)?);
    let comparison = ComparisonReport::of(&base.runs, &change.runs, by)?;
    args.output.write(base.paths.iter().chain(&change.paths), |out| {
        comparison.write(out, args.format, row_limit(args.top))
    })?;

    let total = comparison.rows.total;
    let grew_by_over = |limit| total.percent().map_or(total.delta() > 0, |percent| percent > limit);
    match args.fail_above {
        Some(_) if !base.runs.is_complete() || !change.runs.is_complete() => {
            text::error(
                "a profile is damaged, or its build failed or was interrupted, so the totals prove nothing; record it again",
            );
            Ok(Outcome::Failed)
        }
        Some(limit) if grew_by_over(limit) && total.exceeds_spread() != Some(false) => {
            text::error(format!("the total grew by more than {limit}%"));
            Ok(Outcome::Failed)
        }
        _ => Ok(Outcome::Done),
    }
}
