//! Opens archived keys as inputs for other commands.

use super::date::Date;
use super::error::{ArchiveError, Result};
use super::key::Key;
use super::keys::{Archive, StoredKey};
use super::manifest::{Encoding, Manifest, StoredFile};
use crate::by::By;
use crate::recording::{Build, BuildLog, CompilerStats, Input, details_path, is_of_earlier_run};
use analyzeme::Filter;
use std::io::{BufReader, Read};
use std::path::Path;

/// What a command needs of a key.
#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Summaries,
    /// The summaries, or the profiles if the summaries are too old to have items.
    CostliestItems,
    Profiles,
}

impl Contents {
    pub fn enough_for(by: By, filter: &Filter) -> Self {
        if by.saved_summary_suffices(filter) { Self::Summaries } else { Self::Profiles }
    }

    pub fn enough_to_compare(by: By, filter: &Filter) -> Self {
        match Self::enough_for(By::Label, filter) {
            Self::Summaries if by == By::Item => Self::CostliestItems,
            _ => Self::enough_for(by, filter),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Wanted {
    pub contents: Contents,
    /// Whether to include earlier runs, as [`Build::open_runs`] does.
    pub all_runs: bool,
}

pub struct DatedBuild {
    pub date: Date,
    pub build: Build,
}

#[derive(Default)]
struct Fetched {
    inputs: Vec<Input>,
    log: Option<Input>,
    logs: Vec<Input>,
}

impl Fetched {
    fn into_build(self) -> Build {
        self.log
            .into_iter()
            .fold(Build::from_iter(self.inputs), Build::with_log)
            .with_logs(self.logs)
    }
}

impl Archive<'_> {
    /// Fetches the profiles of every key under `prefix`, or a single one if it is `KEY/FILE`.
    pub fn build(&self, prefix: &Key, wanted: Wanted) -> Result<Build> {
        let mut keys = Vec::from_iter(self.keys_under(Some(prefix))?.into_iter().map(|it| it.key));
        if keys.is_empty() {
            keys.extend(self.key_holding(prefix)?);
        }
        let fetch = |key: &Key| {
            let only = prefix.below(key);
            self.with_manifest(key, |manifest| self.fetch_build(key, manifest, wanted, only))
        };
        let mut all = Fetched::default();
        for (key, fetched) in keys.iter().zip(self.in_parallel(&keys, fetch)?) {
            let Fetched { inputs, log, logs } = fetched?;
            all.log = log.filter(|_| keys.len() == 1);
            // Keys under one prefix may hold the same crate.
            let in_group =
                |input: Input| key.below(prefix).into_iter().fold(input, Input::in_group);
            all.inputs.extend(inputs.into_iter().map(in_group));
            all.logs.extend(logs.into_iter().map(in_group));
        }
        if all.inputs.is_empty() && all.log.is_none() {
            return Err(ArchiveError::NoProfiles {
                prefix: prefix.to_string(),
                address: self.address.clone(),
            });
        }
        Ok(all.into_build())
    }

    /// Fetches the build of a single key. The build may be empty.
    pub fn dated_build(&self, stored: &StoredKey, wanted: Wanted) -> Result<DatedBuild> {
        self.with_manifest(&stored.key, |manifest| {
            let build = self.build_of(&stored.key, manifest, wanted)?;
            Ok(DatedBuild { date: manifest.date.unwrap_or(stored.uploaded), build })
        })
    }

    pub(super) fn build_of(&self, key: &Key, manifest: &Manifest, wanted: Wanted) -> Result<Build> {
        Ok(self.fetch_build(key, manifest, wanted, None)?.into_build())
    }

    /// Returns the key that `path` names, or that contains the file `path`.
    fn key_holding(&self, path: &Key) -> Result<Option<Key>> {
        let text = path.as_str();
        for end in [text.len()].into_iter().chain(text.rmatch_indices('/').map(|(end, _)| end)) {
            let key = text[..end].parse()?;
            if self.manifest_bytes(&key)?.is_some() {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    /// Fetches the files of `key`, or just the one named `only`.
    fn fetch_build(
        &self,
        key: &Key,
        manifest: &Manifest,
        wanted: Wanted,
        only: Option<&str>,
    ) -> Result<Fetched> {
        let is_earlier = |file: &&StoredFile| is_of_earlier_run(file.name.as_ref());
        let mut files = Vec::from_iter(manifest.files.iter().filter(|file| match only {
            Some(name) => file.name == name,
            None => wanted.all_runs || !is_earlier(file),
        }));
        files.sort_by_key(is_earlier);
        let needs_profiles = match wanted.contents {
            Contents::Summaries => false,
            Contents::CostliestItems => !manifest.summaries_have_items,
            Contents::Profiles => true,
        };

        let mut fetched = Fetched::default();
        for file in &files {
            let Some(summary) = &file.summary else { continue };
            fetched.inputs.push(match needs_profiles {
                true => self.profile(key, file, manifest)?,
                false => Input::from_reader(self.name(key, file), self.download(key, summary)?)?,
            });
        }
        let has_profiles = !fetched.inputs.is_empty();
        for file in &files {
            if Path::new(&file.name).ends_with(BuildLog::FILE_NAME) {
                let log = self.other_file(key, file)?;
                if file.name == BuildLog::FILE_NAME {
                    fetched.log = Some(log.clone());
                }
                fetched.logs.push(log);
            } else if CompilerStats::is_file_name(file.name.as_ref())
                && wanted.all_runs
                && !has_profiles
            {
                fetched.inputs.push(self.other_file(key, file)?);
            }
        }
        Ok(fetched)
    }

    /// Fetches a profile together with its statistics and item details.
    fn profile(&self, key: &Key, file: &StoredFile, manifest: &Manifest) -> Result<Input> {
        let mut input =
            Input::from_reader(self.name(key, file), self.download(key, &file.object)?)?;
        let named = |path: &Path| manifest.files.iter().find(|it| Path::new(&it.name) == path);
        if let Some(stats) = named(&CompilerStats::path_beside(file.name.as_ref()))
            && let Ok(stats) = serde_json::from_reader(BufReader::new(self.decoded(key, stats)?))
        {
            input = input.with_stats(stats);
        }
        if let Some(details) = named(&details_path(file.name.as_ref())) {
            input = input.with_details(self.other_file(key, details)?);
        }
        Ok(input)
    }

    fn name(&self, key: &Key, file: &StoredFile) -> String {
        format!("{}/{}", self.address(key), file.name)
    }

    fn other_file(&self, key: &Key, file: &StoredFile) -> Result<Input> {
        Ok(Input::from_reader(self.name(key, file), self.decoded(key, file)?)?)
    }

    /// Downloads and decompresses a file that is not a profile.
    fn decoded(&self, key: &Key, file: &StoredFile) -> Result<Box<dyn Read + '_>> {
        let download = self.download(key, &file.object)?;
        Ok(match file.encoding {
            Encoding::Zstd => Box::new(zstd::Decoder::new(download)?),
            _ => download,
        })
    }
}
