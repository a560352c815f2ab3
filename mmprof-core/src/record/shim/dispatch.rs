//! Selects the shim by the name that this program was started under.

use super::external::{Job, STAND_IN};
use super::invocation::Tool;
use super::{compiler, programs};
use crate::record::error::Result;
use crate::record::plan::{Plan, RUNNER_SHIM, RUSTC_SHIM, RUSTDOC_SHIM, SCRIPT_SHIM};
use std::ffi::OsString;
use std::path::Path;

type Shim = fn(&Plan, Vec<OsString>) -> Result<u8>;

/// Acts as a shim if this program was started as one, and returns the exit code to pass on.
pub fn run_if_invoked() -> Option<Result<u8>> {
    let mut words: Vec<_> = std::env::args_os().collect();
    let program = Path::new(words.first()?);
    let shim: Shim = match program.file_stem()?.to_str()? {
        RUSTC_SHIM => |plan, words| compiler::run(plan, Tool::Rustc, words),
        RUSTDOC_SHIM => |plan, words| compiler::run(plan, Tool::Rustdoc, words),
        RUNNER_SHIM => programs::run_program,
        SCRIPT_SHIM => return Some(programs::run_script(words.split_off(1))),
        STAND_IN => return Some(Job::of(program)?.run(&words[1..])),
        // On Windows, a build script's stub is a copy of this program.
        _ if cfg!(windows) && programs::is_script_stub(program) => {
            return Some(programs::run_script(words));
        }
        _ => return None,
    };
    words.remove(0);
    Some(Plan::read().and_then(|plan| shim(&plan, words)))
}
