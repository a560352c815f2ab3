//! Profiles by key, in a folder or on S3.

mod key;
mod location;
mod manifest;
mod put;
mod store;

pub use key::Key;
pub use location::StoreArgs;

use crate::output::{NO_INPUTS, Output};
use crate::text;
use analyzeme::Filter;
use analyzeme::build::{Build, BuildLog, By, CompilerStats, Input};
use analyzeme::recording::Details;
use anyhow::{Context, Result, bail};
use key::Role;
use manifest::{Encoding, Manifest, StoredFile};
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use store::{Object, Store};

pub struct Archive {
    store: Box<dyn Store>,
    address: String,
}

/// What a command needs of a key.
#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Summaries,
    Profiles,
}

impl Contents {
    pub fn enough_for(by: By, filter: &Filter) -> Self {
        if by.saved_summary_suffices(filter) { Self::Summaries } else { Self::Profiles }
    }
}

#[derive(serde::Serialize)]
pub struct Listed {
    pub key: String,
    /// In RFC 3339.
    pub stored: String,
    pub bytes: u64,
}

/// The objects that `put` wrote under one key.
#[derive(Default)]
struct Found {
    manifest: Option<Object>,
    uploads: BTreeMap<String, Vec<Object>>,
}

impl Archive {
    fn new(store: Box<dyn Store>, address: &str) -> Self {
        Self { store, address: address.trim_end_matches('/').to_owned() }
    }

    pub fn address(&self, key: &Key) -> String {
        format!("{}/{key}", self.address)
    }

    fn manifest_bytes(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        let Some(mut download) = self.store.download(&key.manifest()?)? else { return Ok(None) };
        let mut json = Vec::new();
        download.read_to_end(&mut json)?;
        Ok(Some(json))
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

    fn download(&self, key: &Key, object: &str) -> Result<Box<dyn Read + '_>> {
        self.store.download(&key.object(object)?)?.with_context(|| {
            format!("`{}/{object}` is gone; it may have expired", self.address(key))
        })
    }

    fn delete_files(&self, key: &Key, manifest: &Manifest) -> Result<()> {
        manifest.objects().try_for_each(|object| self.store.delete(&key.object(object)?))
    }

    fn scan(&self, prefix: Option<&Key>) -> Result<BTreeMap<Key, Found>> {
        let mut keys = BTreeMap::<Key, Found>::new();
        for object in self.store.list(prefix)? {
            match Role::of(&object.name) {
                Some(Role::Manifest(key)) => keys.entry(key).or_default().manifest = Some(object),
                Some(Role::File { key, upload }) => {
                    keys.entry(key).or_default().uploads.entry(upload).or_default().push(object)
                }
                None => {}
            }
        }
        Ok(keys)
    }

    /// The prefix may end inside a name, as a short commit id does.
    pub fn list(&self, prefix: Option<&Key>) -> Result<Vec<Listed>> {
        let prefix = prefix.map(Key::to_string).unwrap_or_default();
        let whole_names =
            prefix.rsplit_once('/').map(|(names, _)| names.parse::<Key>()).transpose()?;
        let mut keys = self.scan(whole_names.as_ref())?;
        keys.retain(|key, _| key.as_str().starts_with(&prefix));
        let listed = |(key, found): (Key, Found)| {
            let stored = humantime::format_rfc3339_seconds(
                found.manifest?.modified.max(SystemTime::UNIX_EPOCH),
            )
            .to_string();
            Some(Listed {
                key: key.to_string(),
                stored,
                bytes: found.uploads.values().flatten().map(|object| object.size).sum(),
            })
        };
        Ok(keys.into_iter().filter_map(listed).collect())
    }

    pub fn get(&self, key: &Key, folder: &Path, force: bool) -> Result<Vec<PathBuf>> {
        let manifest = self.manifest(key)?;
        let paths: Vec<_> = manifest.files.iter().map(|file| folder.join(&file.name)).collect();
        if let Some(existing) = paths.iter().find(|path| path.exists() && !force) {
            bail!(
                "`{}` exists; choose a folder with `-o`, or replace it with `--force`",
                existing.display()
            );
        }
        for (file, path) in manifest.files.iter().zip(&paths) {
            let mut download = self.download(key, &file.object)?;
            std::fs::create_dir_all(path.parent().unwrap_or(folder))
                .with_context(|| format!("cannot make a folder for `{}`", path.display()))?;
            let restored = Output::to(path).write(NO_INPUTS, |out| match file.encoding {
                Encoding::Mmz => Ok(analyzeme::unpack(download, out).map(drop)?),
                Encoding::Zstd => Ok(zstd::stream::copy_decode(download, out)?),
                Encoding::Plain => Ok(io::copy(&mut download, out).map(drop)?),
            });
            restored.with_context(|| {
                format!("cannot restore `{}/{}`", self.address(key), file.object)
            })?;
        }
        Ok(paths)
    }

