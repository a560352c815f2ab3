//! Which store to use, and how to reach it.

use super::error::{ArchiveError, Result};
use super::key::Key;
use super::keys::Archive;
use super::store::{DirectoryStore, Store, TimeLimits};
use crate::notice::Notify;
use crate::os::{Action, OnFile};
use crate::recording::resolve_stem;
use std::path::{Path, PathBuf};

pub struct Location<'a> {
    /// A directory or `s3://BUCKET/PREFIX`. Without one, the store is in the user's data directory.
    pub store: Option<&'a str>,
    /// Whether the metadata service of an instance or a container may be asked for credentials.
    pub instance_credentials: bool,
    pub time_limits: TimeLimits,
}

/// Returns the default store. Existing archives are found by this rule, so no library can replace
/// it: `dirs` has another directory on macOS, and `etcetera` fails without a home directory, as in
/// some containers.
fn default_directory() -> Option<PathBuf> {
    let chosen = ["XDG_DATA_HOME", "LOCALAPPDATA"]
        .into_iter()
        .filter_map(std::env::var_os)
        .find(|directory| !directory.is_empty());
    Some(
        chosen
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".local/share")))?
            .join("mmprof/archive"),
    )
}

impl Location<'_> {
    /// Opens the archive. A missing directory is created only if it is the default or `will_write`
    /// is set.
    pub fn open<'n>(&self, will_write: bool, notify: Notify<'n>) -> Result<Archive<'n>> {
        match self.store {
            Some(url) if url.starts_with("s3://") => {
                Ok(Archive::new(self.open_s3(url)?, url, notify))
            }
            Some(url) if url.contains("://") => {
                Err(ArchiveError::UnknownScheme { address: url.into() })
            }
            _ => {
                let directory = self.directory().ok_or(ArchiveError::NoHome)?;
                let address = directory.to_string_lossy();
                if will_write || self.store.is_none() {
                    std::fs::create_dir_all(&directory).on(Action::CreateDirectory, &directory)?;
                } else if !directory.is_dir() {
                    return Err(ArchiveError::NoStore { address: address.into() });
                }
                Ok(Archive::new(Box::new(DirectoryStore::open(&directory)?), &address, notify))
            }
        }
    }

    fn directory(&self) -> Option<PathBuf> {
        self.store.map(PathBuf::from).or_else(default_directory)
    }

    #[cfg(not(feature = "s3"))]
    fn open_s3(&self, url: &str) -> Result<Box<dyn Store>> {
        Err(ArchiveError::S3Disabled { address: url.into() })
    }

    #[cfg(feature = "s3")]
    fn open_s3(&self, url: &str) -> Result<Box<dyn Store>> {
        Ok(Box::new(super::store::S3Store::open(url, self.instance_credentials, self.time_limits)?))
    }

    /// Returns the key or key prefix that `word` names, unless it is a local path.
    pub fn key_of(&self, word: &Path) -> Option<Key> {
        let is_local = word == Path::new("-") || word.exists() || resolve_stem(word).exists();
        let store =
            self.directory().filter(|directory| self.store.is_some() || directory.exists())?;
        // Messages print full addresses, so accept those too.
        word.strip_prefix(store).unwrap_or(word).to_str()?.parse().ok().filter(|_| !is_local)
    }
}
