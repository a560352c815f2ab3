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

/// How often a reader starts again because its key was replaced.
const MAX_REPLACEMENTS: usize = 100;
/// The waits before a manifest is sent again, while the store says that another is on its way.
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
    /// Each upload's are in order of name.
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

    /// With as many threads as suit the store. If that fails, it is no one job's fault, and so the
    /// error is for all.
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

    /// `put --force` takes the old files from under a reader, which then starts again with the new.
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

    /// Returns `false` if the key has another manifest, which may not be replaced. After an error,
    /// this one may have arrived all the same.
    pub(super) fn commit(&self, key: &Key, manifest: &[u8], replace: bool) -> Result<bool> {
        for wait in COMMIT_WAITS_MILLIS {
            std::thread::sleep(Duration::from_millis(wait));
            let sent = self.store.commit(&key.manifest()?, manifest.to_vec(), replace);
            if matches!(sent, Ok(true)) {
                return sent;
            }
            // If a reply is lost, the request that is sent again finds its own manifest in the way.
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

    /// `prefix` itself, and the keys that have it as their first components, in order of name.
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

    /// The prefix may end inside a name, as a short commit id does.
    pub fn keys_starting(&self, prefix: Option<&Key>) -> Result<Vec<StoredKey>> {
        let mut keys = self.keys_under(prefix.and_then(Key::parent).as_ref())?;
        keys.retain(|stored| stored.key.starts_with(prefix));
        Ok(keys)
    }

    /// As [`keys_starting`](Self::keys_starting), with more of each.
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
