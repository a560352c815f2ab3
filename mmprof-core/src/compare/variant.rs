//! What each side of a comparison builds, and with which compiler.

use super::configuration::add_private_configuration;
use super::error::{CompareError, Result};
use super::git::Repository;
use crate::os::Scratch;
use crate::record::{Toolchain, Workspace, copy};
use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs};

pub struct Variant {
    pub name: &'static str,
    /// The compiler's version, or the commit.
    pub description: String,
    /// The compiler to use instead of the default.
    pub rustc: Option<PathBuf>,
    pub workspace: Workspace,
    /// The name of the build cache. It has the same length on both sides, since path length affects
    /// the compiler's instruction count.
    pub cache: String,
    _copy: Option<Scratch>,
}

/// The fixed names of one side.
#[derive(Clone, Copy)]
pub struct SideNames {
    name: &'static str,
    letter: char,
}

pub const BASE: SideNames = SideNames { name: "base", letter: 'a' };
pub const CHANGE: SideNames = SideNames { name: "change", letter: 'b' };

impl Variant {
    pub fn of_toolchain(
        names: SideNames,
        toolchain: &str,
        cargo_args: &[OsString],
    ) -> Result<Self> {
        let Toolchain { rustc, version } = Toolchain::find(toolchain)?;
        Ok(Self {
            name: names.name,
            description: version,
            rustc: Some(rustc),
            workspace: Workspace::find(cargo_args)?,
            cache: format!("cache-{}", names.letter),
            _copy: None,
        })
    }

    /// Checks out `revision` into a temporary directory. The cache stays in the user's target
    /// directory, so dependencies are built once.
    pub fn of_revision(names: SideNames, revision: &str, cargo_args: &[OsString]) -> Result<Self> {
        let repository = Repository::find()?;
        let revision = repository.revision(revision)?;
        let users = Workspace::find(cargo_args)?;
        let copy = copy::directory_for(&repository.root)?;
        repository.copy(&revision, copy.path())?;

        let root = copy.path().join(repository.relative(&users.root)?);
        copy::detach(&repository.root, &root)?;
        let lock_file = root.join("Cargo.lock");
        if !lock_file.exists() {
            // If the user has none either, cargo makes one in the copy.
            let _ = fs::copy(users.root.join("Cargo.lock"), lock_file);
        }
        let directory = copy.path().join(repository.relative(&env::current_dir()?)?);
        fs::create_dir_all(&directory)?;
        add_private_configuration(&repository, copy.path())?;
        let workspace = users.in_copy(&directory, cargo_args).map_err(|cause| {
            CompareError::Workspace { revision: revision.description.clone(), cause }
        })?;
        if !workspace.root.canonicalize()?.starts_with(copy.path().canonicalize()?) {
            return Err(CompareError::OutsideCopy { root: workspace.root });
        }
        Ok(Self {
            name: names.name,
            description: revision.description,
            rustc: None,
            workspace,
            cache: format!("cache-rev-{}", names.letter),
            _copy: Some(copy),
        })
    }
}