    /// The key that `path` names one file of, if it does.
    fn key_above(&self, path: &Key) -> Result<Option<Key>> {
        for (end, _) in path.as_str().rmatch_indices('/') {
            let key = path.as_str()[..end].parse()?;
            if self.manifest_bytes(&key)?.is_some() {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    /// The profiles of every key under `prefix`, or the one that is `KEY/FILE`.
    fn build(&self, prefix: &Key, wanted: Contents) -> Result<Build> {
        let (mut inputs, mut log) = (Vec::new(), None);
        let mut keys = self.scan(Some(prefix))?;
        keys.retain(|_, found| found.manifest.is_some());
        let mut keys = Vec::from_iter(keys.into_keys());
        let names_a_file = keys.is_empty();
        if names_a_file {
            keys.extend(self.key_above(prefix)?);
        }
        for key in &keys {
            let files = self.manifest(key)?.files;
            // Keys under one prefix may hold the same crate.
            let group = key.as_str().strip_prefix(&format!("{prefix}/"));
            let is_named = |file: &&StoredFile| format!("{key}/{}", file.name) == prefix.as_str();
            for file in files.iter().filter(|file| !names_a_file || is_named(file)) {
                let name = format!("{}/{}", self.address(key), file.name);
                if file.name == BuildLog::FILE_NAME && keys.len() == 1 {
                    log = Some(Input::from_reader(&name, self.decoded(key, file)?)?);
                }
                let Some(summary) = &file.summary else { continue };
                let object = if wanted == Contents::Summaries { summary } else { &file.object };
                let mut input = Input::from_reader(name, self.download(key, object)?)?;
                // A summary has them in it.
                let stats_name = CompilerStats::path_beside(file.name.as_ref());
                if wanted == Contents::Profiles
                    && let Some(stats) = files.iter().find(|it| Path::new(&it.name) == stats_name)
                    && let Ok(stats) =
                        serde_json::from_reader(io::BufReader::new(self.decoded(key, stats)?))
                {
                    input = input.with_stats(stats);
                }
                let details_name = Details::path_beside(file.name.as_ref());
                if wanted == Contents::Profiles
                    && let Some(file) = files.iter().find(|it| Path::new(&it.name) == details_name)
                {
                    let name = format!("{}/{}", self.address(key), file.name);
                    input = input.with_details(Input::from_reader(name, self.decoded(key, file)?)?);
                }
                inputs.push(match group {
                    Some(group) => input.in_group(group),
                    None => input,
                });
            }
        }
        if inputs.is_empty() && log.is_none() {
            bail!(
                "`{prefix}` is no file, and no key with profiles in `{}`; `mmprof archive list` shows the keys",
                self.address
            );
        }
        Ok(log.into_iter().fold(Build::from_iter(inputs), Build::with_log))
    }

    /// The contents of a file that is not a profile.
    fn decoded(&self, key: &Key, file: &StoredFile) -> Result<Box<dyn Read + '_>> {
        let download = self.download(key, &file.object)?;
        Ok(if file.encoding == Encoding::Zstd {
            Box::new(zstd::Decoder::new(download)?)
        } else {
            download
        })
    }

    /// Removes old keys, and old uploads that were never finished. Returns their names.
    pub fn prune(&self, keep: Duration, dry_run: bool) -> Result<Vec<String>> {
        let is_old = |object: &Object| object.modified.elapsed().is_ok_and(|age| age >= keep);
        let mut removed = Vec::new();
        for (key, Found { manifest, mut uploads }) in self.scan(None)? {
            if let Some(object) = manifest {
                if !is_old(&object) && uploads.len() <= 1 {
                    continue;
                }
                let Ok(manifest) = self.manifest(&key).inspect_err(|error| {
                    text::warn(format!("left alone: {}", text::describe(&**error)))
                }) else {
                    continue;
                };
                uploads.remove(&manifest.upload);
                if is_old(&object) {
                    // The manifest goes first, so that the key is never half there.
                    if !dry_run {
                        self.store.delete(&object.name)?;
                        self.delete_files(&key, &manifest)?;
                    }
                    removed.push(key.to_string());
                }
            }
            for (upload, objects) in
                uploads.into_iter().filter(|(_, objects)| objects.iter().all(is_old))
            {
                objects
                    .iter()
                    .filter(|_| !dry_run)
                    .try_for_each(|object| self.store.delete(&object.name))?;
                removed.push(format!("{key}/{upload} (unfinished)"));
            }
        }
        Ok(removed)
    }
}
