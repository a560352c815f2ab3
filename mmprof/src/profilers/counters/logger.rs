//! The kernel's trace on Windows, driven through `tracelog` and `xperf`.
//!
//! A logger belongs to the system, and goes on filling the disk when its program is gone. So a
//! [`Logger`] stops it when it is dropped, and a guard process does if this one is killed.

use crate::outcome::Outcome;
use crate::xperf::Dump;
use crate::{interrupt, messages};
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::{env, fs, io};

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
        let Self { name, variable, source } = self;
        let program = command.get_program().to_owned();
        command.output().with_context(|| {
            let program = program.display();
            format!("cannot run `{program}`; install {source}, and put {name} on the PATH or its path in {variable}")
        })
    }

    fn run(&self, command: &mut Command) -> Result<()> {
        let output = self.output(command)?;
        self.check(command, output)
    }

    fn check(&self, command: &Command, Output { status, stdout, stderr }: Output) -> Result<()> {
        let said = String::from_utf8_lossy(&[stdout, stderr].concat()).trim().to_owned();
        let step = command.get_args().next().unwrap_or_default().display();
        ensure!(status.success(), "`{} {step}` failed ({status}): {said}", self.name);
        Ok(())
    }
}

/// Keeps Ctrl-C, and the closing of the window, from reaching `command`.
fn sheltered(command: &mut Command) -> &mut Command {
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(
        command,
        windows_sys::Win32::System::Threading::CREATE_NO_WINDOW,
    );
    command
}

fn stop_command() -> Command {
    let mut xperf = XPERF.command();
    sheltered(&mut xperf).args(["-stop", NAME]);
    xperf
}

pub struct Logger {
    folder: PathBuf,
    has_started: bool,
    /// Present until the logger is stopped.
    guard: Option<Child>,
}

impl Logger {
    /// The trace, which can take gigabytes, lies under `home` for as long as the result lives.
    pub fn start(home: &Path) -> Result<Self> {
        interrupt::outlive();
        // This fails, unless a machine's crash or the like has left the logger running.
        XPERF.output(&mut stop_command())?;
        // A run that was killed has left its trace here.
        let folder = home.join("trace");
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot make `{}`", folder.display()))?;
        let guard = Some(start_guard().context("cannot start mmprof again")?);
        let mut logger = Self { folder, has_started: false, guard };

        let mut tracelog = TRACELOG.command();
        sheltered(&mut tracelog)
            .args(["-start", NAME, "-f"])
            .arg(logger.folder.join("counters.etl"));
        tracelog.args(["-eflag", "CSWITCH+PROC_THREAD+LOADER", "-PMC"]);
        tracelog.arg(format!("{INSTRUCTIONS},{CYCLES}:CSWITCH"));
        tracelog.args(["-b", "1024", "-min", "512", "-max", "2048"]);
        let output = TRACELOG.output(&mut tracelog)?;
        TRACELOG.check(&tracelog, output).context(
            "cannot start the trace; it needs an elevated shell (\"Run as administrator\"), and a machine with CPU counters",
        )?;
        logger.has_started = true;
        Ok(logger)
    }

    pub fn finish(mut self) -> Result<Dump> {
        self.stop()?;
        let [raw, merged, text] =
            ["counters.etl", "merged.etl", "counters.txt"].map(|name| self.folder.join(name));
        XPERF.run(XPERF.command().arg("-merge").arg(raw).arg(&merged))?;
        XPERF.run(XPERF.command().arg("-i").arg(merged).arg("-o").arg(&text))?;
        let read = || anyhow::Ok(Dump::read(File::open(text)?)?);
        read().context("cannot read xperf's dump of the build")
    }

    fn stop(&mut self) -> Result<()> {
        let Some(mut guard) = self.guard.take() else { return Ok(()) };
        let stopped = XPERF.run(&mut stop_command());
        // Killing a guard that has only just started can leave its console behind.
        let _ = guard.stdin.take().map(|mut stdin| stdin.write_all(b"stopped"));
        let _ = guard.wait();
        stopped.with_context(|| format!("the trace may still be running; run `xperf -stop {NAME}`"))
    }
}

impl Drop for Logger {
    fn drop(&mut self) {
        if let Err(error) = self.stop()
            && self.has_started
        {
            messages::warn(messages::describe(&*error));
        }
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn start_guard() -> io::Result<Child> {
    let mut guard = Command::new(env::current_exe()?);
    sheltered(&mut guard).arg(GUARD_ARGUMENT);
    guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

/// The guard's standard input ends when the process that started it does. It is empty unless that
/// has stopped the logger itself.
pub fn guard_logger_if_invoked() -> Option<Result<Outcome>> {
    if !super::NEEDS_TRACE || env::args_os().nth(1)? != GUARD_ARGUMENT {
        return None;
    }
    if io::copy(&mut io::stdin(), &mut io::sink()).is_ok_and(|len| len > 0) {
        return Some(Ok(Outcome::Done));
    }
    Some(XPERF.run(&mut stop_command()).map(|()| Outcome::Done))
}
