//! Keys, and the names of the objects under one.
//!
//! ```text
//! KEY/mmprof-manifest.json               written last, in one request: the key exists if this does
//! KEY/mmprof-0123456789abcdef/FILE.mmz   one upload's files; `--force` makes a new such folder
//! ```

use anyhow::{Result, bail};
use std::fmt;
use std::hash::BuildHasher;
use std::str::FromStr;

const MANIFEST: &str = "mmprof-manifest.json";
const UPLOAD_PREFIX: &str = "mmprof-";

/// A relative path that cannot leave the store, nor reach into another key's objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(String);

/// Whether `path` stays inside the folder that it is joined to, on every system.
pub(super) fn is_contained(path: &str) -> bool {
    let is_drive = |part: &str| part.len() >= 2 && part.as_bytes()[1] == b':';
    path.split('/')
        .all(|part| !matches!(part, "" | "." | "..") && !part.contains('\\') && !is_drive(part))
}

impl FromStr for Key {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.strip_suffix('/').unwrap_or(text);
        if !is_contained(text) {
            bail!(
                "it would leave the store; a key is a relative path such as COMMIT/BENCHMARK/check"
            );
        }
        if text.split('/').any(|part| part == MANIFEST || is_upload(part)) {
            bail!("that name is the archive's own");
        }
        Ok(Self(ObjectName::new(text.to_owned())?.0))
    }
}

/// Where an object is, as a relative path with `/` that every store can hold.
pub(super) struct ObjectName(String);

impl ObjectName {
    pub(super) fn new(path: String) -> Result<Self> {
        if !is_contained(&path) || path.contains(|character: char| character.is_ascii_control()) {
            bail!(
                "`{path}` cannot be a name in a store; it must be relative, without control characters"
            );
        }
        Ok(Self(path))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

impl Key {
    pub(super) fn as_str(&self) -> &str {
        &self.0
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

pub(super) fn is_upload(name: &str) -> bool {
    name.strip_prefix(UPLOAD_PREFIX)
        .is_some_and(|id| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// What an object in the store is to us.
pub(super) enum Role {
    Manifest(Key),
    File { key: Key, upload: String },
}

impl Role {
    /// `None` for an object that `put` did not write.
    pub(super) fn of(object: &ObjectName) -> Option<Self> {
        let parts: Vec<_> = object.0.split('/').collect();
        let key = |len: usize| parts[..len].join("/").parse().ok();
        match parts.iter().position(|part| is_upload(part)) {
            Some(position) if position + 1 < parts.len() => {
                Some(Self::File { key: key(position)?, upload: parts[position].to_owned() })
            }
            _ if parts.last() == Some(&MANIFEST) => key(parts.len() - 1).map(Self::Manifest),
            _ => None,
        }
    }
}
