//! The kernel's trace on Windows, driven through `tracelog` and `xperf`.
//!
//! A logger belongs to the system, and keeps filling the disk after its program exits. So a
//! [`Logger`] stops it on drop, and a guard process stops it if this process is killed.

use crate::error::BoxError;
use crate::notice::{Notice, Notify};
use crate::os::{Action, OnFile, interrupt};
use crate::profilers::error::{ProfilerError, Result};
use crate::xperf::Dump;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::{env, fs, io};

/// Whether a build needs a [`Logger`] around it.
pub const NEEDS_TRACE: bool = cfg!(windows);
/// The system allows few loggers, so every run uses the same name.
const NAME: &str = "mmprof-counters";
pub(super) const INSTRUCTIONS: &str = "InstructionRetired";
pub(super) const CYCLES: &str = "TotalCycles";
const GUARD_ARGUMENT: &str = "--guard-the-logger";

struct Tool {
    name: &'static str,
    variable: &'static str,
    source: &'static str,
}

const XPERF: Tool =
    Tool { name: "xperf", variable: "XPERF", source: "the Windows Performance Toolkit" };
const TRACELOG: Tool = Tool { name: "tracelog", variable: "TRACELOG", source: "the Windows SDK" };

impl Tool {
    fn command(&self) -> Command {
        let program = env::var_os(self.variable).filter(|path| !path.is_empty());
        Command::new(program.unwrap_or_else(|| self.name.into()))
    }

    fn output(&self, command: &mut Command) -> Result<Output> {
        let Self { name, variable, source: kit } = *self;
        let program = command.get_program().into();
        command.output().map_err(|cause| ProfilerError::NoWindowsTool {
            program,
            name,
            variable,
            kit,
            cause,
        })
    }

    fn run(&self, command: &mut Command) -> Result<()> {
        let output = self.output(command)?;
        self.check(command, output)
    }

    fn check(&self, command: &Command, Output { status, stdout, stderr }: Output) -> Result<()> {
        if status.success() {
            return Ok(());
        }
        let output = String::from_utf8_lossy(&[stdout, stderr].concat()).trim().to_owned();
        let step = command.get_args().next().unwrap_or_default().display();
        Err(ProfilerError::ToolFailed { command: format!("{} {step}", self.name), status, output })
    }
}

/// Keeps Ctrl-C, and the closing of the window, from reaching `command`.
fn detached(command: &mut Command) -> &mut Command {
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(
        command,
        windows_sys::Win32::System::Threading::CREATE_NO_WINDOW,
    );
    command
}

fn stop_command() -> Command {
    let mut xperf = XPERF.command();
    detached(&mut xperf).args(["-stop", NAME]);
    xperf
}

pub struct Logger<'a> {
    notify: Notify<'a>,
    directory: PathBuf,
    has_started: bool,
    /// Present until the logger is stopped.
    guard: Option<Child>,
}

impl<'a> Logger<'a> {
    /// Starts the trace. It can take gigabytes, and stays under `data_directory` until the logger
    /// is dropped.
    pub fn start(data_directory: &Path, notify: Notify<'a>) -> Result<Self> {
        interrupt::defer_interrupts();
        // Stop any logger left running, such as after a crash. Usually there is none, and this
        // fails.
        XPERF.output(&mut stop_command())?;
        // A run that was killed has left its trace here.
        let directory = data_directory.join("trace");
        let _ = fs::remove_dir_all(&directory);
        fs::create_dir_all(&directory).on(Action::CreateDirectory, &directory)?;
        let guard = Some(start_guard().on(Action::Run, "mmprof")?);
        let mut logger = Self { notify, directory, has_started: false, guard };

        let mut tracelog = TRACELOG.command();
        detached(&mut tracelog)
            .args(["-start", NAME, "-f"])
            .arg(logger.directory.join("counters.etl"));
        tracelog.args(["-eflag", "CSWITCH+PROC_THREAD+LOADER", "-PMC"]);
        tracelog.arg(format!("{INSTRUCTIONS},{CYCLES}:CSWITCH"));
        tracelog.args(["-b", "1024", "-min", "512", "-max", "2048"]);
        let output = TRACELOG.output(&mut tracelog)?;
        TRACELOG
            .check(&tracelog, output)
            .map_err(|cause| ProfilerError::TraceNotStarted(cause.into()))?;
        logger.has_started = true;
        Ok(logger)
    }

    pub fn finish(mut self) -> Result<Dump> {
        self.stop()?;
        let [raw, merged, text] =
            ["counters.etl", "merged.etl", "counters.txt"].map(|name| self.directory.join(name));
        XPERF.run(XPERF.command().arg("-merge").arg(raw).arg(&merged))?;
        XPERF.run(XPERF.command().arg("-i").arg(merged).arg("-o").arg(&text))?;
        let read = || Ok::<_, BoxError>(Dump::read(File::open(text)?)?);
        read().map_err(ProfilerError::Dump)
    }

    fn stop(&mut self) -> Result<()> {
        let Some(mut guard) = self.guard.take() else { return Ok(()) };
        let stopped = XPERF.run(&mut stop_command());
        // Killing a guard that has only just started can leave its console behind.
        let _ = guard.stdin.take().map(|mut stdin| stdin.write_all(b"stopped"));
        let _ = guard.wait();
        stopped.map_err(|cause| ProfilerError::TraceNotStopped { name: NAME, cause: cause.into() })
    }
}

impl Drop for Logger<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.stop()
            && self.has_started
        {
            (self.notify)(Notice::TraceNotStopped(error.into()));
        }
        let _ = fs::remove_dir_all(&self.directory);
    }
}

fn start_guard() -> io::Result<Child> {
    let mut guard = Command::new(env::current_exe()?);
    detached(&mut guard).arg(GUARD_ARGUMENT);
    guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

/// Runs as the guard process if started as one. The guard's standard input closes when its parent
/// exits, and is empty unless the parent stopped the logger itself.
pub fn guard_logger_if_invoked() -> Option<Result<()>> {
    if !NEEDS_TRACE || env::args_os().nth(1)? != GUARD_ARGUMENT {
        return None;
    }
    if io::copy(&mut io::stdin(), &mut io::sink()).is_ok_and(|len| len > 0) {
        return Some(Ok(()));
    }
    Some(XPERF.run(&mut stop_command()))
}
