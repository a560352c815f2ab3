//! A build cache of our own, and what we remember of the units in it.

use super::note::{Key, Note};
use analyzeme::build::Status;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

const MEMORY_FILE: &str = "mmprof-units.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Cache {
    pub(super) folder: PathBuf,
    /// The latest success of each unit. Cargo tells a shim nothing of those that are up to date.
    pub(super) notes: BTreeMap<Key, Note>,
}

impl Cache {
    /// Empties a cache that has no memory or has been moved, as its build scripts do not call us.
    pub(super) fn open(folder: PathBuf) -> Result<Self> {
        let memory = fs::read(folder.join(MEMORY_FILE)).ok();
        let remembered = memory.and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        let cache = remembered.filter(|cache| cache.folder == folder).unwrap_or_else(|| {
            let _ = fs::remove_dir_all(&folder);
            Self { folder, notes: BTreeMap::new() }
        });
        cache.save()?;
        Ok(cache)
    }

    /// Cargo documents a crate again only if its pages are gone.
    pub(super) fn remove_pages(&self) {
        let targets = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        for folder in targets.map(|entry| entry.path()).chain([self.folder.clone()]) {
            let _ = fs::remove_dir_all(folder.join("doc"));
        }
    }

    pub(super) fn remember(&mut self, notes: &[Note]) -> Result<()> {
        for note in notes.iter().filter(|note| note.unit.status == Status::Succeeded) {
            if let Some(key) = &note.key {
                self.notes.insert(key.clone(), note.clone());
            }
        }
        self.save()
    }

    fn save(&self) -> Result<()> {
        let path = self.folder.join(MEMORY_FILE);
        fs::create_dir_all(&self.folder)
            .with_context(|| format!("cannot make the folder `{}`", self.folder.display()))?;
        crate::output::Output::to(path)
            .write(crate::output::NO_INPUTS, |out| Ok(serde_json::to_writer(out, self)?))
    }
}
