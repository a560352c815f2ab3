//! What the operating system measured of one compiler process.

use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RustcStats {
    pub version: String,
    pub wall_time: Duration,
    /// User and system time, the linker's included.
    pub cpu_time: Duration,
    pub peak_memory_bytes: u64,
    pub succeeded: bool,
}

impl RustcStats {
    pub fn path_beside(profile: &Path) -> PathBuf {
        profile.with_extension("stats.json")
    }

    pub fn beside(profile: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(Self::path_beside(profile)).ok()?).ok()
    }
}
