//! Our private build cache, and the notes on the units in it.

use super::error::Result;
use super::note::{Key, LastRun, Note};
use crate::os::modified;
use crate::os::{Action, OnFile, read_json, write_json};
use crate::recording::Status;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;
use tempfile::TempDir;

const STATE_FILE: &str = "mmprof-units.json";
const SCRATCH_DIRECTORY: &str = "mmprof-notes";

#[derive(Serialize, Deserialize)]
pub(super) struct Cache {
    pub(super) directory: PathBuf,
    /// The note of each unit's latest successful run. Cargo runs no shim for up-to-date units.
    pub(super) notes: BTreeMap<Key, Note>,
    /// The units that failed or were stopped when they last ran.
    #[serde(default)]
    unfinished: BTreeSet<Key>,
    /// When the last unit that a recording built here ended.
    built_until: Option<SystemTime>,
}

impl Cache {
    /// Opens the cache. One that has no state file or has been moved is emptied, since its build
    /// scripts do not call our shim.
    pub(super) fn open(directory: PathBuf) -> Result<Self> {
        let remembered = read_json::<Self>(&directory.join(STATE_FILE)).ok();
        let mut cache =
            remembered.filter(|cache| cache.directory == directory).unwrap_or_else(|| {
                let _ = fs::remove_dir_all(&directory);
                Self {
                    directory,
                    notes: BTreeMap::new(),
                    unfinished: BTreeSet::new(),
                    built_until: None,
                }
            });
        // Keep the notes of a killed recording: its units are up to date and will not run again.
        for abandoned in
            fs::read_dir(cache.directory.join(SCRATCH_DIRECTORY)).into_iter().flatten().flatten()
        {
            cache.remember(&Note::read_all(&abandoned.path()).unwrap_or_default())?;
            let _ = fs::remove_dir_all(abandoned.path());
        }
        cache.save()?;
        Ok(cache)
    }

    /// Makes cargo build again the units that it has built here without our shims, as it does when
    /// a test runs it. They would be fresh, and so missing from every recording.
    ///
    /// Cargo writes `invoked.timestamp` beside a unit's fingerprint before it starts the unit, and
    /// runs tests and programs only after all units. So the later timestamps are not ours.
    pub(super) fn forget_foreign_units(&self) {
        const WITHOUT_FINGERPRINTS: [&str; 6] =
            ["deps", "doc", "incremental", "out", "tests", "tmp"];
        let entries =
            walkdir::WalkDir::new(&self.directory).min_depth(1).into_iter().filter_entry(|entry| {
                WITHOUT_FINGERPRINTS.iter().all(|name| entry.file_name() != *name)
            });
        for entry in
            Vec::from_iter(entries.flatten().filter(|it| it.file_name() == "invoked.timestamp"))
        {
            let started = modified(entry.path());
            if let Some(directory) = entry.path().parent().filter(|_| started > self.built_until) {
                let _ = fs::remove_dir_all(directory);
            }
        }
    }

    /// Creates a directory for one recording's plan and notes.
    pub(super) fn new_scratch(&self) -> std::io::Result<TempDir> {
        let parent = self.directory.join(SCRATCH_DIRECTORY);
        fs::create_dir_all(&parent)?;
        tempfile::tempdir_in(parent)
    }

    pub(super) fn last_run(&self, note: &Note) -> LastRun {
        match &note.key {
            Some(key) if self.unfinished.contains(key) => LastRun::Unfinished,
            Some(key) if !self.notes.contains_key(key) => LastRun::Never,
            _ => LastRun::Done,
        }
    }

    /// Returns a unit's [previous](Note::previous) note.
    pub(super) fn previous(&self, note: &Note) -> Option<&Note> {
        let is_variant = |other: &&Note| {
            (other.name.role, &other.name.subject, other.product)
                == (note.name.role, &note.name.subject, note.product)
                && other.package_directory == note.package_directory
        };
        // The cache may hold several variants, from other settings or for the host. The last one to
        // be compiled need not be the last one to be used, so take the one that is most alike.
        let rank = |other: &&Note| {
            let (theirs, ours) = (&other.circumstances, &note.circumstances);
            let has_flags = other.flags == note.flags;
            let alike = [
                has_flags,
                other.unit.features == note.unit.features,
                theirs.rustflags == ours.rustflags,
                theirs.toolchain == ours.toolchain,
            ];
            (alike.iter().filter(|&&it| it).count(), has_flags, theirs.start_time)
        };
        self.notes
            .get(note.key.as_ref()?)
            .or_else(|| self.notes.values().filter(is_variant).max_by_key(rank))
    }

    /// Removes the generated documentation, since cargo only regenerates it if it is missing.
    pub(super) fn remove_docs(&self) {
        let targets = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        for directory in targets.map(|entry| entry.path()).chain([self.directory.clone()]) {
            let _ = fs::remove_dir_all(directory.join("doc"));
        }
    }

    pub(super) fn remember(&mut self, notes: &[Note]) -> Result<()> {
        for note in notes {
            self.built_until = self.built_until.max(note.written.filter(|_| note.builds()));
            let Some(key) = note.key.clone() else { continue };
            if note.unit.status == Status::Succeeded {
                self.unfinished.remove(&key);
                self.notes.insert(key, note.clone());
            } else {
                self.unfinished.insert(key);
            }
        }
        self.save()
    }

    fn save(&self) -> Result<()> {
        fs::create_dir_all(&self.directory).on(Action::CreateDirectory, &self.directory)?;
        Ok(write_json(&self.directory.join(STATE_FILE), self)?)
    }
}
