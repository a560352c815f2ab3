//! This program as cargo's `RUSTC_WRAPPER` and `RUSTDOC`.

use super::UNIT_MARKER;
use super::toolchain::{answer, behind_proxy, is_rustup_proxy};
use crate::files::files_under;
use crate::interrupt;
use crate::outcome::Outcome;
use crate::profilers::{Profiler, counters};
use analyzeme::Metadata;
use analyzeme::build::{CompilerStats, is_profile_name};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Instant;
use std::{env, fs};
use wait4::Wait4;

/// Under these names, the program is the wrapper. A variable could not decide that: the programs
/// that cargo runs inherit it, and may be `mmprof` themselves.
const RUSTC_SHIM: &str = "mmprof-rustc";
const RUSTDOC_SHIM: &str = "mmprof-rustdoc";
/// The path of the plan. Each crate of the workspace tells cargo that it was built with this
/// unset, so cargo builds it anew for every recording.
const PLAN_VARIABLE: &str = "MMPROF_PLAN";
/// The same for dependencies. It is set only when they are profiled.
const DEPS_VARIABLE: &str = "MMPROF_DEPS";

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub(super) folder: PathBuf,
    pub(super) profiler: Option<Profiler>,
    pub(super) rustdoc: PathBuf,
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
            let this = env::current_exe()?;
            for (variable, name) in [("RUSTC_WRAPPER", RUSTC_SHIM), ("RUSTDOC", RUSTDOC_SHIM)] {
                let shim = folder.path().join(name).with_extension(env::consts::EXE_EXTENSION);
                fs::hard_link(&this, &shim).or_else(|_| fs::copy(&this, &shim).map(drop))?;
                cargo.env(variable, shim);
            }
            let plan = folder.path().join("plan.json");
            fs::write(&plan, serde_json::to_vec(self)?)?;
            cargo.env(PLAN_VARIABLE, plan).env_remove(DEPS_VARIABLE);
            cargo.envs(self.with_deps.then_some((DEPS_VARIABLE, "1")));
            Ok(folder)
        };
        install().with_context(|| format!("cannot prepare `{}`", home.display()))
    }
}

pub fn run_if_invoked() -> Option<Result<Outcome>> {
    let mut args = env::args_os();
    let program = args.next()?;
    let name = Path::new(&program).file_stem()?;
    (name == RUSTC_SHIM || name == RUSTDOC_SHIM).then(|| wrap(name == RUSTDOC_SHIM, args.collect()))
}

fn command_of<'a>(mut words: impl Iterator<Item = &'a OsStr>) -> Result<Command> {
    let mut command = Command::new(words.next().context("no compiler was given")?);
    command.args(words);
    Ok(command)
}

fn wrap(is_rustdoc: bool, mut words: Vec<OsString>) -> Result<Outcome> {
    let plan =
        env::var_os(PLAN_VARIABLE).context("this program is only for `mmprof record` to run")?;
    let mut plan: Plan = serde_json::from_slice(&fs::read(plan)?)?;
    if is_rustdoc {
        words.insert(0, plan.rustdoc.clone().into());
        plan.users_wrapper = None;
    }
    let wrapper = plan.users_wrapper.iter().map(|wrapper| wrapper.as_os_str());
    let mut command = command_of(wrapper.chain(words.iter().map(OsString::as_os_str)))?;
    let program = command.get_program().to_owned();

    // Cargo's probes, and build scripts that try the compiler, have no such variable.
    let unit = Unit::of(&words).filter(|unit| {
        env::var_os("CARGO_CRATE_NAME").is_some_and(|name| name == *unit.crate_name)
    });
    let unit = unit.filter(|_| !(is_rustdoc && words.iter().any(|word| word == "--test")));
    let is_member = env::var_os("CARGO_MANIFEST_DIR")
        .is_some_and(|folder| plan.members.contains(&folder.into()));
    let status = match unit.as_ref().zip(plan.profiler.as_ref()) {
        Some((unit, profiler)) if is_member || plan.with_deps => {
            // A folder for each process: behind the user's wrapper, rustc's process id is unknown.
            let folder = tempfile::Builder::new()
                .prefix(&format!("{}-", unit.crate_name))
                .tempdir_in(&plan.folder)?
                .keep();
            profile(
                command,
                &words,
                unit,
                if is_rustdoc { "rustdoc" } else { "rustc" },
                profiler,
                &folder,
            )
        }
        _ => command.status().map_err(Into::into),
    };
    let status = status.with_context(|| format!("cannot run `{}`", program.display()))?;
    if let Some(unit) = unit.filter(|_| status.success() && !is_rustdoc) {
        unit.depend_on_unset(if is_member { PLAN_VARIABLE } else { DEPS_VARIABLE })?;
    }
    Ok(Outcome::Exited(status.code().map_or(1, |code| u8::try_from(code).unwrap_or(1))))
}

