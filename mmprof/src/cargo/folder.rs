//! A recording's folder, which has a subfolder for each compilation and may hold the user's files.

use crate::files::files_under;
use analyzeme::build::is_profile_name;
use anyhow::{Context, Result, bail};
use std::fs;
use std::path::{Path, PathBuf};

/// Marks a subfolder as one that a recording made.
pub const UNIT_MARKER: &str = ".mmprof";

/// The endings of the files that a recording writes.
const OUR_FILES: [&str; 8] = [
    ".mm_profdata",
    ".mm_profdata.buffers",
    ".stats.json",
    "cachegrind.out",
    "cachegrind.log",
    "perf.data",
    crate::profilers::counters::FILE_NAME,
    UNIT_MARKER,
];

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read `{}`", folder.display()))?;
    Ok(entries.flatten().map(|entry| entry.path()).collect())
}

/// The folders of the compilations, in order of name.
pub fn units(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_unit = |entry: &PathBuf| !entry.is_symlink() && entry.join(UNIT_MARKER).exists();
    let mut units: Vec<_> = entries(folder)?.into_iter().filter(is_unit).collect();
    units.sort();
    Ok(units)
}

/// Returns the units of the last recording. Any other profile would get mixed in, and is refused.
pub(super) fn prepare(folder: &Path) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(folder)
        .with_context(|| format!("cannot make the folder `{}`", folder.display()))?;
    let units = units(folder)?;
    let is_ours =
        |path: &Path| units.iter().any(|unit| path.parent() == Some(unit)) && is_our_file(path);
    if let Some(foreign) =
        files_under(folder).iter().find(|path| is_profile_name(path) && !is_ours(path))
    {
        bail!(
            "`{}` would be mixed in with the new profiles; choose another folder with `-o`",
            foreign.display()
        );
    }
    Ok(units)
}

fn is_our_file(path: &Path) -> bool {
    OUR_FILES.iter().any(|ending| path.to_string_lossy().ends_with(ending))
}

/// A folder stays if the user has put something in it.
pub(super) fn remove_units(units: &[PathBuf]) -> Result<()> {
    for unit in units {
        for file in entries(unit)?.iter().filter(|file| is_our_file(file)) {
            fs::remove_file(file).with_context(|| format!("cannot remove `{}`", file.display()))?;
        }
        let _ = fs::remove_dir(unit);
    }
    Ok(())
}

pub fn remove_recording(folder: &Path) -> Result<()> {
    remove_units(&units(folder)?)?;
    let _ = fs::remove_dir(folder);
    Ok(())
}
