//! A recording's directory. It has a subdirectory per compilation, and may hold the user's files.

use super::error::{RecordError, Result};
use super::footprint::{backdate, create_ignored, remove_if_unused};
use super::lock::Lock;
use crate::notice::Notify;
use crate::os::{Action, OnFile};
use crate::recording::{
    BuildLog, OUTDATED_MARKER, RUNS_DIRECTORY, UNFINISHED_DIRECTORY, UNIT_MARKER, is_profile_name,
    search,
};
use std::fs;
use std::path::{Path, PathBuf};

/// The suffixes of the files that a recording writes.
const OUR_FILES: [&str; 9] = [
    ".mm_profdata",
    ".mm_profdata.buffers",
    ".stats.json",
    ".items.json",
    "cachegrind.out",
    "cachegrind.log",
    "perf.data",
    crate::profilers::counters::FILE_NAME,
    UNIT_MARKER,
];

fn entries(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory).on(Action::Read, directory)?;
    Ok(entries.flatten().map(|entry| entry.path()).collect())
}

/// Returns the directories of the compilations, sorted by name.
pub fn units(directory: &Path) -> Result<Vec<PathBuf>> {
    let is_unit = |entry: &PathBuf| !entry.is_symlink() && entry.join(UNIT_MARKER).exists();
    let mut units: Vec<_> = entries(directory)?.into_iter().filter(is_unit).collect();
    units.sort();
    Ok(units)
}

pub(crate) fn has_recording(directory: &Path) -> bool {
    directory.join(BuildLog::FILE_NAME).exists() || units(directory).is_ok_and(|it| !it.is_empty())
}

/// Marks the recording in `directory`, if there is one, as about to be replaced. If the new one then
/// fails in any way, the old one cannot pass for it. The marker is empty, so it fits on a full disk.
pub fn mark_outdated(directory: &Path) -> Result<()> {
    let marker = directory.join(OUTDATED_MARKER);
    if has_recording(directory) {
        fs::write(&marker, "").on(Action::Write, &marker)?;
        backdate(&marker);
    }
    Ok(())
}

/// Removes the recording in `directory`, to make room for one that is restored.
pub(crate) fn make_room(directory: &Path) -> Result<()> {
    refuse_foreign_profiles(directory)?;
    clear(directory)
}

/// A recording's directory, locked for a new recording. The new one is written to a staging
/// directory, so that readers always see one complete recording, even if this process or its
/// children are killed.
pub(super) struct Destination {
    directory: PathBuf,
    pub(super) staging: PathBuf,
    lock: Option<Lock>,
}

const LOCK_FILE: &str = "lock";

impl Destination {
    pub(super) fn open(directory: &Path, notify: Notify<'_>) -> Result<Self> {
        let unfinished = std::path::absolute(directory)?.join(UNFINISHED_DIRECTORY);
        create_ignored(directory)?;
        let lock = Lock::wait(&unfinished.join(LOCK_FILE), directory, notify)?;
        for abandoned in entries(&unfinished)?.iter().filter(|entry| entry.is_dir()) {
            let _ = fs::remove_dir_all(abandoned);
        }
        // Use a new name, as the children of a killed recording may still write to the old
        // directory.
        let staging = tempfile::Builder::new().prefix("recording-").tempdir_in(&unfinished)?.keep();
        create_ignored(&staging)?;
        let destination = Self { directory: directory.to_owned(), staging, lock: Some(lock) };
        mark_outdated(directory)?;
        refuse_foreign_profiles(directory)?;
        Ok(destination)
    }

    pub(super) fn has_recording(&self) -> bool {
        has_recording(&self.directory)
    }

    /// Makes room for the next run.
    pub(super) fn keep_run(&self, number: u32) -> Result<()> {
        move_run(&self.staging, &self.staging.join(RUNS_DIRECTORY).join(number.to_string()))
    }

    pub(super) fn discard_run(&self) -> Result<()> {
        clear_run(&self.staging)
    }

