//! The flags that choose a store, and inputs that may be in it.

use crate::input::{find_local, find_local_runs, keep_going, single};
use crate::messages::notify;
use anyhow::Result;
use mmprof_core::archive::{Archive, Contents, Key, Location, TimeLimits, Wanted};
use mmprof_core::{Build, Input};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Archive")]
pub struct StoreArgs {
    /// A directory, or s3://BUCKET/PREFIX [default: mmprof/archive in your data directory]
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

impl StoreArgs {
    fn location(&self) -> Location<'_> {
        let [timeout, retry] = [self.timeout, self.retry].map(|it| Duration::from_secs(it.into()));
        Location {
            store: self.store.as_deref(),
            instance_credentials: self.instance_credentials,
            time_limits: TimeLimits { timeout, retry },
        }
    }

    pub fn open(&self, will_write: bool) -> Result<Archive<'static>> {
        Ok(self.location().open(will_write, &notify)?)
    }

    pub fn key_of(&self, word: &Path) -> Option<Key> {
        self.location().key_of(word)
    }

    /// Like [`find_local`], but falls back to the store.
    pub fn find(&self, word: &Path, contents: Contents) -> Result<Build> {
        let Some(key) = self.key_of(word) else { return find_local(word) };
        Ok(self.open(false)?.build(&key, Wanted { contents, all_runs: false })?)
    }

    /// Like [`find_local_runs`], but falls back to the store.
    pub fn find_runs(&self, word: &Path, contents: Contents) -> Result<Build> {
        let Some(key) = self.key_of(word) else { return find_local_runs(word) };
        Ok(self.open(false)?.build(&key, Wanted { contents, all_runs: true })?)
    }

    /// Resolves each argument. One that matches nothing is reported and skipped.
    pub fn find_all(&self, words: &[PathBuf], wanted: Contents) -> Result<Build> {
        Ok(Build::join(keep_going(words.iter().map(|word| self.find(word, wanted)).collect())?))
    }

    pub fn find_one(&self, word: &Path) -> Result<Input> {
        single(word, &self.find(word, Contents::Profiles)?)
    }
}
