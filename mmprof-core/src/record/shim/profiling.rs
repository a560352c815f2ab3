//! Sets up one compiler to run under a profiler, and keeps what that leaves.

use super::attempt::Supervise;
use super::bootstrap::Bootstrap;
use super::external::Job;
use super::extra_output::ExtraOutput;
use super::invocation::{Invocation, Tool};
use super::version::{cached, is_before};
use crate::profilers::{FIRST_MINOR_WITH_PROFILE, Profiler, counters};
use crate::record::error::{RecordError, Result};
use crate::record::plan::{Plan, relative};
use crate::record::toolchain::{behind_proxy, is_rustup_proxy, stdout_of};
use crate::recording::{
    CompilerStats, Cost, Fallback, Status, UNIT_MARKER, Unit, is_profile_name, search,
};
use analyzeme::OpenOptions;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

/// A profile's strings may take this many bytes, plus [`STRING_BYTES_PER_EVENT_BYTE`] times the size
/// of its events. Real crates have 2 to 3 bytes of strings for each byte of events, but the keys of
/// a type that doubles with each call grow without end.
const STRING_BYTES: u64 = 128 << 20;
const STRING_BYTES_PER_EVENT_BYTE: u64 = 64;

/// Stops a nightly from leaving a crash report in the workspace. A stable compiler leaves none, as
/// long as `RUSTC_BOOTSTRAP` names only a crate.
pub(super) const CRASH_REPORT_VARIABLE: &str = "RUSTC_ICE";

/// Returns true for a caching wrapper that is known to run the compiler in a server, where its cost
/// cannot be measured. Profiled crates bypass it.
pub(in crate::record) fn is_compiler_cache(wrapper: &Path) -> bool {
    wrapper.file_stem().is_some_and(|name| name == "sccache" || name == "cachepot")
}

pub(super) struct Profiled<'a> {
    plan: &'a Plan,
    profiler: &'a Profiler,
    invocation: &'a Invocation,
    wrapper: Option<&'a Path>,
    /// The compiler and its arguments. A workspace wrapper such as clippy's may come first.
    words: &'a [OsString],
    compiler: &'a OsStr,
    version: String,
    /// The output directory. Each process has its own, since the user's wrapper hides rustc's pid.
    directory: PathBuf,
    bootstrap: Option<Bootstrap<'a>>,
    extra_output: Option<ExtraOutput<'a>>,
    changes_program: OnceLock<bool>,
}

impl<'a> Profiled<'a> {
    pub(super) fn prepare(
        plan: &'a Plan,
        profiler: &'a Profiler,
        invocation: &'a Invocation,
        wrapper: Option<&'a Path>,
        words: &'a [OsString],
    ) -> Result<Self> {
        let prefix = format!("{}-", invocation.crate_name);
        let directory =
            tempfile::Builder::new().prefix(&prefix).tempdir_in(&plan.directory)?.keep();
        fs::write(directory.join(UNIT_MARKER), "")?;
        let words =
            &words[words.iter().take_while(|word| is_compiler_cache(word.as_ref())).count()..];
        let programs =
            words.iter().take_while(|word| !matches!(word.as_encoded_bytes(), [b'-' | b'@', ..]));
        let compiler = programs.last().ok_or(RecordError::NoProgram)?;
        let question =
            if invocation.tool == Tool::Rustc { "rustc-version" } else { "rustdoc-version" };
        let version = cached(plan, question, || stdout_of(Command::new(compiler).arg("-V")));
        let (mut bootstrap, mut extra_output) = (None, None);
        if let Profiler::SelfProfile { detail, .. } = *profiler
            && !is_before(&version, FIRST_MINOR_WITH_PROFILE)
        {
            bootstrap = Bootstrap::of(plan, invocation, compiler, &version);
            extra_output = detail
                .filter(|_| invocation.tool == Tool::Rustc)
                .map(|it| ExtraOutput::new(plan, invocation, compiler, &version, &directory, it));
        }
        Ok(Self {
            plan,
            profiler,
            invocation,
            wrapper: wrapper.filter(|wrapper| !is_compiler_cache(wrapper)),
            words,
            compiler,
            version,
            directory,
            bootstrap,
            extra_output,
            changes_program: OnceLock::new(),
        })
    }

    fn wrapped(&self, program: &OsStr) -> Result<Command> {
        let words = self.wrapper.map(Path::as_os_str).into_iter().chain([program]);
        let mut command = self.plan.command(&Vec::from_iter(words))?;
        command.args(&self.words[1..]);
        Ok(command)
    }

    /// Returns true if the compiler is too old to leave a profile, or gets flags from the user
    /// that a nightly would treat differently.
    fn is_only_timed(&self) -> bool {
        let args = &self.invocation.args;
        let has_nightly_flags = args.values_of("-Z").next().is_some()
            || args.values_of("--print").any(|it| it == "cfg");
        matches!(self.profiler, Profiler::SelfProfile { .. })
            && (is_before(&self.version, FIRST_MINOR_WITH_PROFILE)
                || (self.bootstrap.is_some() && has_nightly_flags))
    }

    /// Returns a command that records nothing, but has those of our flags that go into a crate's
    /// hash. Its output fits the metadata that a profiled compiler wrote.
    pub(super) fn compatible_command(&self) -> Result<Command> {
        let mut command = self.wrapped(&self.words[0])?;
        let mangling = self.extra_output.as_ref().and_then(ExtraOutput::mangling_flag);
        if let Some(bootstrap) = self.bootstrap.as_ref().filter(|_| !self.is_only_timed()) {
            bootstrap.apply(&mut command, mangling.is_some());
        }
        command.args(mangling);
        Ok(command)
    }

