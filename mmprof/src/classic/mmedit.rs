use super::opened::{Opened, open, renamed};
use crate::outcome::Outcome;
use crate::output::Output;
use anyhow::Result;
use clap::Parser;
use std::path::PathBuf;

/// Edits profiles
#[derive(Parser)]
#[command(name = "mmedit", version)]
enum Command {
    /// Write <stem>.truncated.mm_profdata, with all strings and the first page of events
    Truncate {
        /// The profile, or its name without the extension
        file: PathBuf,
    },
}

pub fn run() -> Result<Outcome> {
    let Command::Truncate { file } = Command::parse();
    let Opened { input, data } = open(&file)?;
    Output::to(renamed(input.path(), "truncated.mm_profdata"))
        .write([&input], |out| Ok(data.write_truncated(out)?))?;
    Ok(Outcome::Done)
}
