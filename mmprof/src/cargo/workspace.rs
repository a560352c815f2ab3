//! What cargo says about the workspace, and how the user runs it.

use super::arguments::CargoArgs;
use super::settings::Settings;
use super::toolchain::behind_proxy;
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Workspace {
    /// Our own folder inside the target folder.
    pub home: PathBuf,
    pub(super) root: PathBuf,
    pub(super) member_folders: Vec<PathBuf>,
    pub(super) args: CargoArgs,
    pub(super) settings: Settings,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    /// Very old cargos give neither of these.
    target_directory: Option<PathBuf>,
    workspace_root: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Package {
    manifest_path: PathBuf,
}

impl Workspace {
    pub fn find(cargo_args: &[OsString]) -> Result<Self> {
        let args = CargoArgs::parse(cargo_args)?;
        let mut query = Command::new("cargo");
        query.args(&args.toolchain).args(["metadata", "--no-deps", "--format-version=1"]);
        for flag in ["--manifest-path", "--config"] {
            for value in args.values_of(flag) {
                query.arg(flag).arg(value);
            }
        }
        let answer = query
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run cargo; is it on the PATH?")?;
        if !answer.status.success() {
            bail!(
                "cargo cannot read a workspace here; run this in a cargo project, or add `-- --manifest-path PATH`"
            );
        }
        let metadata: Metadata =
            serde_json::from_slice(&answer.stdout).context("cannot understand `cargo metadata`")?;

        let folder = |package: &Package| package.manifest_path.parent().map(PathBuf::from);
        let member_folders = Vec::from_iter(metadata.packages.iter().filter_map(folder));
        let outermost = || member_folders.iter().min_by_key(|it| it.iter().count()).cloned();
        let root = metadata.workspace_root.or_else(outermost).unwrap_or_default();
        let target = args.target_folder.clone().or(metadata.target_directory);
        Ok(Self {
            home: target.unwrap_or_else(|| root.join("target")).join("mmprof"),
            root,
            member_folders,
            settings: Settings::load(&args)?,
            args,
        })
    }

    /// The documenter that goes with `rustc`, or else the one that cargo would run.
    pub(super) fn rustdoc(&self, rustc: Option<&Path>) -> PathBuf {
        let paired = rustc.map(|rustc| {
            behind_proxy(rustc.as_os_str(), "rustdoc")
                .unwrap_or_else(|| rustc.with_file_name("rustdoc"))
        });
        paired.or_else(|| self.settings.rustdoc.clone()).unwrap_or_else(|| "rustdoc".into())
    }
}
