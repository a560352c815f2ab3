use crate::messages;
use crate::outcome::Outcome;
use crate::output::Output;
use crate::render::build::{ROWS, ReportFormat, write_report};
use crate::store_args::StoreArgs;
use crate::table::row_limit;
use anyhow::Result;
use mmprof_core::archive::Contents;
use mmprof_core::{Build, Report};
use std::path::PathBuf;

/// Say why a recorded build took as long as it did
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof report target/mmprof/profiles
  mmprof report before --format html -o build.html
  mmprof report 3f2a1c9/regex/check --format json")]
pub struct Args {
    /// The directory that `record` filled, an archived key of one, or any profiles
    #[arg(value_name = "DIR")]
    input: PathBuf,
    /// How many causes, dependencies and units to show; 0 for all. JSON and HTML ignore it
    #[arg(long, value_name = "N", default_value_t = ROWS)]
    top: usize,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    store: StoreArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let build = args.store.find(&args.input, Contents::Profiles)?;
    print(&build, &args.output, args.format, row_limit(args.top))?;
    Ok(Outcome::Done)
}

pub(super) fn print(
    build: &Build,
    output: &Output,
    format: ReportFormat,
    top: usize,
) -> Result<Report> {
    let report = build.report()?;
    for error in &report.skipped {
        messages::report_skipped(error);
    }
    output.write(build.files(), |out| write_report(out, build, &report, format, top))?;
    Ok(report)
}
