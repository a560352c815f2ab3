//! One file for each command, holding its arguments and its printing.

mod aggregate;
mod archive;
mod check;
mod choices;
mod compare;
mod diff;
mod events;
mod export;
#[cfg(feature = "parquet")]
mod export_tables;
mod gate;
mod generics;
mod history;
mod pack;
mod record;
mod repair;
mod report;
mod snapshot;
mod summarize;
mod tune;
mod xperf;

use crate::outcome::Outcome;
use crate::output::{NO_INPUTS, Output};
use anyhow::Result;
use clap::{CommandFactory, Parser};

/// Answers why a Rust build is slow, and what changed.
///
/// An input is a profile or a ring, its name without the extension, a directory of profiles, an archived key,
/// or `-`.
#[derive(Parser)]
#[command(
    name = "mmprof",
    version,
    after_help = "\
Examples:
  mmprof record                                      profile `cargo build` here
  mmprof record --rebuild                            see what an edit costs
  mmprof tune --patch faster.patch                   try the fixes, and measure them
  mmprof summarize target/mmprof/profiles --by item  find the slow items
  mmprof diff before/ after/                         see what changed

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 damage found by `check`, `repair` or `unpack --salvage`."
)]
enum Command {
    Record(record::Args),
    Report(report::Args),
    Tune(tune::Args),
    Summarize(summarize::Args),
    Generics(generics::Args),
    Diff(diff::Args),
    Aggregate(aggregate::Args),
    Compare(compare::Args),
    History(history::Args),
    Export(export::Args),
    Events(events::Args),
    Check(check::Args),
    Snapshot(snapshot::Args),
    Repair(repair::Args),
    Pack(pack::PackArgs),
    Unpack(pack::UnpackArgs),
    Archive(archive::Args),
    Xperf(xperf::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(mmprof completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn run() -> Result<Outcome> {
    match Command::parse() {
        Command::Record(args) => record::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Tune(args) => tune::run(&args),
        Command::Summarize(args) => summarize::run(&args),
        Command::Generics(args) => generics::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Aggregate(args) => aggregate::run(&args),
        Command::History(args) => history::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Events(args) => events::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Snapshot(args) => snapshot::run(&args),
        Command::Repair(args) => repair::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Pack(args) => pack::pack(&args),
        Command::Unpack(args) => pack::unpack(&args),
        Command::Archive(args) => archive::run(&args),
        Command::Xperf(args) => xperf::run(&args),
        Command::Completions { shell } => {
            // The generator panics on a failed write, so it gets a buffer.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "mmprof", &mut script);
            Output::default().write(NO_INPUTS, |out| Ok(out.write_all(&script)?))?;
            Ok(Outcome::Done)
        }
    }
}

#[test]
fn the_arguments_are_consistent() {
    Command::command().debug_assert();
}
