//! Removes old keys, while other processes may be writing.
//!
//! Stores have no conditional delete, so `put --force` may replace an old key just before `prune`
//! deletes it. Two things protect the new key. First, `prune` lists the key again just before
//! deleting, and skips it if anything changed. Second, `put` stores a copy of its manifest among
//! its files before it commits. If a whole `put` fits between that listing and the deletion, one
//! more listing finds the copy, and `prune` restores the manifest from it.

use super::error::Result;
use super::key::{Key, manifest_copy};
use super::keys::{Archive, Found};
use super::store::Object;
use crate::notice::Notice;
use std::time::{Duration, SystemTime};

struct Pruner<'a> {
    archive: &'a Archive<'a>,
    /// Objects written at or before this time are old.
    limit: Option<SystemTime>,
    dry_run: bool,
    removed: Vec<String>,
}

impl Archive<'_> {
    /// Removes old keys, and old uploads that were never finished. Returns their names.
    pub fn prune(&self, keep: Duration, dry_run: bool) -> Result<Vec<String>> {
        let limit = SystemTime::now().checked_sub(keep);
        let mut pruner = Pruner { archive: self, limit, dry_run, removed: Vec::new() };
        for (key, found) in self.scan(None)? {
            pruner.prune(&key, found)?;
        }
        Ok(pruner.removed)
    }
}

impl Pruner<'_> {
    fn is_old(&self, object: &Object) -> bool {
        Some(object.modified) <= self.limit
    }

    fn delete<'o>(&self, objects: impl IntoIterator<Item = &'o Object>) -> Result<()> {
        let mut to_delete = objects.into_iter().filter(|_| !self.dry_run);
        to_delete.try_for_each(|object| self.archive.store.delete(&object.name))
    }

    fn prune(&mut self, key: &Key, found: Found) -> Result<()> {
        for draft in &found.drafts {
            if self.is_old(draft) {
                self.delete([draft])?;
                self.removed.push(format!("{} (unfinished)", draft.name.as_str()));
            }
        }
        let is_old_key = found.manifest.as_ref().is_some_and(|manifest| self.is_old(manifest));
        let has_old_files = found.uploads.values().flatten().any(|object| self.is_old(object));
        let has_unused_uploads = found.uploads.len() > usize::from(found.manifest.is_some());
        if !(is_old_key || has_old_files && has_unused_uploads) {
            return Ok(());
        }

        let in_use = match found.manifest.as_ref().map(|_| self.archive.manifest(key)).transpose() {
            Ok(manifest) => manifest.map(|manifest| manifest.upload),
            Err(error) => {
                (self.archive.notify)(Notice::NotPruned(error.into()));
                return Ok(());
            }
        };
        let now = self.archive.scan_one(key)?;
        if now.manifest != found.manifest || now.uploads != found.uploads {
            return Ok(());
        }
        if let Some(manifest) = found.manifest.as_ref().filter(|_| is_old_key) {
            // Delete the manifest first, so that readers never see a partial key.
            self.delete([manifest])?;
            if self.dry_run || !self.restore_fresh_key(key, &found)? {
                self.removed.push(key.to_string());
            }
        }
        for (upload, objects) in &found.uploads {
            if Some(upload) == in_use.as_ref() {
                self.delete(objects.iter().filter(|_| is_old_key))?;
            } else if objects.iter().all(|object| self.is_old(object)) {
                self.delete(objects)?;
                self.removed.push(format!("{key}/{upload} (unfinished)"));
            }
        }
        Ok(())
    }

    /// Restores the manifest of an upload that finished after `before` was listed. Returns true if
    /// there was one.
    fn restore_fresh_key(&self, key: &Key, before: &Found) -> Result<bool> {
        let mut copies = Vec::new();
        for (upload, objects) in self.archive.scan_one(key)?.uploads {
            let name = key.object(&manifest_copy(&upload))?;
            let was_there = |copy: &Object| before.uploads.values().flatten().any(|it| it == copy);
            copies.extend(objects.into_iter().find(|it| it.name == name && !was_there(it)));
        }
        let Some(newest) = copies.into_iter().max_by_key(|copy| copy.modified) else {
            return Ok(false);
        };
        let Some(manifest) = self.archive.read(&newest.name)? else { return Ok(false) };
        self.archive.commit(key, &manifest, false)?;
        Ok(true)
    }
}
