//! What cargo says about the workspace, and how the user runs it.

use super::arguments::CargoArgs;
use super::error::{RecordError, Result};
use super::settings::Settings;
use super::toolchain::{active_toolchain, behind_proxy};
use crate::os::{Action, OnFile};
use cargo_metadata::{Metadata, Package};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Workspace {
    /// Our own directory inside the target directory.
    pub home: PathBuf,
    pub root: PathBuf,
    /// Where cargo runs.
    pub(super) directory: PathBuf,
    pub(super) member_directories: Vec<PathBuf>,
    pub(super) args: CargoArgs,
    pub(super) settings: Settings,
}

impl Workspace {
    pub fn find(cargo_args: &[OsString]) -> Result<Self> {
        Self::at(&std::env::current_dir()?, CargoArgs::parse(cargo_args)?)
    }

    /// Returns the workspace at `directory`, with the toolchain and `home` of this one.
    pub fn in_copy(self, directory: &Path, cargo_args: &[OsString]) -> Result<Self> {
        // Otherwise rustup would follow the copy's `rust-toolchain.toml`.
        let toolchain = self.args.toolchain.or_else(active_toolchain);
        let copy = Self::at(directory, CargoArgs { toolchain, ..CargoArgs::parse(cargo_args)? })?;
        // What we write must not show in `git status`, whatever the user ignores.
        fs::create_dir_all(&self.home)
            .and_then(|()| fs::write(self.home.join(".gitignore"), "*\n"))
            .on(Action::WriteIn, &self.home)?;
        Ok(Self { home: self.home, ..copy })
    }

    fn at(directory: &Path, args: CargoArgs) -> Result<Self> {
        let mut query = Command::new("cargo");
        query.current_dir(directory);
        query.args(&args.toolchain).args(["metadata", "--no-deps", "--format-version=1"]);
        for flag in ["--manifest-path", "--config"] {
            for value in args.values_of(flag) {
                query.arg(flag).arg(value);
            }
        }
        let answer = query.stderr(Stdio::inherit()).output().map_err(RecordError::NoCargo)?;
        if !answer.status.success() {
            return Err(RecordError::NoWorkspace);
        }
        let metadata: Metadata = serde_json::from_slice(&answer.stdout)
            .map_err(|cause| RecordError::Metadata(cause.into()))?;

        let directory_of = |package: &Package| package.manifest_path.parent().map(PathBuf::from);
        let member_directories = Vec::from_iter(metadata.packages.iter().filter_map(directory_of));
        let target = args.target_directory.clone().unwrap_or(metadata.target_directory.into());
        Ok(Self {
            home: target.join("mmprof"),
            root: metadata.workspace_root.into(),
            directory: directory.to_owned(),
            member_directories,
            settings: Settings::load(&args, directory)?,
            args,
        })
    }

    /// Returns the rustdoc that goes with `rustc`, or else the one that cargo would run.
    pub(super) fn rustdoc(&self, rustc: Option<&Path>) -> PathBuf {
        let paired = rustc.map(|rustc| {
            behind_proxy(rustc.as_os_str(), "rustdoc")
                .unwrap_or_else(|| rustc.with_file_name("rustdoc"))
        });
        paired.or_else(|| self.settings.rustdoc.clone()).unwrap_or_else(|| "rustdoc".into())
    }
}
