//! What this package's binaries share. It is not an API: use `analyzeme`.
#![doc(hidden)]
#![allow(missing_docs)]

mod archive;
mod build;
#[cfg(feature = "classic")]
pub mod classic;
mod commands;
mod filter_args;
mod flame;
mod input;
mod interrupt;
mod load;
mod output;
mod profilers;
mod report;
mod saved;
mod table;
mod text;
mod xperf;

use std::process::ExitCode;

/// How a command ended, short of an error. Wrong usage is clap's to report, with exit code 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Failed,
    Damaged,
    /// A wrapped compiler's own exit code.
    Exited(u8),
}

pub fn run() -> anyhow::Result<Outcome> {
    build::shim::run_if_invoked()
        .or_else(profilers::counters::guard_logger_if_invoked)
        .unwrap_or_else(commands::run)
}

pub fn exit_code(outcome: anyhow::Result<Outcome>) -> ExitCode {
    ExitCode::from(match outcome {
        Ok(Outcome::Done) => 0,
        Ok(Outcome::Failed) => 1,
        Ok(Outcome::Damaged) => 3,
        Ok(Outcome::Exited(code)) => code,
        Err(error) => {
            text::error(format!("{error:#}"));
            1
        }
    })
}
