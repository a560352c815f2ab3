//! Puts a profiler other than rustc's own between the user's wrapper and the compiler.
//!
//! A wrapper takes the compiler's path as one argument. So each unit gets a link to this program
//! that stands in for the compiler, and a file beside it that says what to run.

use super::invocation::{Invocation, Tool};
use super::watch::{exit_code, pass_through};
use crate::os::{Action, OnFile, interrupt, read_json, write_json};
use crate::profilers::{Profiler, counters};
use crate::record::error::Result;
use crate::record::plan::{Plan, RUSTC_SHIM};
use serde::{Deserialize, Serialize};
use std::env::consts::EXE_EXTENSION;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Some wrappers know the compiler by its name.
pub(super) const STAND_IN: &str = "rustc";
const JOB_FILE: &str = "mmprof-job.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub(super) profiler: Profiler,
    /// The compiler, or a workspace wrapper such as clippy's.
    pub(super) program: OsString,
    /// Where the profiler's output goes.
    pub(super) directory: PathBuf,
    pub(super) unit_name: String,
    pub(super) jobs: u32,
}

impl Job {
    /// Creates the stand-in, and returns its path.
    pub(super) fn install(&self, plan: &Plan) -> Result<PathBuf> {
        let directory = tempfile::tempdir_in(&plan.scratch)?.keep();
        write_json(&directory.join(JOB_FILE), self)?;
        let (shim, stand_in) =
            (plan.shim(RUSTC_SHIM), directory.join(STAND_IN).with_extension(EXE_EXTENSION));
        fs::hard_link(&shim, &stand_in)
            .or_else(|_| fs::copy(&shim, &stand_in).map(drop))
            .on(Action::Write, &stand_in)?;
        Ok(stand_in)
    }

    /// Reads the job of `program`, if that is a stand-in.
    pub(super) fn of(program: &Path) -> Option<Self> {
        read_json(&program.with_file_name(JOB_FILE)).ok()
    }

    pub(super) fn run(&self, args: &[OsString]) -> Result<u8> {
        // The wrapper may first ask the compiler about itself.
        let is_unit = Invocation::of(Tool::Rustc, args).is_some();
        let mut command = Command::new(&self.program);
        if let (Profiler::External(external), true) = (&self.profiler, is_unit) {
            command = external.command(&self.directory.join(external.file_name()), self.jobs);
            command.arg(&self.program);
        }
        command.args(args);
        interrupt::defer_interrupts();
        match self.profiler {
            Profiler::Counters if is_unit => {
                let ended = counters::measure(&mut command, &self.unit_name, &self.directory)?;
                Ok(exit_code(ended.status))
            }
            _ => pass_through(command),
        }
    }
}
