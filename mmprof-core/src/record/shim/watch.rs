//! Times one unit, and keeps its note up to date.

use crate::os::{Action, OnFile, interrupt, write_json};
use crate::record::error::Result;
use crate::record::note::Note;
use crate::record::plan::Plan;
use crate::recording::{ProcessCosts, Status, Unit, UnitKind, UnitName};
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use wait4::{ResUse, Wait4};

/// What a shell adds to a signal's number, to report it in an exit code.
const SIGNAL_CODES: i32 = 128;

pub(super) fn variable(name: &str) -> String {
    env::var_os(name).unwrap_or_default().to_string_lossy().into_owned()
}

/// Creates the note for a unit that starts now, from cargo's environment variables.
pub(super) fn new_note(plan: &Plan, kind: UnitKind, name: UnitName) -> Note {
    let unit = Unit { name: name.to_string(), ..Unit::default() };
    let mut note =
        Note { unit, name, package_directory: variable("CARGO_MANIFEST_DIR"), ..Note::default() };
    let unit = &mut note.unit;
    (unit.kind, unit.start) = (kind, plan.stopwatch.elapsed());
    (unit.package, unit.version) = (variable("CARGO_PKG_NAME"), variable("CARGO_PKG_VERSION"));
    unit.is_own = plan.members.iter().any(|member| member == Path::new(&note.package_directory));
    note
}

fn run_to_end(mut command: Command) -> Result<ResUse> {
    let mut child = command.spawn().on(Action::Run, command.get_program())?;
    interrupt::stop_if_missed(&mut child);
    Ok(child.wait4()?)
}

/// Runs a process that is not a unit, and returns its exit code.
pub(super) fn pass_through(command: Command) -> Result<u8> {
    Ok(exit_code(run_to_end(command)?.status))
}

pub(super) struct UnitTimer<'a> {
    plan: &'a Plan,
    path: PathBuf,
    pub(super) note: Note,
}

impl<'a> UnitTimer<'a> {
    pub(super) fn start(plan: &'a Plan, note: Note) -> Result<Self> {
        interrupt::defer_interrupts();
        let path = Note::reserve(&plan.scratch)?;
        write_json(&path, &note)?;
        Ok(Self { plan, path, note })
    }

    /// Records how the process ended. [`Self::finish`] must follow.
    pub(super) fn observe(&mut self, ended: &ResUse) {
        let unit = &mut self.note.unit;
        unit.costs = ProcessCosts::of_usage(&ended.rusage);
        unit.signal = match unit.kind {
            UnitKind::Compilation | UnitKind::Rustdoc => signal_of_compiler(ended.status),
            _ => signal_of(ended.status).and_then(signal_name),
        };
        unit.status = if ended.status.success() { Status::Succeeded } else { Status::Failed };
    }

    pub(super) fn finish(mut self, ended: Result<ResUse>) -> Result<u8> {
        let unit = &mut self.note.unit;
        unit.end = self.plan.stopwatch.elapsed();
        if unit.status != Status::Succeeded {
            unit.status = Status::Failed;
            if interrupt::was_interrupted() {
                (unit.status, unit.signal) = (Status::Interrupted, None);
            }
        }
        self.note.has_ended = true;
        write_json(&self.path, &self.note)?;
        interrupt::allow_interrupts();
        Ok(exit_code(ended?.status))
    }

    pub(super) fn run(mut self, command: Command) -> Result<u8> {
        let ended = run_to_end(command).inspect(|ended| self.observe(ended));
        self.finish(ended)
    }
}

/// Returns the name of the signal that killed a compiler. No compiler has an exit code above 128 of
/// its own, but a wrapper around one may.
fn signal_of_compiler(status: ExitStatus) -> Option<String> {
    signal_of(status).or(status.code().map(|code| code - SIGNAL_CODES)).and_then(signal_name)
}

/// Returns true if the user has asked the compiler, or the whole build, to end.
pub(super) fn was_stopped(status: ExitStatus) -> bool {
    interrupt::was_interrupted() || signal_of_compiler(status).is_some_and(|it| asks_to_end(&it))
}

pub(in crate::record) fn asks_to_end(signal: &str) -> bool {
    matches!(signal, "SIGINT" | "SIGTERM" | "SIGHUP")
}

/// Returns true if a compiler has failed in another way than by finding errors.
pub(super) fn has_crashed(status: ExitStatus) -> bool {
    !matches!(status.code(), Some(0 | 1)) && !was_stopped(status)
}

pub(super) fn exit_code(status: ExitStatus) -> u8 {
    let code = status.code().or(signal_of(status).map(|signal| SIGNAL_CODES + signal));
    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

#[cfg(unix)]
fn signal_of(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(unix)]
fn signal_name(signal: i32) -> Option<String> {
    signal_hook::low_level::signal_name(signal).map(String::from)
}

#[cfg(not(unix))]
fn signal_of(_: ExitStatus) -> Option<i32> {
    None
}

#[cfg(not(unix))]
fn signal_name(_: i32) -> Option<String> {
    None
}
