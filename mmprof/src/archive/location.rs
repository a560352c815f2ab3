//! Which store to use, and how to reach it.

use super::store::{FolderStore, Store};
use super::{Archive, Contents, Key, Wanted};
use crate::files::keep_going;
use crate::input::{find_local, find_local_runs, single};
use analyzeme::build::{Build, Input};
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Archive")]
pub struct StoreArgs {
    /// A folder, or s3://BUCKET/PREFIX [default: mmprof/archive in your data folder]
    #[arg(long, env = "MMPROF_STORE", value_name = "LOCATION", global = true)]
    store: Option<String>,
    /// Ask the instance's or container's metadata service for S3 credentials
    #[arg(long, global = true)]
    instance_credentials: bool,
    /// Give up on a request to S3, of at most 5 MiB, after this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 10, global = true)]
    timeout: u32,
    /// Keep sending a failed request to S3 for up to this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 60, global = true)]
    retry: u32,
}

fn default_folder() -> Option<PathBuf> {
    let chosen = ["XDG_DATA_HOME", "LOCALAPPDATA"]
        .into_iter()
        .filter_map(std::env::var_os)
        .find(|folder| !folder.is_empty());
    Some(
        chosen
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".local/share")))?
            .join("mmprof/archive"),
    )
}

impl StoreArgs {
    /// Only a command that is going to write makes a missing folder.
    pub fn open(&self, will_write: bool) -> Result<Archive> {
        match self.store.as_deref() {
            Some(url) if url.starts_with("s3://") => Ok(Archive::new(self.open_s3(url)?, url)),
            Some(url) if url.contains("://") => {
                bail!("cannot use `{url}`: a store is a folder or s3://BUCKET/PREFIX")
            }
            folder => {
                let folder = folder.map(PathBuf::from).or_else(default_folder);
                let folder = folder.context("there is no home folder; give `--store`")?;
                Ok(Archive::new(self.open_folder(&folder, will_write)?, &folder.to_string_lossy()))
            }
        }
    }

    fn open_folder(&self, folder: &Path, will_write: bool) -> Result<Box<dyn Store>> {
        if will_write || self.store.is_none() {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot make the store `{}`", folder.display()))?;
        } else if !folder.is_dir() {
            bail!("there is no store at `{}`; `mmprof archive put` makes one", folder.display());
        }
        Ok(Box::new(FolderStore::open(folder)?))
    }

    #[cfg(not(feature = "s3"))]
    fn open_s3(&self, url: &str) -> Result<Box<dyn Store>> {
        bail!(
            "cannot use `{url}`: this mmprof was built without S3; install it with `--features s3`"
        )
    }

    #[cfg(feature = "s3")]
    fn open_s3(&self, url: &str) -> Result<Box<dyn Store>> {
        let seconds = |count: u32| std::time::Duration::from_secs(count.into());
        let patience =
            super::store::Patience { timeout: seconds(self.timeout), retry: seconds(self.retry) };
        Ok(Box::new(super::store::S3Store::open(url, self.instance_credentials, patience)?))
    }

    /// A word that is no path may be a key, or the start of several.
    pub fn key_of(&self, word: &Path) -> Option<Key> {
        let is_local =
            word == Path::new("-") || word.exists() || analyzeme::find_profile(word).exists();
        let has_store =
            self.store.is_some() || default_folder().is_some_and(|folder| folder.exists());
        // Messages name what is in a store by its whole address.
        let store = self.store.as_deref().map(PathBuf::from).or_else(default_folder);
        let in_store = store.and_then(|store| word.strip_prefix(store).ok()).unwrap_or(word);
        in_store.to_str()?.parse().ok().filter(|_| has_store && !is_local)
    }

    /// As [`find_local`], or else from the store.
    pub fn find(&self, word: &Path, contents: Contents) -> Result<Build> {
        let Some(key) = self.key_of(word) else { return find_local(word) };
        self.open(false)?.build(&key, Wanted { contents, all_runs: false })
    }

    /// As [`find_local_runs`], or else from the store.
    pub fn find_runs(&self, word: &Path, contents: Contents) -> Result<Build> {
        let Some(key) = self.key_of(word) else { return find_local_runs(word) };
        self.open(false)?.build(&key, Wanted { contents, all_runs: true })
    }

    /// A word that stands for nothing is reported, and the others go on.
    pub fn find_all(&self, words: &[PathBuf], wanted: Contents) -> Result<Build> {
        Ok(Build::join(keep_going(words.iter().map(|word| self.find(word, wanted)).collect())?))
    }

    pub fn find_one(&self, word: &Path) -> Result<Input> {
        single(word, &self.find(word, Contents::Profiles)?)
    }
}
