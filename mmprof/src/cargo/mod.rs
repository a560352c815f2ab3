//! Runs cargo with this program standing in front of rustc.
//!
//! Only the profiled compiler gets the nightly flags and `RUSTC_BOOTSTRAP`. Cargo and the build
//! scripts see the user's own toolchain, flags and configuration.

mod folder;
pub mod shim;
mod toolchain;
mod workspace;

pub use folder::{UNIT_MARKER, remove_recording, units};
pub use toolchain::Toolchain;
pub use workspace::Workspace;

use crate::interrupt;
use crate::profilers::Profiler;
use crate::profilers::counters::divide_trace;
use anyhow::{Context, Result, ensure};
use shim::Plan;
use std::fs;
use std::path::Path;
use std::process::ExitStatus;

pub struct Recorded {
    pub status: ExitStatus,
    pub has_profiles: bool,
}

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
    pub fn run(&self, workspace: &Workspace) -> Result<Recorded> {
        let earlier = folder::prepare(self.folder)?;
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
        interrupt::outlive();
        let logger = match self.profiler {
            Some(profiler) => profiler.start_logger(&workspace.home)?,
            None => None,
        };
        ensure!(!interrupt::has_come(), "interrupted before the build started");
        // Standard output is for the report.
        let status = cargo.stdout(std::io::stderr()).status().context("cannot run cargo")?;
        let mut new = folder::units(self.folder)?;
        new.retain(|unit| !earlier.contains(unit));
        // A mistyped command, or a trace that failed, must not cost the user the last recording.
        let has_profiles = !new.is_empty();
        if let Some(logger) = logger.filter(|_| has_profiles) {
            let divided = logger.finish().and_then(|dump| divide_trace(&dump, &new));
            divided.inspect_err(|_| drop(folder::remove_units(&new)))?;
        }
        if has_profiles {
            folder::remove_units(&earlier)?;
        }
        Ok(Recorded { status, has_profiles })
    }
}
