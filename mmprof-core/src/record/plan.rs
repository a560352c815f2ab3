//! Installs this program as a wrapper for everything that cargo runs, and passes it its settings.

use super::config::variable_of;
use super::error::{RecordError, Result};
use super::runner::Runners;
use super::settings::Settings;
use super::stopwatch::Stopwatch;
use crate::os::{Action, OnFile, read_json, write_json};
use crate::profilers::Profiler;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::env::consts::EXE_EXTENSION;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

// Under these names, the program is a shim. A variable could not decide that: the programs that
// cargo runs may be `mmprof` themselves.
pub(super) const RUSTC_SHIM: &str = "mmprof-rustc";
pub(super) const RUSTDOC_SHIM: &str = "mmprof-rustdoc";
pub(super) const SCRIPT_SHIM: &str = "mmprof-script";
pub(super) const RUNNER_SHIM: &str = "mmprof-runner";

/// The variable that holds the plan's path. Each workspace crate tells cargo that it was built with
/// this unset, so cargo rebuilds it for every recording.
pub(super) const PLAN_VARIABLE: &str = "MMPROF_PLAN";
/// Forces dependencies to be rebuilt in the same way. It is set only when they are profiled.
pub(super) const DEPS_VARIABLE: &str = "MMPROF_DEPS";

pub(super) const TARGET_VARIABLE: &str = "CARGO_TARGET_DIR";

/// The longest `#!` line that every system reads.
const MAX_INTERPRETER_LEN: usize = 120;

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub(super) stopwatch: Stopwatch,
    /// Where the profiles go.
    pub(super) directory: PathBuf,
    /// Where cargo builds.
    pub(super) cache: PathBuf,
    /// The directory of this plan and of the units' notes.
    pub(super) scratch: PathBuf,
    pub(super) shims: PathBuf,
    pub(super) profiler: Option<Profiler>,
    pub(super) root: PathBuf,
    pub(super) members: Vec<PathBuf>,
    pub(super) with_deps: bool,
    /// Whether cargo alone decides what to build.
    pub(super) is_rebuild: bool,
    pub(super) jobs: u32,
    pub(super) rustdoc: PathBuf,
    pub(super) users_wrapper: Option<PathBuf>,
    pub(super) users_runners: Runners,
    /// The variables that we set for cargo.
    pub(super) overrides: BTreeMap<String, Override>,
    /// Whether the user's `[env]` table gives [`TARGET_VARIABLE`] its value.
    pub(super) sets_target_directory: bool,
    /// The names of the inherited environment variables. Their values may be secret, so they are
    /// not stored.
    pub(super) inherited: BTreeSet<String>,
}

/// Both values of a variable that we set for cargo.
#[derive(Serialize, Deserialize)]
pub(super) struct Override {
    ours: Option<OsString>,
    users: Option<OsString>,
}

impl Override {
    /// Returns false if cargo has set the variable in turn, for `[env]` or `cargo:rustc-env`.
    pub(super) fn is_in_effect(&self, name: &str) -> bool {
        env::var_os(name) == self.ours
    }
}

impl Plan {
    pub(super) fn read() -> Result<Self> {
        let path = env::var_os(PLAN_VARIABLE).ok_or(RecordError::NotRecording)?;
        read_json(path.as_ref()).map_err(RecordError::RecordingEnded)
    }

    pub(super) fn shim(&self, name: &str) -> PathBuf {
        self.shims.join(name).with_extension(EXE_EXTENSION)
    }

    /// Returns true if a runner's variable and a `#!` line can hold the shim's path: both end a
    /// path at a space. Otherwise the shim is found through `PATH`.
    fn has_plain_path(&self) -> bool {
        let path = self.shim(SCRIPT_SHIM).into_os_string().into_string();
        path.is_ok_and(|path| {
            path.len() <= MAX_INTERPRETER_LEN && !path.contains(char::is_whitespace)
        })
    }

    /// Returns the contents of the stub that replaces a build script.
    pub(super) fn script_stub(&self) -> String {
        match self.has_plain_path() {
            true => format!("#!{}\n", self.shim(SCRIPT_SHIM).display()),
            false => format!("#!/usr/bin/env {SCRIPT_SHIM}\n"),
        }
    }

    /// Makes `cargo` call the shims. Its children will see none of the variables set on it so far.
    pub(super) fn install(&mut self, cargo: &mut Command, settings: &Settings) -> Result<()> {
        self.link_shims().on(Action::WriteIn, &self.shims)?;
        cargo.env("RUSTC_WRAPPER", self.shim(RUSTC_SHIM)).env("RUSTDOC", self.shim(RUSTDOC_SHIM));
        let runner =
            if self.has_plain_path() { self.shim(RUNNER_SHIM) } else { RUNNER_SHIM.into() };
        for triple in self.users_runners.by_triple.keys() {
            let variable = variable_of(&format!("target.{triple}.runner"));
            cargo.env(variable, format!("{} {triple}", runner.display()));
        }
        if !self.users_runners.by_cfg.is_empty() {
            // Without that cache, cargo asks the compiler for its `cfg` options, and the shim saves
            // the answer.
            cargo.env("CARGO_CACHE_RUSTC_INFO", "0");
        }
        let path = self.scratch.join("plan.json");
        cargo.env(PLAN_VARIABLE, &path).env_remove(DEPS_VARIABLE);
        if self.with_deps {
            cargo.env(DEPS_VARIABLE, "1");
        }
        for (name, ours) in cargo.get_envs() {
            let name = name.to_string_lossy();
            let values =
                Override { ours: ours.map(OsString::from), users: settings.users_value(&name) };
            self.overrides.insert(name.into_owned(), values);
        }
        if !self.has_plain_path() {
            let users = env::var_os("PATH").unwrap_or_default();
            cargo.env(
                "PATH",
                env::join_paths(env::split_paths(&users).chain([self.shims.clone()]))
                    .map_err(std::io::Error::other)?,
            );
        }
        self.stopwatch = Stopwatch::start();
        Ok(write_json(&path, self)?)
    }

    fn link_shims(&self) -> std::io::Result<()> {
        fs::create_dir_all(&self.shims)?;
        let this_program = env::current_exe()?;
        let mut original = this_program.clone();
        for shim in [RUSTC_SHIM, RUSTDOC_SHIM, SCRIPT_SHIM, RUNNER_SHIM].map(|name| self.shim(name))
        {
            let _ = fs::remove_file(&shim);
            // Windows would not let the next recording remove a link to a running program.
            let may_link = !cfg!(windows) || original != this_program;
            if !may_link || fs::hard_link(&original, &shim).is_err() {
                fs::copy(&original, &shim)?;
            }
            original = shim;
        }
        Ok(())
    }

    /// Returns a command for a shim to run, with the user's own environment. With ours, a nested
    /// cargo would wait forever for the lock on our cache.
    pub(super) fn command(&self, words: &[impl AsRef<OsStr>]) -> Result<Command> {
        let (program, args) = words.split_first().ok_or(RecordError::NoProgram)?;
        let mut command = Command::new(program);
        command.args(args);
        for (name, values) in self.overrides.iter().filter(|(name, it)| it.is_in_effect(name)) {
            match &values.users {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        Ok(command)
    }

    /// Returns `path` relative to the workspace's root, with `/` separators.
    pub(super) fn shown(&self, path: &Path) -> String {
        relative(path, &self.root)
    }
}

pub(super) fn relative(path: &Path, root: &Path) -> String {
    path.strip_prefix(root)
        .unwrap_or(path)
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
