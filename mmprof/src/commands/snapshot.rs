use crate::input::{find_local, single};
use crate::outcome::Outcome;
use crate::output::Output;
use crate::{messages, text};
use anyhow::Result;
use mmprof_core::Build;
use std::path::PathBuf;

/// Save what a ring holds as an ordinary profile, whether its program is running, hung or dead
///
/// A program records to a ring under MEASUREME_KEEP_LAST=16MiB. It never waits for a snapshot.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mmprof snapshot profiles/ -o stall.mm_profdata")]
pub struct Args {
    /// The ring, or a directory. Of several rings there, it takes the one that is in use
    input: PathBuf,
    /// The file to write, or `-`
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let all = find_local(&args.input)?;
    let rings = Build::from_iter(all.inputs().iter().filter(|it| it.is_ring()).cloned());
    let live = Build::from_iter(rings.inputs().iter().filter(|it| it.is_in_use()).cloned());
    let likeliest = [&live, &rings].into_iter().find(|it| !it.inputs().is_empty());
    let input = single(&args.input, likeliest.unwrap_or(&all))?;
    let data = input.open_verbatim()?;
    let output = Output::to(&args.output);
    output.for_binary()?.write(rings.inputs().iter().chain([&input]), |out| {
        Ok(std::io::copy(&mut data.reader(), out)?)
    })?;

    let file = data.file_info();
    let state = match file.ring_bytes {
        _ if file.running => "whose program is running",
        Some(_) => "whose program has ended",
        None => "which is an ordinary profile already",
    };
    messages::note(format!(
        "saved {} of `{input}`, {state}",
        text::plural(data.num_events(), "event")
    ));
    messages::report_findings(&input, data.findings());
    Ok(Outcome::Done)
}
