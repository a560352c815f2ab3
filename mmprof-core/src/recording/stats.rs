//! What the operating system measured of one compiler process.

use super::costs::{InStats, ProcessCosts};
use super::names::beside;
use crate::os::{FileError, read_json, write_json};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What `mmprof record` measured of one compiler process, and saved as JSON beside its profile.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CompilerStats {
    /// The output of the compiler's `--version`.
    pub version: String,
    /// The time from the compiler's start to its end.
    pub wall_time: Duration,
    /// What it cost, with its linker. Instructions are known only under a profiler that counts
    /// them.
    #[serde(flatten, serialize_with = "InStats::write", deserialize_with = "InStats::read")]
    pub costs: ProcessCosts,
    /// Whether it exited with 0.
    pub succeeded: bool,
    /// The [unit's name](crate::Unit::name), which a profile's command line does not always give.
    #[serde(default, rename = "crate", skip_serializing_if = "Option::is_none")]
    pub crate_name: Option<String>,
    /// The [value of `-C metadata`](crate::CompilerUnit::disambiguator).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disambiguator: Option<String>,
}

impl CompilerStats {
    /// Returns the path at which the statistics of `profile` are kept.
    pub fn path_beside(profile: &Path) -> PathBuf {
        beside(profile, "stats.json")
    }

    /// Returns true if `path` ends in `.stats.json`.
    #[doc(hidden)]
    pub fn is_file_name(path: &Path) -> bool {
        path.as_os_str().as_encoded_bytes().ends_with(b".stats.json")
    }

    pub(crate) fn beside(profile: &Path) -> Option<Self> {
        read_json(&Self::path_beside(profile)).ok()
    }

    pub(crate) fn write_beside(&self, profile: &Path) -> Result<(), FileError> {
        write_json(&Self::path_beside(profile), self)
    }
}
