//! Which store to use, and how to reach it.

use super::{Archive, Key, Store};
use crate::filter_args::FilterArgs;
use crate::input::Input;
use crate::load::{By, saved_is_enough};
use anyhow::{Context, Result, bail};
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use std::path::{Path, PathBuf};
use std::time::Duration;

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
        let (objects, address, timeout): (Box<dyn ObjectStore>, _, _) = match self.store.as_deref()
        {
            Some(url) if url.starts_with("s3://") => {
                (self.open_s3(url)?, url.to_owned(), Duration::from_secs(self.timeout.into()))
            }
            Some(url) if url.contains("://") => {
                bail!("cannot use `{url}`: a store is a folder or s3://BUCKET/PREFIX")
            }
            folder => {
                let folder = folder
                    .map(PathBuf::from)
                    .or_else(default_folder)
                    .context("there is no home folder; give `--store`")?;
                (
                    self.open_folder(&folder, will_write)?,
                    folder.display().to_string(),
                    Duration::MAX,
                )
            }
        };
        let root = Path::new(&address).canonicalize().ok();
        Ok(Archive {
            root,
            store: Store::new(objects, address.trim_end_matches('/').to_owned(), timeout)?,
        })
    }

    fn open_folder(&self, folder: &Path, will_write: bool) -> Result<Box<dyn ObjectStore>> {
        if will_write || self.store.is_none() {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot make the store `{}`", folder.display()))?;
        } else if !folder.is_dir() {
            bail!("there is no store at `{}`; `mmprof archive put` makes one", folder.display());
        }
        Ok(Box::new(
            LocalFileSystem::new_with_prefix(folder)?.with_automatic_cleanup(true).with_fsync(true),
        ))
    }

    #[cfg(not(feature = "s3"))]
    fn open_s3(&self, url: &str) -> Result<Box<dyn ObjectStore>> {
        bail!(
            "cannot use `{url}`: this mmprof was built without S3; install it with `--features s3`"
        )
    }

    #[cfg(feature = "s3")]
    fn open_s3(&self, url: &str) -> Result<Box<dyn ObjectStore>> {
        use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};
        let path = &url["s3://".len()..];
        let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
        let builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
        let value = |setting| builder.get_config_value(&setting).filter(|value| !value.is_empty());
        let has = |setting| value(setting).is_some();

        // With none of these, the library would go on to ask the metadata service.
        let has_credentials = (has(Setting::AccessKeyId) && has(Setting::SecretAccessKey))
            || (has(Setting::WebIdentityTokenFile) && has(Setting::RoleArn));
        if !has_credentials && !self.instance_credentials {
            bail!(
                "there are no credentials for `{url}`; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give `--instance-credentials`"
            );
        }
        let endpoint = value(Setting::S3Endpoint).or_else(|| value(Setting::Endpoint));
        let retry = object_store::RetryConfig {
            max_retries: 3,
            retry_timeout: Duration::from_secs(4),
            ..Default::default()
        };
        // The library's own limit covers a whole download. Ours applies to each piece.
        let unlimited = Setting::Client(object_store::ClientConfigKey::Timeout);
        let builder = builder
            .with_retry(retry)
            .with_config(unlimited, "7days")
            .with_allow_http(endpoint.is_some_and(|url| url.starts_with("http://")));
        let bucket = builder.build().with_context(|| format!("cannot use `{url}`"))?;
        Ok(Box::new(object_store::prefix::PrefixStore::new(
            bucket,
            object_store::path::Path::parse(prefix)?,
        )))
    }

    /// As [`Input::expand`], but a word that is no path may be a key, or the start of several.
    /// Only summaries are fetched where they can answer for `by` and `filter`.
    pub fn expand(&self, word: &Path, by: By, filter: &FilterArgs) -> Result<Vec<Input>> {
        let is_local =
            word == Path::new("-") || word.exists() || analyzeme::find_profile(word).exists();
        let has_store =
            self.store.is_some() || default_folder().is_some_and(|folder| folder.exists());
        match word.to_str().and_then(|word| word.parse::<Key>().ok()) {
            Some(key) if has_store && !is_local => {
                self.open(false)?.inputs(&key, saved_is_enough(by, filter))
            }
            _ => Input::expand(word),
        }
    }
}
