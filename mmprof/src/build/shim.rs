//! This program as cargo's `RUSTC_WRAPPER`.

use super::{RustcStats, UNIT_MARKER};
use crate::Outcome;
use crate::input::{files_under, has_profile_name};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Instant;
use std::{env, fs};
use wait4::Wait4;

/// Under this name, the program is the wrapper. A variable could not decide that: the programs
/// that cargo runs inherit it, and may be `mmprof` themselves.
const SHIM_NAME: &str = "mmprof-rustc";
/// The path of the plan. Each crate of the workspace tells cargo that it was built with this
/// unset, so cargo builds it anew for every recording.
const PLAN_VARIABLE: &str = "MMPROF_PLAN";
/// The same for dependencies. It is set only when they are profiled.
const DEPS_VARIABLE: &str = "MMPROF_DEPS";

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub(super) folder: PathBuf,
    pub(super) events: String,
    pub(super) members: Vec<PathBuf>,
    pub(super) with_deps: bool,
    pub(super) users_wrapper: Option<PathBuf>,
}

impl Plan {
    /// Makes `cargo` call the shim, for as long as the returned folder lives.
    pub(super) fn install(&self, home: &Path, cargo: &mut Command) -> Result<tempfile::TempDir> {
        let mut install = || -> Result<_> {
            fs::create_dir_all(home)?;
            let folder = tempfile::tempdir_in(home)?;
            let (shim, plan) = (
                folder.path().join(SHIM_NAME).with_extension(env::consts::EXE_EXTENSION),
                folder.path().join("plan.json"),
            );
            let this = env::current_exe()?;
            fs::hard_link(&this, &shim).or_else(|_| fs::copy(&this, &shim).map(drop))?;
            fs::write(&plan, serde_json::to_vec(self)?)?;
            cargo.env("RUSTC_WRAPPER", shim).env(PLAN_VARIABLE, plan).env_remove(DEPS_VARIABLE);
            cargo.envs(self.with_deps.then_some((DEPS_VARIABLE, "1")));
            Ok(folder)
        };
        install().with_context(|| format!("cannot prepare `{}`", home.display()))
    }
}

/// Ctrl-C reaches the child too. Waiting for it leaves time to report what there is.
pub(super) fn outlive_interrupts() {
    let _ = ctrlc::set_handler(|| {});
}

pub fn run_if_invoked() -> Option<Result<Outcome>> {
    let mut args = env::args_os();
    (Path::new(&args.next()?).file_stem()? == SHIM_NAME).then(|| wrap(&args.collect::<Vec<_>>()))
}

/// `args` are the compiler and its arguments.
fn wrap(args: &[OsString]) -> Result<Outcome> {
    let plan =
        env::var_os(PLAN_VARIABLE).context("this program is only for `mmprof record` to run")?;
    let plan: Plan = serde_json::from_slice(&fs::read(plan)?)?;
    let mut words = plan
        .users_wrapper
        .iter()
        .map(|wrapper| wrapper.as_os_str())
        .chain(args.iter().map(OsString::as_os_str));
    let mut command = Command::new(words.next().context("no compiler was given")?);
    command.args(words);

    // Cargo's probes, and build scripts that try the compiler, have no such variable.
    let unit = Unit::of(args).filter(|unit| {
        env::var_os("CARGO_CRATE_NAME").is_some_and(|name| name == *unit.crate_name)
    });
    let is_member = env::var_os("CARGO_MANIFEST_DIR")
        .is_some_and(|folder| plan.members.contains(&folder.into()));
    let status = match &unit {
        Some(unit) if is_member || plan.with_deps => profile(&mut command, args, unit, &plan),
        _ => command.status().map_err(Into::into),
    };
    let status =
        status.with_context(|| format!("cannot run `{}`", command.get_program().display()))?;
    if let Some(unit) = unit.filter(|_| status.success()) {
        unit.depend_on_unset(if is_member { PLAN_VARIABLE } else { DEPS_VARIABLE })?;
    }
    Ok(Outcome::Exited(status.code().map_or(1, |code| u8::try_from(code).unwrap_or(1))))
}

fn profile(
    command: &mut Command,
    args: &[OsString],
    unit: &Unit,
    plan: &Plan,
) -> Result<ExitStatus> {
    // A folder for each process, because behind the user's wrapper rustc's process id is unknown.
    let folder = tempfile::Builder::new()
        .prefix(&format!("{}-", unit.crate_name))
        .tempdir_in(&plan.folder)?
        .keep();
    fs::write(folder.join(UNIT_MARKER), "")?;
    let mut destination = OsString::from("-Zself-profile=");
    destination.push(&folder);
    command
        .arg(destination)
        .arg(format!("-Zself-profile-events={}", plan.events))
        .env("RUSTC_BOOTSTRAP", "1");

    outlive_interrupts();
    let start = Instant::now();
    let ended = command.spawn()?.wait4()?;
    let stats = RustcStats {
        wall_time: start.elapsed(),
        cpu_time: ended.rusage.utime + ended.rusage.stime,
        peak_memory_bytes: ended.rusage.maxrss,
        succeeded: ended.status.success(),
        version: version(args).unwrap_or_default(),
    };
    for profile in files_under(&folder)?.iter().filter(|path| has_profile_name(path)) {
        fs::write(RustcStats::path_beside(profile), serde_json::to_vec_pretty(&stats)?)?;
    }
    Ok(ended.status)
}

/// A workspace wrapper such as clippy's may stand before the compiler.
fn version(args: &[OsString]) -> Option<String> {
    let compiler = args
        .iter()
        .take_while(|arg| {
            !arg.as_encoded_bytes().starts_with(b"-") && !arg.as_encoded_bytes().starts_with(b"@")
        })
        .last()?;
    Some(
        String::from_utf8_lossy(&Command::new(compiler).arg("-V").output().ok()?.stdout)
            .trim()
            .to_owned(),
    )
}

/// A compilation, as its arguments describe it.
struct Unit {
    crate_name: String,
    dep_info: Option<PathBuf>,
}

impl Unit {
    fn of(args: &[OsString]) -> Option<Self> {
        // Cargo moves a command line that is too long into a file.
        let expand = |arg: &OsString| match arg
            .to_str()
            .and_then(|arg| fs::read_to_string(arg.strip_prefix('@')?).ok())
        {
            Some(file) => file.lines().map(OsString::from).collect(),
            None => vec![arg.clone()],
        };
        let args: Vec<_> = args.iter().flat_map(expand).collect();
        let after =
            |flag: &str| args.iter().skip_while(|arg| *arg != flag).nth(1).map(OsString::as_os_str);
        let crate_name = after("--crate-name").and_then(OsStr::to_str)?.to_owned();
        let suffix = args
            .iter()
            .find_map(|arg| arg.to_str()?.strip_prefix("extra-filename="))
            .unwrap_or_default();
        let dep_info = after("--out-dir")
            .map(|folder| Path::new(folder).join(format!("{crate_name}{suffix}.d")));
        Some(Self { crate_name, dep_info })
    }

    fn depend_on_unset(&self, variable: &str) -> Result<()> {
        if let Some(path) = self.dep_info.as_ref().filter(|path| path.exists()) {
            writeln!(fs::OpenOptions::new().append(true).open(path)?, "\n# env-dep:{variable}")?;
        }
        Ok(())
    }
}
