//! Wraps rustc and rustdoc.

use super::bootstrap;
use super::compilation::{Compilation, with_wrapper};
use super::invocation::{Invocation, Tool, arguments, is_old_cargo};
use super::profiling::CRASH_REPORT_VARIABLE;
use super::programs::replace_with_stub;
use super::watch::{UnitTimer, exit_code, pass_through};
use crate::os::{Action, OnFile};
use crate::record::error::Result;
use crate::record::package_files;
use crate::record::plan::{DEPS_VARIABLE, PLAN_VARIABLE, Plan, RUNNER_SHIM};
use crate::record::runner::probe_path;
use analyzeme::unstable::Arguments;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

/// Runs one compiler. For rustc, `words` start with the compiler, or with a workspace wrapper such
/// as clippy's.
pub(super) fn run(plan: &Plan, tool: Tool, mut words: Vec<OsString>) -> Result<u8> {
    if tool == Tool::Rustdoc {
        words.insert(0, plan.rustdoc.clone().into());
        restore_runner(plan, &mut words)?;
    }
    let wrapper = plan.users_wrapper.as_deref().filter(|_| tool == Tool::Rustc);
    let Some(invocation) = Invocation::of(tool, &words) else {
        return probe(plan, plan.command(&with_wrapper(wrapper, &words))?, &arguments(&words));
    };
    let mut watch = UnitTimer::start(plan, invocation.note(plan))?;
    if invocation.is_doctests() {
        return watch.run(plan.command(&words)?);
    }
    let compilation = Compilation { plan, invocation: &invocation, wrapper, words: &words };
    let ended = compilation.run(&mut watch).and_then(|attempt| {
        if attempt.has_succeeded() && tool == Tool::Rustc {
            watch.note.fingerprint = (!watch.note.unit.is_own).then(|| invocation.fingerprint());
            watch.note.object_bytes = invocation.object_bytes();
            let is_editable =
                plan.is_rebuild && package_files::is_local(watch.note.package_directory.as_ref());
            watch.note.source_hash = is_editable
                .then(|| invocation.inputs())
                .flatten()
                .map(|it| package_files::hash(it.files));
            adjust_outputs(plan, &invocation, watch.note.unit.is_own)?;
        }
        Ok(attempt.ended)
    });
    watch.finish(ended)
}

/// Runs one of cargo's probes of the compiler, and saves the `cfg` options that it prints.
fn probe(plan: &Plan, mut command: Command, args: &Arguments) -> Result<u8> {
    if plan.users_runners.by_cfg.is_empty() || !args.values_of("--print").any(|it| it == "cfg") {
        return pass_through(command);
    }
    let output = command
        .stdin(Stdio::inherit())
        .stderr(Stdio::inherit())
        .output()
        .on(Action::Run, command.get_program())?;
    fs::write(probe_path(&plan.scratch, args.values_of("--target").next()), &output.stdout)?;
    io::stdout().write_all(&output.stdout)?;
    Ok(exit_code(output.status))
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
fn restore_runner(plan: &Plan, words: &mut Vec<OsString>) -> Result<()> {
    let is_ours = |found: &[OsString]| {
        found[0] == "--test-runtool"
            && Path::new(&found[1]).file_stem() == Some(RUNNER_SHIM.as_ref())
    };
    let Some(at) = words.windows(4).position(is_ours) else { return Ok(()) };
    let users = plan.users_runners.of(&words[at + 3].to_string_lossy(), &plan.scratch)?;
    let flags = ["--test-runtool"].into_iter().chain(std::iter::repeat("--test-runtool-arg"));
    words.splice(at..at + 4, flags.zip(users).flat_map(|(flag, word)| [flag.into(), word]));
    Ok(())
}
