//! This program as cargo's compiler, documenter, build scripts and runner.

mod compiler;
mod inquiry;
mod invocation;
#[cfg(target_os = "linux")]
mod lease;
mod profiling;
mod programs;
mod watch;

pub(super) use profiling::is_compiler_cache;
pub(super) use watch::nanos_since;

use super::plan::{Plan, RUNNER_SHIM, RUSTC_SHIM, RUSTDOC_SHIM, SCRIPT_SHIM};
use crate::outcome::Outcome;
use anyhow::Result;
use compiler::Tool;
use std::ffi::OsString;
use std::path::Path;

type Role = fn(&Plan, Vec<OsString>) -> Result<Outcome>;

pub fn run_if_invoked() -> Option<Result<Outcome>> {
    let mut words: Vec<_> = std::env::args_os().collect();
    let program = Path::new(words.first()?);
    let role: Role = match program.file_stem()?.to_str()? {
        RUSTC_SHIM => |plan, words| compiler::run(plan, Tool::Rustc, words),
        RUSTDOC_SHIM => |plan, words| compiler::run(plan, Tool::Rustdoc, words),
        RUNNER_SHIM => programs::run_program,
        SCRIPT_SHIM => return Some(programs::run_script(words.split_off(1))),
        // A copy of this program in a script's place.
        _ if cfg!(windows) && programs::is_script_stub(program) => {
            return Some(programs::run_script(words));
        }
        _ => return None,
    };
    words.remove(0);
    Some(Plan::read().and_then(|plan| role(&plan, words)))
}
