//! Runs one compiler under a profiler.

use super::inquiry::Inquiry;
use super::invocation::{Invocation, Tool};
use super::version::{cached, is_before};
use super::watch::run_to_end;
use crate::profilers::{FIRST_MINOR_WITH_PROFILE, Profiler, counters};
use crate::record::error::{RecordError, Result};
use crate::record::plan::{Plan, relative};
use crate::record::toolchain::{answer, behind_proxy, is_rustup_proxy};
use crate::recording::{CompilerStats, Cost, Status, UNIT_MARKER, Unit, is_profile_name, search};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use wait4::ResUse;

/// Returns true for a caching wrapper, which runs the compiler several times, in another process,
/// or not at all.
pub(in crate::record) fn is_compiler_cache(wrapper: &Path) -> bool {
    wrapper.file_stem().is_some_and(|name| name == "sccache" || name == "cachepot")
}

pub(super) struct Profiled<'a> {
    plan: &'a Plan,
    profiler: &'a Profiler,
    invocation: &'a Invocation,
    /// The compiler and its arguments. A workspace wrapper such as clippy's may come first.
    words: &'a [OsString],
    compiler: &'a OsStr,
    version: String,
    /// The output directory. Each process has its own, since the user's wrapper hides rustc's pid.
    directory: PathBuf,
    inquiry: Option<Inquiry<'a>>,
    started: Instant,
}

/// Returns true if the compiler would accept `#![feature]` in this crate in a normal build.
fn allows_features(version: &str, bootstrap: Option<&str>, crate_name: &str) -> bool {
    match bootstrap {
        Some("1") => true,
        Some("-1") => false,
        Some(crates) if crates.split(',').any(|name| name == crate_name) => true,
        _ => version.contains("-nightly") || version.contains("-dev"),
    }
}

impl<'a> Profiled<'a> {
    pub(super) fn prepare(
        plan: &'a Plan,
        profiler: &'a Profiler,
        invocation: &'a Invocation,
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
        let version = cached(plan, question, || answer(Command::new(compiler).arg("-V")));
        let inquiry = match *profiler {
            Profiler::SelfProfile { detail: Some(detail), .. }
                if invocation.tool == Tool::Rustc =>
            {
                Some(Inquiry::new(plan, invocation, compiler, &version, &directory, detail))
            }
            _ => None,
        };
        Ok(Self {
            plan,
            profiler,
            invocation,
            words,
            compiler,
            version,
            directory,
            inquiry,
            started: Instant::now(),
        })
    }

    /// Returns the command line with rustup's proxy resolved. An external profiler must measure the
    /// compiler itself, not a wrapper or a proxy.
    fn bare_words(&self) -> Vec<OsString> {
        let mut words = self.words.to_vec();
        let tool = if self.invocation.tool == Tool::Rustc { "rustc" } else { "rustdoc" };
        if *self.compiler == words[0]
            && is_rustup_proxy(self.compiler.as_ref())
            && let Some(real) =
                behind_proxy(Path::new(self.compiler).with_file_name("rustc").as_ref(), tool)
        {
            words[0] = real.into();
        }
        words
    }

    pub(super) fn command(&self, wrapper: Option<&Path>) -> Result<Command> {
        match self.profiler {
            Profiler::SelfProfile { events, .. } => {
                let wrapper =
                    wrapper.filter(|wrapper| !is_compiler_cache(wrapper)).map(Path::as_os_str);
                let words = wrapper.into_iter().chain(self.words.iter().map(OsString::as_os_str));
                let mut command = self.plan.command(&Vec::from_iter(words))?;
                if is_before(&self.version, FIRST_MINOR_WITH_PROFILE) {
                    return Ok(command);
                }
                let mut destination = OsString::from("-Zself-profile=");
                destination.push(&self.directory);
                command.arg(destination).arg(format!("-Zself-profile-events={events}"));
                command.args(self.inquiry.iter().flat_map(Inquiry::flags));
                // The variable is for our flags alone: code that stable refuses must still fail.
                command.env("RUSTC_BOOTSTRAP", "1");
                let users = std::env::var("RUSTC_BOOTSTRAP").ok();
                if !allows_features(&self.version, users.as_deref(), &self.invocation.crate_name) {
                    command.arg("-Zallow-features=");
                }
                Ok(command)
            }
            Profiler::External(external) => {
                let mut command =
                    external.command(&self.directory.join(external.file_name()), self.plan.jobs);
                self.plan.restore_variables(command.args(self.bare_words()));
                Ok(command)
            }
            Profiler::Counters => self.plan.command(&self.bare_words()),
        }
    }

    pub(super) fn run(&self, mut command: Command, unit_name: &str) -> Result<ResUse> {
        match self.profiler {
            Profiler::Counters => Ok(counters::measure(&mut command, unit_name, &self.directory)?),
            _ => run_to_end(command),
        }
    }

    /// Stores the statistics of `unit`, which has ended, and sets its profile path.
    pub(super) fn finish(self, unit: &mut Unit) -> Result<()> {
        let output = match self.profiler {
            Profiler::SelfProfile { .. } => self.only_profile(unit)?,
            Profiler::External(external) => Some(self.directory.join(external.file_name())),
            Profiler::Counters => Some(self.directory.join(counters::FILE_NAME)),
        };
        let wall_time = self.started.elapsed();
        if let Some(inquiry) = self.inquiry {
            inquiry.finish(unit, output.as_deref())?;
            unit.profiler_time = (self.started.elapsed() - wall_time).as_nanos() as u64;
        }
        let Some(output) = output else { return Ok(()) };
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

    /// Keeps only the largest profile, and returns it. A wrapper that hides a compiler cache also
    /// leaves a profile for each of its probes.
    fn only_profile(&self, unit: &mut Unit) -> Result<Option<PathBuf>> {
        let mut profiles = search(&self.directory).files;
        profiles.retain(|path| is_profile_name(path));
        profiles.sort_by_cached_key(|path| path.metadata().map_or(0, |it| it.len()));
        let largest = profiles.pop();
        for other in profiles {
            fs::remove_file(other)?;
            unit.costs = Default::default();
        }
        unit.profile = largest.as_ref().map(|path| relative(path, &self.plan.directory));
        Ok(largest)
    }
}

#[test]
fn features_are_allowed_where_rustc_allows_them() {
    let allows = |version, bootstrap| allows_features(version, bootstrap, "app");
    assert!(allows("1.95.0", Some("1")) && allows("1.95.0", Some("lib,app")));
    assert!(!allows("1.95.0", None) && !allows("1.95.0", Some("application")));
    assert!(allows("1.97.0-nightly", Some("lib")) && !allows("1.97.0-nightly", Some("-1")));
}
