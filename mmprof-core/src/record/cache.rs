//! A build cache of our own, and what we remember of the units in it.

use super::error::Result;
use super::note::{Key, LastRun, Note};
use crate::os::{Action, OnFile, read_json, write_json};
use crate::recording::Status;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use tempfile::TempDir;

const MEMORY_FILE: &str = "mmprof-units.json";
const SCRATCH_DIRECTORY: &str = "mmprof-notes";

#[derive(Serialize, Deserialize)]
pub(super) struct Cache {
    pub(super) directory: PathBuf,
    /// The latest success of each unit. Cargo tells a shim nothing of those that are up to date.
    pub(super) notes: BTreeMap<Key, Note>,
    /// The units that failed or were stopped when they last ran.
    #[serde(default)]
    unfinished: BTreeSet<Key>,
}

impl Cache {
    /// Empties a cache that has no memory or has been moved, as its build scripts do not call us.
    pub(super) fn open(directory: PathBuf) -> Result<Self> {
        let remembered = read_json::<Self>(&directory.join(MEMORY_FILE)).ok();
        let mut cache =
            remembered.filter(|cache| cache.directory == directory).unwrap_or_else(|| {
                let _ = fs::remove_dir_all(&directory);
                Self { directory, notes: BTreeMap::new(), unfinished: BTreeSet::new() }
            });
        // What a killed recording has built is up to date, and will not be noted again.
        for abandoned in
            fs::read_dir(cache.directory.join(SCRATCH_DIRECTORY)).into_iter().flatten().flatten()
        {
            cache.remember(&Note::read_all(&abandoned.path()).unwrap_or_default())?;
            let _ = fs::remove_dir_all(abandoned.path());
        }
        cache.save()?;
        Ok(cache)
    }

    /// A directory for one recording's plan and notes.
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

    /// Cargo documents a crate again only if its pages are gone.
    pub(super) fn remove_pages(&self) {
        let targets = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        for directory in targets.map(|entry| entry.path()).chain([self.directory.clone()]) {
            let _ = fs::remove_dir_all(directory.join("doc"));
        }
    }

    pub(super) fn remember(&mut self, notes: &[Note]) -> Result<()> {
        for note in notes {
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
        Ok(write_json(&self.directory.join(MEMORY_FILE), self)?)
    }
}
