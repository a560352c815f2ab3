//! What cargo says about the workspace, and how the user runs it.

use super::toolchain::behind_proxy;
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Workspace {
    /// Our own folder inside the target folder.
    pub home: PathBuf,
    pub member_folders: Vec<PathBuf>,
    pub crate_names: BTreeSet<String>,
    pub users_wrapper: Option<PathBuf>,
    users_rustdoc: Option<PathBuf>,
    /// Such as `+nightly`.
    toolchain: Option<OsString>,
    /// Cargo's command, and its arguments without `--target-dir`.
    args: Vec<OsString>,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
}

/// Removes `--flag VALUE` or `--flag=VALUE` from cargo's own arguments, and returns the value.
fn take_option(args: &mut Vec<OsString>, flag: &str) -> Option<OsString> {
    let joined_value =
        |arg: &OsString| arg.to_str()?.strip_prefix(flag)?.strip_prefix('=').map(OsString::from);
    let position = args
        .iter()
        .take_while(|arg| *arg != "--")
        .position(|arg| arg == flag || joined_value(arg).is_some())?;
    joined_value(&args.remove(position))
        .or_else(|| (position < args.len()).then(|| args.remove(position)))
}

impl Workspace {
    pub fn find(cargo_args: &[OsString]) -> Result<Self> {
        let mut args = cargo_args.to_vec();
        let first_starts_with = |args: &[OsString], sign| {
            args.first().map(|arg| arg.as_encoded_bytes().starts_with(&[sign]))
        };
        let toolchain = (first_starts_with(&args, b'+') == Some(true)).then(|| args.remove(0));
        if first_starts_with(&args, b'-') != Some(false) {
            args.insert(0, "build".into());
        }
        let target_folder =
            take_option(&mut args, "--target-dir").map(std::path::absolute).transpose()?;

        let mut query = Command::new("cargo");
        query.args(&toolchain).args(["metadata", "--no-deps", "--format-version=1"]);
        if let Some(manifest) = take_option(&mut args.clone(), "--manifest-path") {
            query.arg("--manifest-path").arg(manifest);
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
        let config = cargo_config2::Config::load().context("cannot read cargo's configuration")?;

        let packages = || metadata.packages.iter();
        Ok(Self {
            home: target_folder.unwrap_or(metadata.target_directory).join("mmprof"),
            member_folders: packages()
                .filter_map(|package| package.manifest_path.parent().map(PathBuf::from))
                .collect(),
            crate_names: packages()
                .flat_map(|package| &package.targets)
                .map(|target| target.name.replace('-', "_"))
                .collect(),
            users_wrapper: config
                .build
                .rustc_wrapper
                .filter(|wrapper| !wrapper.as_os_str().is_empty()),
            users_rustdoc: config.build.rustdoc,
            toolchain,
            args,
        })
    }

    /// The documenter that goes with `rustc`, or else the one that cargo would run.
    pub(super) fn rustdoc(&self, rustc: Option<&Path>) -> PathBuf {
        let paired = rustc.map(|rustc| {
            behind_proxy(rustc.as_os_str(), "rustdoc")
                .unwrap_or_else(|| rustc.with_file_name("rustdoc"))
        });
        paired.or_else(|| self.users_rustdoc.clone()).unwrap_or_else(|| "rustdoc".into())
    }

    pub(super) fn cargo(&self) -> Command {
        let mut cargo = Command::new("cargo");
        cargo.args(&self.toolchain).args(&self.args);
        cargo
    }
}
