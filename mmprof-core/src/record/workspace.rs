//! What cargo says about the workspace, and how the user runs it.

use super::arguments::CargoArgs;
use super::error::{RecordError, Result};
use super::footprint::{create_ignored, create_target_directory};
use super::plan::relative;
use super::settings::Settings;
use super::toolchain::{behind_proxy, directory_override};
use analyzeme::unstable::without_directories;
use serde::Deserialize;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

pub struct Workspace {
    /// Our own directory inside the target directory.
    pub own_directory: PathBuf,
    pub root: PathBuf,
    /// Where cargo runs.
    pub(crate) directory: PathBuf,
    pub(crate) member_directories: Vec<PathBuf>,
    pub(super) args: CargoArgs,
    pub(super) settings: Settings,
    /// The file that takes cargo's output in place of the terminal.
    pub(super) transcript: Option<PathBuf>,
}

/// The part of `cargo metadata` that we need. The crate `cargo_metadata` rejects old cargos' output.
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
        Self::at(&std::env::current_dir()?, CargoArgs::parse(cargo_args)?)
    }

    /// Returns the workspace at `directory`, with the `own_directory` of this one. It follows its
    /// own `rust-toolchain.toml`, unless the user overrides that here.
    pub fn in_copy(self, directory: &Path, cargo_args: &[OsString]) -> Result<Self> {
        let toolchain = self.args.toolchain.or_else(directory_override);
        let copy = Self::at(directory, CargoArgs { toolchain, ..CargoArgs::parse(cargo_args)? })?;
        Ok(Self { own_directory: self.own_directory, ..copy })
    }

    pub(super) fn at(directory: &Path, args: CargoArgs) -> Result<Self> {
        let mut query = args.cargo(directory);
        query.args(["metadata", "--no-deps", "--format-version=1"]);
        query.args(args.repeated(&["--manifest-path", "--config", "-Z"]));
        let answer = query.stderr(Stdio::inherit()).output().map_err(RecordError::NoCargo)?;
        if !answer.status.success() {
            return Err(RecordError::NoWorkspace);
        }
        let metadata: Metadata = serde_json::from_slice(&answer.stdout)
            .map_err(|cause| RecordError::Metadata(cause.into()))?;

        let directory_of = |package: &Package| package.manifest_path.parent().map(PathBuf::from);
        let member_directories = Vec::from_iter(metadata.packages.iter().filter_map(directory_of));
        let outermost = || member_directories.iter().min_by_key(|it| it.iter().count()).cloned();
        let root = metadata.workspace_root.or_else(outermost).unwrap_or_default();
        let target = args.target_directory.clone().or(metadata.target_directory);
        Ok(Self {
            own_directory: target.unwrap_or_else(|| root.join("target")).join("mmprof"),
            root,
            directory: directory.to_owned(),
            member_directories,
            settings: Settings::load(&args, directory)?,
            args,
            transcript: None,
        })
    }

    /// Returns where [our directory](Self::own_directory) probably is, for when cargo cannot say.
    pub fn guess_own_directory(cargo_args: &[OsString]) -> Option<PathBuf> {
        let args = CargoArgs::parse(cargo_args).ok()?;
        let manifest = args.values_of("--manifest-path").pop().unwrap_or("Cargo.toml".into());
        let given =
            args.target_directory.or(std::env::var_os("CARGO_TARGET_DIR").map(PathBuf::from));
        let above = Vec::from_iter(
            std::path::absolute(manifest).ok()?.ancestors().map(|it| it.join("target")),
        );
        given
            .map_or(above, |it| vec![it])
            .into_iter()
            .map(|it| it.join("mmprof"))
            .find(|it| it.exists())
    }

    /// Returns the build's [selection](crate::BuildLog::selection).
    pub(super) fn selection(&self) -> String {
        let given = self.args.values_of("--manifest-path").pop().map(|it| self.directory.join(it));
        let nearest =
            || self.directory.ancestors().map(|it| it.join("Cargo.toml")).find(|it| it.exists());
        let canonical = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
        // With these flags, the manifest does not matter.
        let selects = self.args.has_any(&["--workspace", "--all"])
            || !self.args.repeated(&["-p", "--package"]).is_empty();
        let manifest =
            given.or_else(nearest).filter(|_| !selects).unwrap_or(self.root.join("Cargo.toml"));
        let manifest = relative(&canonical(&manifest), &canonical(&self.root));
        let arguments = self.args.withheld_digest().map(|it| format!(", with arguments #{it}"));
        without_directories(&manifest).into_owned() + &arguments.unwrap_or_default()
    }

    /// Creates [our directory](Self::own_directory). It does not show in `git status`, whatever the
    /// user ignores.
    pub(crate) fn create_own_directory(&self) -> Result<()> {
        self.own_directory.parent().map(create_target_directory).transpose()?;
        Ok(create_ignored(&self.own_directory)?)
    }

    /// Returns the arguments, if any, that keep cargo's intermediate files in `cache`.
    pub(super) fn build_directory_argument(&self, cache: &Path) -> Vec<OsString> {
        // A JSON string is also a valid TOML string.
        let directory = serde_json::Value::from(cache.to_string_lossy());
        match self.settings.has_build_directory {
            true => vec!["--config".into(), format!("build.build-dir={directory}").into()],
            false => Vec::new(),
        }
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

#[test]
fn the_metadata_of_a_cargo_that_names_no_root_is_read() {
    let json = r#"{"packages": [{"manifest_path": "/a/Cargo.toml"}], "version": 1}"#;
    let metadata: Metadata = serde_json::from_str(json).unwrap();
    assert_eq!((metadata.packages.len(), metadata.workspace_root), (1, None));
}
