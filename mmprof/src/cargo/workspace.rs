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

/// Whether a command such as `check` follows the flags that may come before one.
fn has_command(args: &[OsString]) -> bool {
    let mut args = args.iter().map(|arg| arg.to_string_lossy());
    while let Some(arg) = args.next() {
        match arg.as_ref() {
            "--config" | "--color" | "-Z" => drop(args.next()),
            "-q" | "-v" | "-vv" | "--quiet" | "--verbose" | "--locked" | "--offline"
            | "--frozen" => {}
            flag if ["--config=", "--color=", "-Z"].iter().any(|start| flag.starts_with(start)) => {
            }
            word => return !word.starts_with('-'),
        }
    }
    false
}

/// The wrapper in `--config build.rustc-wrapper="PATH"`, which our variable would override.
fn wrapper_in(args: &[OsString]) -> Option<PathBuf> {
    let mut args = args.to_vec();
    let wrapper_of = |setting: OsString| {
        let value = setting
            .to_str()?
            .trim()
            .strip_prefix("build.rustc-wrapper")?
            .trim_start()
            .strip_prefix('=')?;
        let path = Path::new(value.trim().trim_matches(['"', '\'']));
        // rustc may run in another folder, and a bare name is for the PATH.
        if path.components().count() > 1 {
            std::path::absolute(path).ok()
        } else {
            Some(path.to_owned())
        }
    };
    std::iter::from_fn(|| take_option(&mut args, "--config")).filter_map(wrapper_of).last()
}

impl Workspace {
    pub fn find(cargo_args: &[OsString]) -> Result<Self> {
        let mut args = cargo_args.to_vec();
        let has_toolchain =
            args.first().is_some_and(|arg| arg.as_encoded_bytes().starts_with(b"+"));
        let toolchain = has_toolchain.then(|| args.remove(0));
        if !has_command(&args) {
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
            users_wrapper: wrapper_in(&args)
                .or(config.build.rustc_wrapper)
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