/// `words` are the compiler and its arguments, and `command` is those behind the user's wrapper.
fn profile(
    mut command: Command,
    words: &[OsString],
    unit: &Unit,
    tool: &str,
    profiler: &Profiler,
    folder: &Path,
) -> Result<ExitStatus> {
    fs::write(folder.join(UNIT_MARKER), "")?;
    // A workspace wrapper such as clippy's may stand before the compiler.
    let programs =
        words.iter().take_while(|word| !matches!(word.as_encoded_bytes(), [b'-' | b'@', ..]));
    let compiler = programs.last().context("no compiler was given")?;
    let version = answer(Command::new(compiler).arg("-V")).unwrap_or_default();
    // What is measured from outside must be the compiler itself, not a wrapper or a proxy.
    let first_program = || {
        let is_proxy = *compiler == words[0] && is_rustup_proxy(compiler.as_ref());
        let rustc = Path::new(compiler).with_file_name("rustc");
        let real = is_proxy.then(|| behind_proxy(rustc.as_os_str(), tool)).flatten();
        real.map_or_else(|| words[0].clone(), OsString::from)
    };
    let mut raw_output = None;
    match profiler {
        Profiler::SelfProfile { events } => {
            let mut destination = OsString::from("-Zself-profile=");
            destination.push(folder);
            command
                .arg(destination)
                .arg(format!("-Zself-profile-events={events}"))
                .env("RUSTC_BOOTSTRAP", "1");
            // The variable is for our flags alone: code that stable refuses must still fail.
            let allows_features = version.contains("-nightly")
                || version.contains("-dev")
                || env::var_os("RUSTC_BOOTSTRAP").is_some();
            command.args((!allows_features).then_some("-Zallow-features="));
        }
        Profiler::External(external) => {
            command = external.command(raw_output.insert(folder.join(external.file_name())));
            command.arg(first_program()).args(&words[1..]);
        }
        Profiler::Counters => {
            raw_output = Some(folder.join(counters::FILE_NAME));
            command = Command::new(first_program());
            command.args(&words[1..]);
        }
    }

    interrupt::outlive();
    let start = Instant::now();
    let ended = match profiler {
        Profiler::Counters => counters::measure(&mut command, &unit.shown_name, folder)?,
        _ => command.spawn()?.wait4()?,
    };
    let mut stats = CompilerStats::default();
    stats.version = version;
    stats.wall_time = start.elapsed();
    stats.cpu_time = ended.rusage.utime + ended.rusage.stime;
    stats.peak_memory_bytes = ended.rusage.maxrss;
    stats.succeeded = ended.status.success();
    for output in
        files_under(folder).into_iter().filter(|path| is_profile_name(path)).chain(raw_output)
    {
        fs::write(CompilerStats::path_beside(&output), serde_json::to_vec_pretty(&stats)?)?;
    }
    Ok(ended.status)
}

/// A compilation, as its arguments describe it.
struct Unit {
    crate_name: String,
    /// As reports name it, which tells a package's targets apart.
    shown_name: String,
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
        let cmd = args.iter().map(|arg| format!("{} ", arg.display())).collect();
        let metadata = Metadata { start_time: std::time::UNIX_EPOCH, process_id: 0, cmd };
        let shown_name = metadata.compiler_unit()?.to_string();
        Some(Self { crate_name, shown_name, dep_info })
    }

    fn depend_on_unset(&self, variable: &str) -> Result<()> {
        if let Some(path) = self.dep_info.as_ref().filter(|path| path.exists()) {
            writeln!(fs::OpenOptions::new().append(true).open(path)?, "\n# env-dep:{variable}")?;
        }
        Ok(())
    }
}
