//! Makes rustc wait a moment before it writes LLVM's trace.
//!
//! Each rustc worker submits its part of the trace only after reporting that it is done, so the
//! main thread can write the file without the last worker's part, which is often the slowest. But
//! the file is opened first, and on Linux a lease blocks that call until we release it.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// How long to delay the write. A worker only needs to be scheduled once more.
const DELAY: Duration = Duration::from_millis(10);

/// A file lease that ends shortly after the file is opened, or on drop.
pub(super) struct Lease {
    _wanted: mpsc::Sender<()>,
}

fn control(file: &File, command: libc::c_int, argument: libc::c_int) -> libc::c_int {
    // SAFETY: the file is open, and this module's commands take an integer or nothing.
    unsafe { libc::fcntl(file.as_raw_fd(), command, argument) }
}

impl Lease {
    /// Creates an empty file at `path` and leases it. Returns `None` if leases are unsupported.
    pub(super) fn take(path: &Path) -> Option<Self> {
        drop(File::create(path).ok()?);
        let file = File::open(path).ok()?;
        // Clear the owner, so that the compiler's `open` sends us no signal.
        if control(&file, libc::F_SETLEASE, libc::F_RDLCK) < 0
            || control(&file, libc::F_SETOWN, 0) < 0
        {
            return None;
        }
        let (wanted, until_dropped) = mpsc::channel();
        let hold = move || {
            while until_dropped.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if control(&file, libc::F_GETLEASE, 0) != libc::F_RDLCK {
                    return std::thread::sleep(DELAY);
                }
            }
        };
        std::thread::Builder::new().spawn(hold).ok().map(|_| Self { _wanted: wanted })
    }
}

#[test]
fn a_writer_is_held_up_and_then_let_in() {
    use std::io::Write;
    use std::os::unix::fs::OpenOptionsExt;
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("trace");
    let Some(_lease) = Lease::take(&path) else {
        let reason = "the temporary directory's file system has no leases";
        assert!(std::env::var_os("MMPROF_TEST_NO_SKIP").is_none(), "{reason}");
        return std::io::stderr().write_all(format!("skipped: {reason}\n").as_bytes()).unwrap();
    };
    let mut at_once = File::options();
    at_once.write(true).custom_flags(libc::O_NONBLOCK);
    assert_eq!(at_once.open(&path).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    std::fs::write(&path, "whole").unwrap();
}
