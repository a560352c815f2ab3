//! Wraps rustc and rustdoc.

use super::bootstrap;
use super::compilation::{Compilation, with_wrapper};
use super::invocation::{Invocation, Tool, is_old_cargo};
use super::profiling::CRASH_REPORT_VARIABLE;
use super::programs::replace_with_stub;
use super::watch::{Watch, pass_through};
use crate::record::error::Result;
use crate::record::plan::{DEPS_VARIABLE, PLAN_VARIABLE, Plan, RUNNER_SHIM};
use std::ffi::OsString;
use std::path::Path;

/// Runs one compiler. For rustc, `words` start with the compiler, or with a workspace wrapper such
/// as clippy's.
pub(super) fn run(plan: &Plan, tool: Tool, mut words: Vec<OsString>) -> Result<u8> {
    if tool == Tool::Rustdoc {
        words.insert(0, plan.rustdoc.clone().into());
        restore_runner(plan, &mut words);
    }
    let wrapper = plan.users_wrapper.as_deref().filter(|_| tool == Tool::Rustc);
    let Some(invocation) = Invocation::of(tool, &words) else {
        return pass_through(plan.command(&with_wrapper(wrapper, &words))?);
    };
    let mut watch = Watch::start(plan, invocation.note(plan))?;
    if invocation.is_doctests() {
        return watch.run(plan.command(&words)?);
    }
    let compilation = Compilation { plan, invocation: &invocation, wrapper, words: &words };
    let ended = compilation.run(&mut watch).and_then(|attempt| {
        if attempt.has_succeeded() && tool == Tool::Rustc {
            adjust_outputs(plan, &invocation, watch.note.unit.is_own)?;
        }
        Ok(attempt.ended)
    });
    watch.finish(ended)
}

/// Makes a build script call its shim, and decides when cargo will compile the unit again.
fn adjust_outputs(plan: &Plan, invocation: &Invocation, is_own: bool) -> Result<()> {
    if let Some(script) = invocation.build_script().filter(|script| script.exists()) {
        replace_with_stub(plan, &script)?;
    }
    invocation.ignore_variables(|name| {
        [bootstrap::VARIABLE, CRASH_REPORT_VARIABLE].contains(&name)
            || plan.overrides.contains_key(name)
    })?;
    if !plan.is_rebuild && is_own && is_old_cargo() {
        invocation.depend_on_missing_file()?;
    } else if !plan.is_rebuild {
        invocation.depend_on_unset(if is_own { PLAN_VARIABLE } else { DEPS_VARIABLE })?;
    }
    Ok(())
}

/// Replaces our runner with the user's in rustdoc's arguments, since any runner changes how
/// doctests are run.
fn restore_runner(plan: &Plan, words: &mut Vec<OsString>) {
    let is_ours = |found: &[OsString]| {
        found[0] == "--test-runtool"
            && Path::new(&found[1]).file_stem() == Some(RUNNER_SHIM.as_ref())
    };
    let Some(at) = words.windows(4).position(is_ours) else { return };
    let users = words[at + 3].to_str().and_then(|triple| plan.users_runners.get(triple));
    let flags = ["--test-runtool"].into_iter().chain(std::iter::repeat("--test-runtool-arg"));
    let restored =
        flags.zip(users.into_iter().flatten()).flat_map(|(flag, word)| [flag.into(), word.clone()]);
    words.splice(at..at + 4, restored);
}
