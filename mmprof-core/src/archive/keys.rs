//! An archive, and the keys that it holds.

use super::date::Date;
use super::error::{ArchiveError, Result};
use super::key::{Key, ObjectName, Role};
use super::manifest::Manifest;
use super::store::{Listing, Object, Store};
use crate::notice::Notify;
use analyzeme::unstable::{Width, map_in_parallel};
use std::collections::BTreeMap;
use std::io::Read;
use std::time::Duration;

/// How many times a reader restarts because its key was replaced.
const MAX_REPLACEMENTS: usize = 100;
/// The delays between attempts to commit a manifest while the store reports a concurrent write.
const COMMIT_WAITS_MILLIS: [u64; 6] = [0, 100, 400, 1000, 2000, 4000];

pub struct Archive<'a> {
    pub(super) store: Box<dyn Store>,
    pub(super) address: String,
    pub(super) notify: Notify<'a>,
}

#[derive(Clone)]
pub struct StoredKey {
    pub key: Key,
    pub uploaded: Date,
}

#[derive(serde::Serialize)]
pub struct Listed {
    pub key: String,
    pub stored: Date,
    pub bytes: u64,
    pub date: Date,
}

/// The objects that `put` wrote under one key.
#[derive(Default)]
pub(super) struct Found {
    pub(super) manifest: Option<Object>,
    /// The objects of each upload, sorted by name.
    pub(super) uploads: BTreeMap<String, Vec<Object>>,
    pub(super) drafts: Vec<Object>,
}

impl<'a> Archive<'a> {
    pub(super) fn new(store: Box<dyn Store>, address: &str, notify: Notify<'a>) -> Self {
        Self { store, address: address.trim_end_matches('/').to_owned(), notify }
    }

    pub fn address(&self, key: &Key) -> String {
        format!("{}/{key}", self.address)
    }

    /// Runs `work` on each job, with as many threads as suit the store. If the store itself fails,
    /// the whole call fails, since no single job is at fault.
    pub fn in_parallel<Job: Sync, Done: Send>(
        &self,
        jobs: &[Job],
        work: impl Fn(&Job) -> Result<Done> + Sync,
    ) -> Result<Vec<Result<Done>>> {
        let unless_failed = |job: &Job| self.store.failure().is_none().then(|| work(job));
        let results = map_in_parallel(Width::waiting(self.store.readers()), jobs, unless_failed);
        match self.store.failure() {
            Some(failure) => Err(failure),
            None => Ok(results.into_iter().flatten().collect()),
        }
    }

