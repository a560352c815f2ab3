use super::choices::MetricArg;
use super::gate::parse_percent;
use crate::outcome::Outcome;
use crate::output::{NO_INPUTS, Output};
use crate::render::history::{HistoryFormat, write_history};
use crate::store_args::StoreArgs;
use anyhow::Result;
use mmprof_core::Metric;
use mmprof_core::archive::{History, Key};

/// Follow archived keys through time, and find where a metric changed for good
///
/// Keys such as COMMIT/regex/check form a series for each ending after their first component.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof history --metric count
  mmprof history nightly --store s3://perf/profiles --format html -o history.html")]
pub struct Args {
    /// Only keys that start with this; the commit is the component after those that it gives whole
    prefix: Option<Key>,
    /// What to follow
    #[arg(long, value_enum, default_value_t)]
    metric: MetricArg,
    /// The smallest step to report [default: 5 for time, cpu and memory, 1 for the others]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    min_step: Option<f64>,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: HistoryFormat,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    store: StoreArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let metric = Metric::from(args.metric);
    let min_step = args.min_step.unwrap_or(metric.min_step_percent());
    let history = History::read(&args.store.open(false)?, args.prefix.as_ref(), metric, min_step)?;
    args.output.write(NO_INPUTS, |out| write_history(out, &history, args.format))?;
    Ok(Outcome::Done)
}
