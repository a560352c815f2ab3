use super::choices::ByArg;
use super::gate::{GateArgs, conclude};
use crate::filter_args::FilterArgs;
use crate::load::load_side;
use crate::outcome::Outcome;
use crate::output::Output;
use crate::render::comparison::{ComparisonReport, DiffFormat};
use crate::store_args::StoreArgs;
use crate::table::row_limit;
use anyhow::{Result, ensure};
use mmprof_core::archive::Contents;
use mmprof_core::{Build, By, Comparison, Metric};
use std::path::{Path, PathBuf};

/// Show what changed between two builds
///
/// Each input is one run: a profile, a directory of them (paired by crate), a saved JSON summary
/// or an archived key.
/// A recording made with `--runs` is that many runs.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof diff before/ after/
  mmprof diff --base old1/ old2/ old3/ --change new1/ new2/ new3/
  mmprof diff main.json branch.json --format markdown --fail-above 2")]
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
    #[command(flatten)]
    gate: GateArgs,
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

pub fn run(args: &Args) -> Result<Outcome> {
    let (metric, by, filter) = (args.gate.metric(), By::from(args.by), args.filter.filter());
    let is_in_events = matches!(metric, Metric::Time | Metric::Count | Metric::Instructions);
    ensure!(
        is_in_events || (args.filter.is_empty() && matches!(by, By::Label | By::Crate)),
        "`{}` is known only by crate, so it takes no filter and no other `--by`",
        metric.name()
    );
    let find = |word: &Path| args.store.find_runs(word, Contents::enough_to_compare(by, &filter));
    let load = |one: &Option<PathBuf>, several: &[PathBuf]| {
        load_side(&[one.as_slice(), several].concat(), find, metric, by, &filter)
    };
    let (base, change) = (load(&args.one_base, &args.base)?, load(&args.one_change, &args.change)?);
    let comparison = Comparison::of(metric, &base.runs, &change.runs)?;
    let judgement = args.gate.judge(&comparison, &base, &change)?;
    let report = ComparisonReport::of(comparison, metric);
    args.output.write(base.builds.iter().chain(&change.builds).flat_map(Build::files), |out| {
        report.write(out, args.format, row_limit(args.top), judgement.as_ref())
    })?;
    Ok(conclude(judgement.as_ref(), &report.context))
}