    /// Returns the profiled command. `events` replaces the self-profiler's own.
    pub(super) fn command(&self, unit_name: &str, events: Option<&str>) -> Result<Command> {
        let Profiler::SelfProfile { events: all_events, .. } = self.profiler else {
            let job = Job {
                profiler: self.profiler.clone(),
                program: self.bare_program(),
                directory: self.directory.clone(),
                unit_name: unit_name.to_owned(),
                jobs: self.plan.jobs,
            };
            return self.wrapped(job.install(self.plan)?.as_ref());
        };
        let mut command = self.compatible_command()?;
        if !self.is_only_timed() {
            let mut destination = OsString::from("-Zself-profile=");
            destination.push(&self.directory);
            let events = events.unwrap_or(all_events);
            command.arg(destination).arg(format!("-Zself-profile-events={events}"));
            command.args(self.extra_output.iter().flat_map(ExtraOutput::flags));
            command.envs(self.bootstrap.is_none().then_some((CRASH_REPORT_VARIABLE, "0")));
        }
        Ok(command)
    }

    /// Returns the program with rustup's proxy resolved, which an external profiler must not
    /// measure in the compiler's place.
    fn bare_program(&self) -> OsString {
        let tool = if self.invocation.tool == Tool::Rustc { "rustc" } else { "rustdoc" };
        let is_proxy = *self.compiler == self.words[0] && is_rustup_proxy(self.compiler.as_ref());
        let proxy = Some(Path::new(self.compiler).with_file_name("rustc")).filter(|_| is_proxy);
        let real = proxy.and_then(|proxy| behind_proxy(proxy.as_ref(), tool));
        real.map_or_else(|| self.words[0].clone(), OsString::from)
    }

    /// Returns the self-profiles, smallest first. A wrapper that hides a compiler cache leaves one
    /// for each of its probes too.
    fn profiles(&self) -> Vec<PathBuf> {
        let mut profiles = search(&self.directory).files;
        profiles.retain(|path| is_profile_name(path));
        profiles.sort_by_cached_key(|path| path.metadata().map_or(0, |it| it.len()));
        profiles
    }

    /// Removes the self-profiles, before another attempt.
    pub(super) fn clear(&self) -> Result<()> {
        Ok(self.profiles().into_iter().try_for_each(fs::remove_file)?)
    }

    /// Removes all that the profiler has left.
    pub(super) fn discard(self, unit: &Unit) -> Result<()> {
        self.extra_output.map(|extra_output| extra_output.finish(unit, None)).transpose()?;
        Ok(fs::remove_dir_all(self.directory)?)
    }

    /// Stores the statistics of `unit`, whose compiler ran for `wall_time`, and sets its profile.
    pub(super) fn finish(self, unit: &mut Unit, wall_time: Duration) -> Result<()> {
        let output = match self.profiler {
            Profiler::SelfProfile { .. } => self.only_profile(unit)?,
            Profiler::External(external) => Some(self.directory.join(external.file_name())),
            Profiler::Counters => Some(self.directory.join(counters::FILE_NAME)),
        };
        let Some(output) = output.filter(|output| output.exists()) else {
            if self.is_only_timed() {
                return Ok(());
            }
            if unit.status == Status::Succeeded {
                (unit.fallback, unit.costs) = (Some(Fallback::WrapperSkipped), Default::default());
            }
            return self.discard(unit);
        };
        self.extra_output
            .map(|extra_output| extra_output.finish(unit, Some(&output)))
            .transpose()?;
        let mut costs = unit.costs.clone();
        costs.set(Cost::Instructions, self.profiler.instructions(&output));
        let stats = CompilerStats {
            version: self.version,
            wall_time,
            costs,
            succeeded: unit.status == Status::Succeeded,
            crate_name: Some(unit.name.clone()),
            disambiguator: self.invocation.args.option("metadata").map(String::from),
        };
        Ok(stats.write_beside(&output)?)
    }

    /// Keeps only the largest profile, and returns it.
    fn only_profile(&self, unit: &mut Unit) -> Result<Option<PathBuf>> {
        let mut profiles = self.profiles();
        let largest = profiles.pop();
        for other in profiles {
            fs::remove_file(other)?;
            unit.costs = Default::default();
        }
        unit.profile = largest.as_ref().map(|path| relative(path, &self.plan.directory));
        Ok(largest)
    }
}

impl Supervise for Profiled<'_> {
    fn has_overflowed(&self) -> bool {
        let is_large = |path: &PathBuf| path.metadata().is_ok_and(|it| it.len() > STRING_BYTES);
        let data = self.profiles().pop().filter(is_large);
        data.and_then(|path| OpenOptions::new().map(true).open(path).ok()).is_some_and(|data| {
            let file = data.file_info();
            file.string_data_bytes > STRING_BYTES + STRING_BYTES_PER_EVENT_BYTE * file.event_bytes
        })
    }

    fn changes_program(&self) -> bool {
        let is_noticed = || {
            self.invocation.tool == Tool::Rustc
                && self.bootstrap.as_ref().is_some_and(Bootstrap::is_noticed)
        };
        *self.changes_program.get_or_init(is_noticed)
    }
}
