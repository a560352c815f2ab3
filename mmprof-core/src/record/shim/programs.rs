//! Wraps build scripts, tests and programs.
//!
//! Cargo has no hook for build scripts. So once one is compiled into our own cache, we rename it
//! and put a stub that calls us at its path.

use super::watch::{UnitTimer, new_note, pass_through, variable};
use crate::os::modified;
use crate::os::{Action, OnFile};
use crate::record::error::{RecordError, Result};
use crate::record::note::{Key, Note, Use};
use crate::record::package_files;
use crate::record::plan::{Plan, SCRIPT_SHIM, TARGET_VARIABLE};
use crate::recording::{Role, UnitKind, UnitName};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

fn real_script(stub: &Path) -> PathBuf {
    stub.with_file_name("mmprof-real-script").with_extension(std::env::consts::EXE_EXTENSION)
}

pub(super) fn is_script_stub(program: &Path) -> bool {
    real_script(program).exists()
}

pub(super) fn replace_with_stub(plan: &Plan, script: &Path) -> Result<()> {
    // A setting that we could not see may have sent cargo to the user's own cache.
    if !script.canonicalize()?.starts_with(plan.cache.canonicalize()?) {
        return Ok(());
    }
    let replace = || {
        let permissions = script.metadata()?.permissions();
        fs::rename(script, real_script(script))?;
        if cfg!(windows) {
            fs::copy(plan.shim(SCRIPT_SHIM), script)?;
            // Cargo would consider a script that is older than its dependencies out of date.
            File::options().write(true).open(script)?.set_modified(SystemTime::now())
        } else {
            fs::write(script, plan.script_stub())?;
            fs::set_permissions(script, permissions)
        }
    };
    Ok(replace().on(Action::Write, script)?)
}

/// Runs the real build script. `words` are the stub and its arguments.
pub(super) fn run_script(mut words: Vec<OsString>) -> Result<u8> {
    let stub = PathBuf::from(words.first().ok_or(RecordError::NoProgram)?);
    words[0] = real_script(&stub).into();
    // The stub outlasts its recording, and an earlier release may use the same cache.
    let Ok(plan) = &Plan::read() else {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        return pass_through(command);
    };
    let mut command = plan.command(&words)?;
    // Cargo passes these to a script, whichever setting they came from.
    command.env("RUSTDOC", &plan.rustdoc).envs(std::env::var_os("RUSTC").map(|it| ("RUSTC", it)));
    match &plan.users_wrapper {
        Some(wrapper) => command.env("RUSTC_WRAPPER", wrapper),
        None => command.env_remove("RUSTC_WRAPPER"),
    };

    // Output from an earlier run would make this one faster than in a clean build.
    let output = PathBuf::from(variable("OUT_DIR"));
    if !plan.is_rebuild && output.starts_with(&plan.cache) && fs::remove_dir_all(&output).is_ok() {
        fs::create_dir(&output).on(Action::CreateDirectory, &output)?;
    }

    let name = UnitName::new(variable("CARGO_PKG_NAME"), Role::BuildScriptRun);
    let mut note = new_note(plan, UnitKind::BuildScript, name);
    note.key = Some(Key::of_directory(variable("OUT_DIR").as_ref()));
    note.uses
        .push(Use { key: Key::of_directory(stub.parent().unwrap_or(&stub)), is_metadata: false });
    note.has_links = !variable("CARGO_MANIFEST_LINKS").is_empty();
    if plan.is_rebuild {
        note_last_run(&mut note, &output, plan);
    }
    UnitTimer::start(plan, note)?.run(command)
}

/// Notes whether the script watches its whole package, and then the newest file there.
fn note_last_run(note: &mut Note, out_directory: &Path, plan: &Plan) -> Option<()> {
    // Cargo keeps what the script printed, at a path that depends on its layout.
    let printed = ["output", "run/stdout"]
        .map(|it| out_directory.with_file_name(it))
        .into_iter()
        .find(|it| it.exists())?;
    note.watches_everything =
        !String::from_utf8_lossy(&fs::read(&printed).ok()?).contains(":rerun-if-");
    let files =
        note.watches_everything.then(|| package_files::list(note.package_directory.as_ref()))?;
    let newest = files
        .into_iter()
        .max_by_key(|file| modified(file))
        .filter(|it| modified(it) > modified(&printed));
    note.changed_file = newest.map(|file| plan.shown(&file));
    Some(())
}

/// Runs a test or program. `words` are the target triple, the program and its arguments.
pub(super) fn run_program(plan: &Plan, words: Vec<OsString>) -> Result<u8> {
    let [triple, program, ..] = words.as_slice() else { return Err(RecordError::NoProgram) };
    let users_runner = plan.users_runners.of(&triple.to_string_lossy(), &plan.scratch)?;
    let line: Vec<_> = users_runner.iter().chain(&words[1..]).collect();

    let program = std::path::absolute(program)?;
    let target = program.file_stem().unwrap_or_default().to_string_lossy();
    let mut note = new_note(plan, UnitKind::Run, UnitName::new(&*target, Role::Run));
    note.unit.target = target.into_owned();
    note.uses.push(Use { key: Key::of(&program), is_metadata: false });
    let mut command = plan.command(&line)?;
    // Tests look there for the programs that were built, and cargo has released its lock by now.
    if !plan.sets_target_directory && variable(TARGET_VARIABLE) == plan.cache.to_string_lossy() {
        command.env(TARGET_VARIABLE, &plan.cache);
    }
    UnitTimer::start(plan, note)?.run(command)
}
