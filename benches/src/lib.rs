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

/// An unoptimised build, as by `cargo test --bench '*'`, only checks that each benchmark works. It
/// runs one round on small inputs, and its figures mean nothing.
pub const IS_QUICK: bool = cfg!(debug_assertions);

/// Returns the size of some work, or a small part of it in [a quick run](IS_QUICK).
pub const fn scaled(size: usize) -> usize {
    if IS_QUICK { size.div_ceil(64) } else { size }
}

/// Returns all of the cases, or only the last in [a quick run](IS_QUICK).
pub fn sampled<T>(cases: &[T]) -> &[T] {
    if IS_QUICK { &cases[cases.len() - 1..] } else { cases }
}

/// A directory on the build's disk. The system's temporary directory may be memory.
pub fn scratch_root() -> PathBuf {
    let name = if IS_QUICK { "bench-data-quick" } else { "bench-data" };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target").join(name);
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
