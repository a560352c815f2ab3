//! What the benchmarks share: the rivals behind one interface, the workloads and real profiles.
#![allow(missing_docs)]

pub mod command;
pub mod floor;
pub mod real;
pub mod recorder;
pub mod replay;
pub mod report;
pub mod subject;
pub mod workload;

use std::path::{Path, PathBuf};

/// A directory on the build's disk. The system's temporary directory may be memory.
pub fn scratch_root() -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/bench-data");
    std::fs::create_dir_all(&root).unwrap();
    root.canonicalize().unwrap()
}

pub fn scratch_directory() -> tempfile::TempDir {
    tempfile::tempdir_in(scratch_root()).unwrap()
}

/// The most memory that this process has had resident, mapped files included. It needs Linux.
pub fn peak_resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().trim_end_matches(" kB").parse::<u64>().ok()? * 1024)
}
