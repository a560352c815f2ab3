//! Profiles by key, in a folder or on S3.

mod builds;
mod get;
mod key;
mod location;
mod manifest;
mod prune;
mod put;
#[cfg(test)]
mod races;
mod store;

pub use builds::{Contents, DatedBuild, Wanted};
pub use key::Key;
pub use location::StoreArgs;

use crate::date::Date;
use anyhow::{Context, Result, bail};
use key::{ObjectName, Role};
use manifest::Manifest;
use std::collections::BTreeMap;
use std::io::Read;
use std::time::Duration;
use store::{Listing, Object, Store};

/// How often a reader starts again because its key was replaced.
const MAX_REPLACEMENTS: usize = 100;
/// The waits before a manifest is sent again, while the store says that another is on its way.
const COMMIT_WAITS_MILLIS: [u64; 6] = [0, 100, 400, 1000, 2000, 4000];

pub struct Archive {
    store: Box<dyn Store>,
    address: String,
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
struct Found {
    manifest: Option<Object>,
    /// Each upload's are in order of name.
    uploads: BTreeMap<String, Vec<Object>>,
    drafts: Vec<Object>,
}

impl Archive {
    fn new(store: Box<dyn Store>, address: &str) -> Self {
        Self { store, address: address.trim_end_matches('/').to_owned() }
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
        let results = crate::parallel::map(jobs, self.store.readers(), unless_failed);
        match self.store.failure() {
            Some(failure) => bail!("{failure}"),
            None => Ok(results.into_iter().flatten().collect()),
        }
    }

    fn read(&self, object: &ObjectName) -> Result<Option<Vec<u8>>> {
        let Some(mut download) = self.store.download(object)? else { return Ok(None) };
        let mut bytes = Vec::new();
        download.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    fn manifest_bytes(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        self.read(&key.manifest()?)
    }

    fn manifest(&self, key: &Key) -> Result<Manifest> {
        let json = self.manifest_bytes(key)?.with_context(|| {
            format!(
                "there is no key `{key}` in `{}`; `mmprof archive list` shows the keys",
                self.address
            )
        })?;
        Manifest::parse(&json)
            .with_context(|| format!("cannot read the manifest of `{}`", self.address(key)))
    }

    /// `put --force` takes the old files from under a reader, which then starts again with the new.
    fn with_manifest<T>(&self, key: &Key, read: impl Fn(&Manifest) -> Result<T>) -> Result<T> {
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
        bail!("`{}` is replaced faster than it can be read; try again", self.address(key))
    }

    /// Returns `false` if the key has another manifest, which may not be replaced. After an error,
    /// this one may have arrived all the same.
    fn commit(&self, key: &Key, manifest: &[u8], replace: bool) -> Result<bool> {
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
        bail!("the store keeps refusing `{}` as in conflict; try again", self.address(key))
    }

    fn download(&self, key: &Key, object: &str) -> Result<Box<dyn Read + '_>> {
        self.store.download(&key.object(object)?)?.with_context(|| {
            format!("`{}/{object}` is gone; it may have expired", self.address(key))
        })
    }

    fn scan(&self, prefix: Option<&Key>) -> Result<BTreeMap<Key, Found>> {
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

    fn scan_one(&self, key: &Key) -> Result<Found> {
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
