use crate::messages;
use crate::outcome::Outcome;
use crate::output::Output;
use crate::store_args::StoreArgs;
use analyzeme::RepairReport;
use anyhow::Result;
use std::path::PathBuf;

/// Rewrite what can be trusted of a profile as a version 9 file that upstream's tools read
///
/// Exits with 3 if the input was damaged. The output is written either way.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mmprof repair killed.mm_profdata -o repaired.mm_profdata")]
pub struct Args {
    /// The profile, or an archived key that holds one
    input: PathBuf,
    /// The file to write, or `-`
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    #[command(flatten)]
    store: StoreArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let input = args.store.find_one(&args.input)?;
    let data = input.open_verbatim()?;
    let report =
        Output::to(&args.output).for_binary()?.write([&input], |out| Ok(data.repair(out)?))?;

    messages::report_findings(&input, data.findings());
    let is_damaged = data.findings().iter().any(|finding| finding.kind.is_damage());
    let RepairReport { kept_events, lost_events, adjusted_intervals, lost_names, .. } = report;
    let at_least = if is_damaged { "at least " } else { "" };
    messages::note(format!(
        "events kept: {kept_events}, lost: {at_least}{lost_events}; intervals adjusted to nest: {adjusted_intervals}; names lost: {lost_names}"
    ));
    Ok(if is_damaged { Outcome::Damaged } else { Outcome::Done })
}
