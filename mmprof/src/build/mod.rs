//! Runs cargo with this program standing in front of rustc.
//!
//! Only the profiled compiler gets the nightly flags and `RUSTC_BOOTSTRAP`. Cargo and the build
//! scripts see the user's own toolchain, flags and configuration.

pub mod shim;
mod stats;
mod toolchain;
mod workspace;

pub use stats::RustcStats;
pub use toolchain::Toolchain;
pub use workspace::Workspace;

use crate::input::{files_under, has_profile_name};
use crate::profilers::Profiler;
use anyhow::{Context, Result, bail};
use shim::Plan;
use std::fs;
use std::path::Path;
use std::process::ExitStatus;

pub const NOTHING_PROFILED: &str = "cargo compiled nothing that could be profiled; if it built only dependencies, `mmprof record --deps` profiles those";

/// Marks a folder that a recording made, and that the next may therefore delete.
pub const UNIT_MARKER: &str = ".mmprof";

pub struct Recording<'a> {
    pub folder: &'a Path,
    /// Without one, the build only fills the cache.
    pub profiler: Option<&'a Profiler>,
    /// In place of the user's own.
    pub rustc: Option<&'a Path>,
    /// The name of the build cache, in our folder.
    pub cache: &'a str,
    pub with_deps: bool,
    pub incremental: bool,
}

impl Recording<'_> {
    pub fn run(&self, workspace: &Workspace) -> Result<ExitStatus> {
        clear_recording(self.folder, false)?;
        let plan = Plan {
            folder: std::path::absolute(self.folder)?,
            profiler: self.profiler.cloned(),
            rustdoc: workspace.rustdoc(self.rustc),
            members: workspace.member_folders.clone(),
            with_deps: self.with_deps,
            users_wrapper: workspace.users_wrapper.clone(),
        };
        let cache = workspace.home.join(self.cache);
        // Cargo documents a crate again only if its pages are gone.
        for folder in fs::read_dir(&cache)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .chain([cache.clone()])
        {
            let _ = fs::remove_dir_all(folder.join("doc"));
        }
        let mut cargo = workspace.cargo();
        cargo.env("CARGO_TARGET_DIR", &cache).env("CARGO_BUILD_BUILD_DIR", &cache);
        cargo.env("CARGO_INCREMENTAL", if self.incremental { "1" } else { "0" });
        cargo.envs(self.rustc.map(|rustc| ("RUSTC", rustc)));
        let _shim = plan.install(&workspace.home, &mut cargo)?;
        shim::outlive_interrupts();
        // Standard output is for the report.
        cargo.stdout(std::io::stderr()).status().context("cannot run cargo")
    }
}

/// Removes one side of the last comparison from `folder`.
pub fn clear(folder: &Path) -> Result<()> {
    clear_recording(folder, true)
}

/// Removes the last recording from `folder`, and nothing else.
fn clear_recording(folder: &Path, has_runs: bool) -> Result<()> {
    // Another recording in a subfolder is the user's to keep. Only `compare` makes `run-N`.
    let is_run = |run: &Path| {
        run.parent() == Some(folder)
            && run.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"run-"))
    };
    let is_part = |unit: &Path| {
        unit.parent().is_some_and(|parent| parent == folder || (has_runs && is_run(parent)))
    };
    let failed = || format!("cannot prepare the folder `{}`", folder.display());
    fs::create_dir_all(folder).with_context(failed)?;
    let files = files_under(folder)?;
    let markers = files.iter().filter(|path| path.ends_with(UNIT_MARKER));
    let ours: Vec<_> =
        markers.filter_map(|marker| marker.parent()).filter(|unit| is_part(unit)).collect();
    let is_foreign = |path: &&std::path::PathBuf| {
        has_profile_name(path) && !ours.iter().any(|unit| path.starts_with(unit))
    };
    if let Some(foreign) = files.iter().find(is_foreign) {
        bail!(
            "`{}` would be mixed in with the new profiles; choose another folder with `-o`",
            foreign.display()
        );
    }
    ours.iter().try_for_each(fs::remove_dir_all).with_context(failed)
}
