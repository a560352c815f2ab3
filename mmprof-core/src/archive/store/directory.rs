//! A store in a directory, in which an object is the file of its name.

use super::interface::{Listing, Object, Produce, Store};
use crate::archive::error::{ArchiveError, Result};
use crate::archive::key::{Key, MANIFEST_DRAFT, ObjectName, is_upload};
use crate::error::BoxError;
use crate::os::{Action, Draft, OnFile, access};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

pub(in crate::archive) struct DirectoryStore {
    /// The canonical path of the store.
    root: PathBuf,
    address: String,
}

/// Maps a missing path to `None`, including one whose ancestor is a regular file.
fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

impl DirectoryStore {
    pub(in crate::archive) fn open(directory: &Path) -> Result<Self> {
        let address = directory.display().to_string();
        let root = directory.canonicalize().on(Action::Read, directory)?;
        Ok(Self { root, address })
    }

    fn path_of(&self, name: &str) -> PathBuf {
        // Windows would treat the part after a colon as an alternate data stream.
        let name = if cfg!(windows) { name.replace(':', "%3A") } else { name.to_owned() };
        name.split('/').fold(self.root.clone(), |path, part| path.join(part))
    }

    fn failed(
        &self,
        action: Action,
        name: &ObjectName,
        cause: impl Into<BoxError>,
    ) -> ArchiveError {
        ArchiveError::Object {
            action,
            name: name.as_str().into(),
            address: self.address.clone(),
            cause: cause.into(),
        }
    }

    /// Returns `None` unless `entry` is a regular file with a valid object name.
    fn object(&self, entry: &walkdir::DirEntry) -> io::Result<Option<Object>> {
        let parts = entry.path().strip_prefix(&self.root).into_iter().flatten();
        let parts: Option<Vec<_>> = parts.map(|part| part.to_str()).collect();
        let name = parts.and_then(|parts| ObjectName::new(parts.join("/")).ok());
        let Some(name) = name.filter(|_| entry.file_type().is_file()) else { return Ok(None) };
        let metadata = entry.metadata()?;
        Ok(Some(Object { name, size: metadata.len(), modified: metadata.modified()? }))
    }

    fn start(&self, path: &Path, create: impl Fn(&Path) -> io::Result<Draft>) -> io::Result<Draft> {
        // Another process's `delete` may remove a directory while it is still empty.
        let attempt = || {
            fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
            create(path)
        };
        attempt().or_else(|_| attempt())
    }

    /// Syncs and renames the draft, so that it survives a crash like the manifest that names it.
    fn finish(&self, draft: Draft, path: &Path, replace: bool) -> io::Result<()> {
        draft.file().sync_all()?;
        if replace { draft.replace(path) } else { draft.create(path) }?;
        if cfg!(unix) {
            for directory in path.ancestors().skip(1).take_while(|it| it.starts_with(&self.root)) {
                File::open(directory)?.sync_all()?;
            }
        }
        Ok(())
    }

    fn remove_empty_directories_above(&self, path: &Path) {
        for directory in path.ancestors().skip(1) {
            if directory == self.root || fs::remove_dir(directory).is_err() {
                break;
            }
        }
    }
}

impl Store for DirectoryStore {
    fn readers(&self) -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    /// Lists without following symlinks, which could lead `prune` to keys outside the store.
    fn list(&self, prefix: Option<&Key>, listing: Listing) -> Result<Vec<Object>> {
        let top = prefix.map_or(self.root.clone(), |key| self.path_of(key.as_str()));
        if top.canonicalize().is_ok_and(|real| real != top) {
            return Ok(Vec::new());
        }
        let mut objects = Vec::new();
        let is_wanted = |entry: &walkdir::DirEntry| {
            listing == Listing::Everything || !entry.file_name().to_str().is_some_and(is_upload)
        };
        for entry in walkdir::WalkDir::new(top).into_iter().filter_entry(is_wanted) {
            let object = entry.map_err(io::Error::from).and_then(|entry| self.object(&entry));
            let object = unless_missing(object).on(Action::Read, &self.address)?;
            objects.extend(object.flatten());
        }
        Ok(objects)
    }

    fn download(&self, name: &ObjectName) -> Result<Option<Box<dyn Read + '_>>> {
        let path = self.path_of(name.as_str());
        access::limit_by_path(&path);
        let file = unless_missing(File::open(path));
        let file = file.map_err(|cause| self.failed(Action::Read, name, cause))?;
        Ok(file.map(|file| Box::new(file) as _))
    }

    fn commit(&self, name: &ObjectName, bytes: Vec<u8>, replace: bool) -> Result<bool> {
        let (path, failed) = (self.path_of(name.as_str()), |cause: io::Error| {
            self.failed(Action::Write, name, cause)
        });
        // Everyone who shares the store must be able to list and prune it.
        let draft = self.start(&path, |path| Draft::unrestricted(path, MANIFEST_DRAFT));
        let draft = draft.map_err(failed)?;
        draft.file().write_all(&bytes).map_err(failed)?;
        match self.finish(draft, &path, replace) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            finished => finished.map(|()| true).map_err(failed),
        }
    }

    fn upload(&self, name: &ObjectName, produce: Produce<'_>) -> Result<()> {
        let path = self.path_of(name.as_str());
        let write = || {
            let draft = self.start(&path, Draft::beside)?;
            draft.fill(produce)??;
            Ok(self.finish(draft, &path, true)?)
        };
        write().map_err(|cause: BoxError| self.failed(Action::Write, name, cause))
    }

    fn delete(&self, name: &ObjectName) -> Result<()> {
        let path = self.path_of(name.as_str());
        unless_missing(fs::remove_file(&path))
            .map_err(|cause| self.failed(Action::Remove, name, cause))?;
        self.remove_empty_directories_above(&path);
        Ok(())
    }
}
