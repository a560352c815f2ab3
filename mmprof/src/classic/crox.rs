use super::opened::{Opened, open};
use crate::input::find_local;
use crate::outcome::Outcome;
use crate::output::Output;
use analyzeme::export::{TraceFormat, TraceOptions, TraceWriter};
use anyhow::Result;
use clap::Parser;
use mmprof_core::CompilerUnit;
use std::path::PathBuf;

/// Writes profiles to chrome_profiler.json in the current directory
#[derive(Parser)]
#[command(name = "crox", version, arg_required_else_help = true)]
struct Args {
    /// Profiles, or their names without the extension
    #[arg(required_unless_present = "dir")]
    file_prefix: Vec<PathBuf>,
    /// Take every profile in this directory
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Let threads that never run at once share a row
    #[arg(long)]
    collapse_threads: bool,
    /// Leave out intervals shorter than this many microseconds
    #[arg(long, value_name = "MICROS")]
    minimum_duration: Option<u64>,
}

pub fn run() -> Result<Outcome> {
    let mut args = Args::parse();
    if let Some(directory) = &args.dir {
        args.file_prefix
            .extend(find_local(directory)?.inputs().iter().map(|it| it.path().to_owned()));
    }
    let mut options = TraceOptions::default();
    options.collapse_threads = args.collapse_threads;
    options.min_duration = args.minimum_duration.unwrap_or(0).saturating_mul(1000);
    let paths = Vec::from_iter(args.file_prefix.iter().map(|it| analyzeme::find_profile(it)));
    Output::to("chrome_profiler.json").write(&paths, |out| {
        let mut trace = TraceWriter::new(out, TraceFormat::Crox, options);
        for path in &paths {
            let Opened { data, .. } = open(path)?;
            let unit = CompilerUnit::of(data.metadata());
            trace.add(&data, unit.as_ref().map_or("", |unit| &unit.crate_name))?;
        }
        Ok(trace.finish()?)
    })?;
    Ok(Outcome::Done)
}
