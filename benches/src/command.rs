//! Runs `mmprof` as a user does, and measures the whole process.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use wait4::Wait4;

/// Builds it, unless `BENCH_MMPROF` names another, such as that of an earlier release.
pub fn mmprof() -> PathBuf {
    if let Some(other) = std::env::var_os("BENCH_MMPROF") {
        return other.into();
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--release", "-p", "mmprof", "--target-dir", "target"]);
    assert!(cargo.current_dir(&root).status().unwrap().success());
    root.join("target/release/mmprof").with_extension(std::env::consts::EXE_EXTENSION)
}

pub struct Measured {
    pub time: Duration,
    /// With that of the processes that it waited for.
    pub cpu_time: Duration,
    /// With mapped files. On Linux it is at least what this process has resident.
    pub peak_bytes: u64,
}

/// From its start to its exit, which must be a success. Its standard output is dropped.
pub fn measure(command: &mut Command) -> Measured {
    let start = Instant::now();
    let ended =
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap().wait4().unwrap();
    let time = start.elapsed();
    assert!(ended.status.success(), "{command:?} failed");
    Measured {
        time,
        cpu_time: ended.rusage.utime + ended.rusage.stime,
        peak_bytes: ended.rusage.maxrss,
    }
}
