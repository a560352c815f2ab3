//! What Ctrl-C, and a request to end, do to this process.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

static OUTLIVES: AtomicBool = AtomicBool::new(false);
static HAS_COME: AtomicBool = AtomicBool::new(false);
static UNFINISHED_FILES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// From now on, Ctrl-C does not end this process. It reaches a child too, and waiting for that
/// leaves time to clean up, and to report what there is.
pub fn outlive() {
    OUTLIVES.store(true, Relaxed);
    system::watch_ctrl_c();
}

pub fn has_come() -> bool {
    HAS_COME.load(Relaxed)
}

/// The files to remove if the process is ended. It does not end while the guard is held.
pub fn unfinished_files() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    system::watch_all();
    lock_unfinished_files()
}

fn lock_unfinished_files() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    UNFINISHED_FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs on a thread of its own.
fn respond(is_ctrl_c: bool, end_process: impl FnOnce()) {
    if is_ctrl_c && OUTLIVES.load(Relaxed) {
        return HAS_COME.store(true, Relaxed);
    }
    let files = lock_unfinished_files();
    for file in files.iter() {
        let _ = std::fs::remove_file(file);
    }
    end_process();
}