    pub(super) fn read(&self, object: &ObjectName) -> Result<Option<Vec<u8>>> {
        let Some(mut download) = self.store.download(object)? else { return Ok(None) };
        let mut bytes = Vec::new();
        download.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    pub(super) fn manifest_bytes(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        self.read(&key.manifest()?)
    }

    pub(super) fn manifest(&self, key: &Key) -> Result<Manifest> {
        let missing =
            || ArchiveError::NoKey { key: key.to_string(), address: self.address.clone() };
        let json = self.manifest_bytes(key)?.ok_or_else(missing)?;
        Manifest::parse(&json).map_err(|cause| ArchiveError::Manifest {
            address: self.address(key),
            cause: cause.into(),
        })
    }

    /// Calls `read` with the key's manifest, and retries if `put --force` replaces the key
    /// meanwhile.
    pub(super) fn with_manifest<T>(
        &self,
        key: &Key,
        read: impl Fn(&Manifest) -> Result<T>,
    ) -> Result<T> {
        let mut manifest = self.manifest(key)?;
        for _ in 0..MAX_REPLACEMENTS {
            let error = match read(&manifest) {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            match self.manifest(key) {
                Ok(now) if now.upload != manifest.upload => manifest = now,
                _ => return Err(error),
            }
        }
        Err(ArchiveError::ReplacedTooOften { address: self.address(key) })
    }

    /// Writes the manifest of `key`. Returns `false` if there is another and `replace` is not set.
    /// The write may have succeeded even if this returns an error.
    pub(super) fn commit(&self, key: &Key, manifest: &[u8], replace: bool) -> Result<bool> {
        for wait in COMMIT_WAITS_MILLIS {
            std::thread::sleep(Duration::from_millis(wait));
            let sent = self.store.commit(&key.manifest()?, manifest.to_vec(), replace);
            if matches!(sent, Ok(true)) {
                return sent;
            }
            // If a reply is lost, the retried request conflicts with its own manifest.
            let stored = self.manifest_bytes(key);
            if stored.as_ref().is_ok_and(|stored| stored.as_deref() == Some(manifest)) {
                return Ok(true);
            }
            sent?;
            if stored?.is_some() {
                return Ok(false);
            }
        }
        Err(ArchiveError::Conflict { address: self.address(key) })
    }

    pub(super) fn download(&self, key: &Key, object: &str) -> Result<Box<dyn Read + '_>> {
        let gone = || ArchiveError::Gone { address: format!("{}/{object}", self.address(key)) };
        self.store.download(&key.object(object)?)?.ok_or_else(gone)
    }

    pub(super) fn scan(&self, prefix: Option<&Key>) -> Result<BTreeMap<Key, Found>> {
        let mut keys = BTreeMap::<Key, Found>::new();
        let mut objects = self.store.list(prefix, Listing::Everything)?;
        objects.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        for object in objects {
            match Role::of(&object.name) {
                Some(Role::Manifest(key)) => keys.entry(key).or_default().manifest = Some(object),
                Some(Role::File { key, upload }) => {
                    keys.entry(key).or_default().uploads.entry(upload).or_default().push(object)
                }
                Some(Role::Draft(key)) => keys.entry(key).or_default().drafts.push(object),
                None => {}
            }
        }
        Ok(keys)
    }

    pub(super) fn scan_one(&self, key: &Key) -> Result<Found> {
        Ok(self.scan(Some(key))?.remove(key).unwrap_or_default())
    }

    /// Returns the key `prefix` and the keys below it, sorted by name.
    pub fn keys_under(&self, prefix: Option<&Key>) -> Result<Vec<StoredKey>> {
        let mut keys = Vec::new();
        for object in self.store.list(prefix, Listing::Manifests)? {
            if let Some(Role::Manifest(key)) = Role::of(&object.name) {
                keys.push(StoredKey { key, uploaded: object.modified.into() });
            }
        }
        keys.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        Ok(keys)
    }

    /// Returns the keys that start with `prefix`, which may end mid-name, like a short commit id.
    pub fn keys_starting(&self, prefix: Option<&Key>) -> Result<Vec<StoredKey>> {
        let mut keys = self.keys_under(prefix.and_then(Key::parent).as_ref())?;
        keys.retain(|stored| stored.key.starts_with(prefix));
        Ok(keys)
    }

    /// Like [`keys_starting`](Self::keys_starting), but with each key's size and dates.
    pub fn list(&self, prefix: Option<&Key>) -> Result<Vec<Listed>> {
        let mut keys = Vec::from_iter(self.scan(prefix.and_then(Key::parent).as_ref())?);
        keys.retain(|(key, _)| key.starts_with(prefix));
        let listed = |(key, found): &(Key, Found)| {
            let Some(manifest) = &found.manifest else { return Ok(None) };
            let stored = Date::from(manifest.modified);
            let date = self.manifest(key).ok().and_then(|manifest| manifest.date);
            Ok(Some(Listed {
                key: key.to_string(),
                stored: stored.to_the_second(),
                bytes: found.uploads.values().flatten().map(|object| object.size).sum(),
                date: date.unwrap_or(stored).to_the_second(),
            }))
        };
        self.in_parallel(&keys, listed)?.into_iter().filter_map(Result::transpose).collect()
    }
}
