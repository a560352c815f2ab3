//! The list of a key's files.

use super::date::Date;
use super::error::{ArchiveError, Result};
use super::key::{is_contained, is_upload};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    mmprof_archive: u32,
    /// The directory under the key that holds the files.
    pub(super) upload: String,
    /// The date of the build. 12.1.0 did not write it.
    pub(super) date: Option<Date>,
    #[serde(default)]
    pub(super) summaries_have_items: bool,
    pub(super) files: Vec<StoredFile>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Encoding {
    Mmz,
    Zstd,
    Plain,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredFile {
    /// The relative path that `get` restores the file to.
    pub(super) name: String,
    /// The object name, relative to the key.
    pub(super) object: String,
    pub(super) encoding: Encoding,
    /// The object with the JSON summary of a profile.
    pub(super) summary: Option<String>,
}

impl Manifest {
    pub(super) fn new(upload: String, date: Date) -> Self {
        Self {
            mmprof_archive: VERSION,
            upload,
            date: Some(date),
            summaries_have_items: true,
            files: Vec::new(),
        }
    }

    /// Parses and validates a manifest. Its names become paths to write and objects to delete, so
    /// none may point outside the key.
    pub(super) fn parse(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            mmprof_archive: u32,
        }
        let Versioned { mmprof_archive: version } = serde_json::from_slice(json)?;
        if version != VERSION {
            return Err(ArchiveError::ManifestVersion(version));
        }
        let manifest: Self = serde_json::from_slice(json)?;
        let is_in_upload = |object: &str| {
            is_contained(object) && object.split('/').next() == Some(&manifest.upload)
        };
        if !is_upload(&manifest.upload)
            || !manifest.objects().all(is_in_upload)
            || !manifest.files.iter().all(|file| is_contained(&file.name))
        {
            return Err(ArchiveError::ManifestLeavesKey);
        }
        Ok(manifest)
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &str> {
        self.files
            .iter()
            .flat_map(|file| [Some(&file.object), file.summary.as_ref()])
            .flatten()
            .map(String::as_str)
    }
}