    /// Moves the new recording into the directory. The old one is removed first, so they never mix.
    pub(super) fn replace_recording(self) -> Result<PathBuf> {
        clear(&self.directory)?;
        for run in earlier_runs(&self.staging) {
            move_run(&run, &self.directory.join(run.strip_prefix(&self.staging).unwrap_or(&run)))?;
        }
        move_run(&self.staging, &self.directory)?;
        Ok(self.directory.clone())
    }

    /// Moves the new recording to `target` instead of replacing the old one. If that fails, it
    /// stays in the staging directory. Returns its path.
    pub(super) fn set_aside(mut self, target: &Path) -> PathBuf {
        let _ = remove_recording(target);
        match fs::rename(&self.staging, target) {
            Ok(()) => target.to_owned(),
            Err(_) => std::mem::take(&mut self.staging),
        }
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        let unfinished = self.directory.join(UNFINISHED_DIRECTORY);
        let _ = fs::remove_dir_all(&self.staging);
        let _ = fs::remove_file(unfinished.join(LOCK_FILE));
        // On Windows, a file may stay for as long as it is open.
        self.lock = None;
        let _ = fs::remove_dir(unfinished);
    }
}

fn earlier_runs(directory: &Path) -> Vec<PathBuf> {
    let mut runs = entries(&directory.join(RUNS_DIRECTORY)).unwrap_or_default();
    runs.retain(|run| run.is_dir() && !run.is_symlink());
    runs
}

fn move_run(from: &Path, to: &Path) -> Result<()> {
    for source in units(from)?.into_iter().chain([from.join(BuildLog::FILE_NAME)]) {
        let target = to.join(source.file_name().unwrap_or_default());
        fs::create_dir_all(to)
            .and_then(|()| fs::rename(&source, &target))
            .on(Action::Write, &target)?;
        search(&target).files.iter().for_each(|file| backdate(file));
    }
    Ok(())
}

fn refuse_foreign_profiles(directory: &Path) -> Result<()> {
    let earlier =
        earlier_runs(directory).iter().map(|run| units(run)).collect::<Result<Vec<_>>>()?;
    let units = [units(directory)?, earlier.concat()].concat();
    let is_ours =
        |path: &Path| units.iter().any(|unit| path.parent() == Some(unit)) && is_our_file(path);
    let foreign =
        search(directory).files.into_iter().find(|path| is_profile_name(path) && !is_ours(path));
    foreign.map_or(Ok(()), |path| Err(RecordError::ForeignProfile { path }))
}

fn is_our_file(path: &Path) -> bool {
    let packed = fs::read_to_string(path.with_file_name(UNIT_MARKER)).unwrap_or_default();
    OUR_FILES.iter().any(|ending| path.to_string_lossy().ends_with(ending))
        || (path.is_file() && path.file_name() == Some(packed.as_ref()))
}

fn clear(directory: &Path) -> Result<()> {
    for run in earlier_runs(directory) {
        clear_run(&run)?;
        let _ = fs::remove_dir(run);
    }
    let _ = fs::remove_dir(directory.join(RUNS_DIRECTORY));
    clear_run(directory)?;
    let _ = fs::remove_file(directory.join(OUTDATED_MARKER));
    Ok(())
}

/// Removes one run's files. A directory stays if it also holds files of the user's.
fn clear_run(directory: &Path) -> Result<()> {
    let _ = fs::remove_file(directory.join(BuildLog::FILE_NAME));
    for unit in &units(directory)? {
        let mut files = entries(unit)?;
        files.retain(|file| is_our_file(file));
        for file in &files {
            fs::remove_file(file).on(Action::Remove, file)?;
        }
        let _ = fs::remove_dir(unit);
    }
    Ok(())
}

pub fn remove_recording(directory: &Path) -> Result<()> {
    clear(directory)?;
    remove_if_unused(directory);
    Ok(())
}
