//! Keys, and the names of the objects under one.
//!
//! ```text
//! KEY/mmprof-manifest.json               written last, in one request: the key exists if this does
//! KEY/mmprof-0123456789abcdef/FILE.mmz   one upload's files; `--force` makes a new such directory
//! ```

use super::error::{ArchiveError, Result};
use std::fmt;
use std::hash::BuildHasher;
use std::str::FromStr;

const MANIFEST: &str = "mmprof-manifest.json";
/// The file name prefix of a manifest that is still being written to a directory.
pub(super) const MANIFEST_DRAFT: &str = "mmprof-manifest.json#";
const UPLOAD_PREFIX: &str = "mmprof-";

/// A relative path that cannot leave the store, nor reach into another key's objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(String);

/// Returns true if `path` stays inside the directory that it is joined to, on every platform.
pub(super) fn is_contained(path: &str) -> bool {
    let is_drive = |part: &str| part.len() >= 2 && part.as_bytes()[1] == b':';
    path.split('/')
        .all(|part| !matches!(part, "" | "." | "..") && !part.contains('\\') && !is_drive(part))
}

impl FromStr for Key {
    type Err = ArchiveError;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.strip_suffix('/').unwrap_or(text);
        if !is_contained(text) {
            return Err(ArchiveError::KeyLeavesStore);
        }
        if text.split('/').any(|part| part == MANIFEST || is_upload(part)) {
            return Err(ArchiveError::ReservedKey);
        }
        Ok(Self(ObjectName::new(text.to_owned())?.0))
    }
}

/// An object's relative, `/`-separated path, valid in every store.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ObjectName(String);

impl ObjectName {
    pub(super) fn new(path: String) -> Result<Self> {
        if !is_contained(&path) || path.contains(|character: char| character.is_ascii_control()) {
            return Err(ArchiveError::InvalidName { name: path });
        }
        Ok(Self(path))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

impl Key {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the components after `ancestor`, or `None` if this key is not below it.
    pub fn below(&self, ancestor: &Key) -> Option<&str> {
        self.0.strip_prefix(&ancestor.0)?.strip_prefix('/')
    }

    pub fn parent(&self) -> Option<Key> {
        self.0.rsplit_once('/').map(|(parent, _)| Self(parent.to_owned()))
    }

    pub(super) fn starts_with(&self, prefix: Option<&Key>) -> bool {
        prefix.is_none_or(|prefix| self.0.starts_with(&prefix.0))
    }

    pub(super) fn object(&self, name: &str) -> Result<ObjectName> {
        ObjectName::new(format!("{self}/{name}"))
    }

    pub(super) fn manifest(&self) -> Result<ObjectName> {
        self.object(MANIFEST)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub(super) fn new_upload_name() -> String {
    format!("{UPLOAD_PREFIX}{:016x}", std::hash::RandomState::new().hash_one(std::process::id()))
}

/// Returns the name of an upload's manifest copy, relative to the key. It cannot collide with a
/// stored file, since each of those has a suffix.
pub(super) fn manifest_copy(upload: &str) -> String {
    format!("{upload}/upload.json")
}

pub(super) fn is_upload(name: &str) -> bool {
    name.strip_prefix(UPLOAD_PREFIX)
        .is_some_and(|id| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// The role of an object in the archive.
pub(super) enum Role {
    Manifest(Key),
    File {
        key: Key,
        upload: String,
    },
    /// A temporary file left by a killed `put` to a directory. 12.1.0 named these `NAME#1`.
    Draft(Key),
}

impl Role {
    /// Classifies `object`. Returns `None` if `put` did not write it.
    pub(super) fn of(object: &ObjectName) -> Option<Self> {
        let parts: Vec<_> = object.0.split('/').collect();
        let key = |len: usize| parts[..len].join("/").parse().ok();
        let name = parts[parts.len() - 1];
        let is_numbered = name.rsplit_once('#').is_some_and(|(_, end)| end.parse::<u32>().is_ok());
        match parts[..parts.len() - 1].iter().position(|part| is_upload(part)) {
            Some(position) if is_numbered => key(position).map(Self::Draft),
            Some(position) => {
                Some(Self::File { key: key(position)?, upload: parts[position].to_owned() })
            }
            None if name == MANIFEST => key(parts.len() - 1).map(Self::Manifest),
            None if name.starts_with(MANIFEST_DRAFT) => key(parts.len() - 1).map(Self::Draft),
            None => None,
        }
    }
}
