//! The code that this package's binaries share. It is not an API: use `mmprof-core`.
#![doc(hidden)]
#![allow(missing_docs)]

#[cfg(feature = "classic")]
pub mod classic;
mod commands;
mod filter_args;
mod flame;
mod input;
mod load;
mod messages;
mod outcome;
mod output;
#[cfg(feature = "parquet")]
mod parquet_tables;
mod profiler_args;
mod render;
mod store_args;
mod table;
mod text;

pub use outcome::Outcome;

use std::process::ExitCode;

pub fn mmprof() -> anyhow::Result<Outcome> {
    if let Some(code) = mmprof_core::record::run_if_invoked() {
        return Ok(Outcome::Exited(code?));
    }
    if let Some(guarded) = mmprof_core::profilers::counters::guard_logger_if_invoked() {
        return Ok(guarded.map(|()| Outcome::Done)?);
    }
    commands::run()
}

/// Runs `command` as the whole process.
pub fn run(command: fn() -> anyhow::Result<Outcome>) -> ExitCode {
    mmprof_core::os::take_over_process();
    ExitCode::from(match command() {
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
