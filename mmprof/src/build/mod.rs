//! Runs cargo with this program standing in front of rustc.
//!
//! Only the profiled compiler gets the nightly flags and `RUSTC_BOOTSTRAP`. Cargo and the build
//! scripts see the user's own toolchain, flags and configuration.

pub mod shim;
mod stats;
mod workspace;

pub use stats::RustcStats;
pub use workspace::Workspace;

use crate::input::{files_under, has_profile_name};
use anyhow::{Context, Result, bail};
use shim::Plan;
use std::fs;
use std::path::Path;
use std::process::ExitStatus;

pub const DEFAULT_EVENTS: &str = "default,query-keys";

/// Marks a folder that a recording made, and that the next may therefore delete.
const UNIT_MARKER: &str = ".mmprof";

pub struct Recording<'a> {
    pub folder: &'a Path,
    pub events: &'a str,
    pub with_deps: bool,
    pub incremental: bool,
}

impl Recording<'_> {
    pub fn run(&self, workspace: &Workspace) -> Result<ExitStatus> {
        clear(self.folder)?;
        let plan = Plan {
            folder: std::path::absolute(self.folder)?,
            events: self.events.to_owned(),
            members: workspace.member_folders.clone(),
            with_deps: self.with_deps,
            users_wrapper: workspace.users_wrapper.clone(),
        };
        let cache = workspace.home.join("cache");
        let mut cargo = workspace.cargo();
        cargo.env("CARGO_TARGET_DIR", &cache).env("CARGO_BUILD_BUILD_DIR", &cache);
        cargo.env("CARGO_INCREMENTAL", if self.incremental { "1" } else { "0" });
        let _shim = plan.install(&workspace.home, &mut cargo)?;
        shim::outlive_interrupts();
        // Standard output is for the report.
        cargo.stdout(std::io::stderr()).status().context("cannot run cargo")
    }
}

/// Removes the last recording from `folder`, and nothing else.
fn clear(folder: &Path) -> Result<()> {
    let failed = || format!("cannot prepare the folder `{}`", folder.display());
    fs::create_dir_all(folder).with_context(failed)?;
    let entries = fs::read_dir(folder).with_context(failed)?.flatten().map(|entry| entry.path());
    let ours: Vec<_> = entries.filter(|entry| entry.join(UNIT_MARKER).exists()).collect();
    let is_foreign = |path: &&std::path::PathBuf| {
        has_profile_name(path) && !ours.iter().any(|unit| path.starts_with(unit))
    };
    if let Some(foreign) = files_under(folder)?.iter().find(is_foreign) {
        bail!(
            "`{}` would be mixed in with the new profiles; choose another folder with `-o`",
            foreign.display()
        );
    }
    ours.iter().try_for_each(fs::remove_dir_all).with_context(failed)
}
