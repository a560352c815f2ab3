//! What this package's binaries share. It is not an API: use `analyzeme`.
#![doc(hidden)]
#![allow(missing_docs)]

mod access;
mod archive;
mod cargo;
#[cfg(feature = "classic")]
pub mod classic;
mod commands;
mod date;
mod draft;
mod files;
mod filter_args;
mod flame;
mod git;
mod history;
mod input;
mod interrupt;
mod items;
mod load;
mod mapping;
mod messages;
mod outcome;
mod output;
mod parallel;
#[cfg(feature = "parquet")]
mod parquet_tables;
mod profilers;
mod report;
mod table;
mod text;
mod xperf;

pub use outcome::Outcome;

use std::process::ExitCode;

pub fn run() -> anyhow::Result<Outcome> {
    cargo::shim::run_if_invoked()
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
            messages::error(messages::describe(&*error));
            1
        }
    })
}
