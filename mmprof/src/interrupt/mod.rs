//! What Ctrl-C, and a request to end, do to this process.

#[cfg(unix)]
mod descendants;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

#[cfg(unix)]
pub use system::end_on_bus_error;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};

static OUTLIVES: AtomicBool = AtomicBool::new(false);
static HAS_COME: AtomicBool = AtomicBool::new(false);
/// Held while descendants are being stopped.
static STOPPING: Mutex<()> = Mutex::new(());
static UNFINISHED_FILES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// From now on, Ctrl-C and requests to end stop only this process's descendants. Waiting for those
/// leaves time to clean up, and to report what there is.
pub fn outlive() {
    OUTLIVES.store(true, SeqCst);
    system::watch_ctrl_c();
    system::watch_all();
}

/// Undoes [`outlive`], once the descendants that are being stopped have gone.
pub fn stop_outliving() {
    OUTLIVES.store(false, SeqCst);
    drop(STOPPING.lock());
}

/// For a child that has just been started, perhaps too late to be stopped with the others.
pub fn stop_if_missed(child: &mut Child) {
    if has_come() {
        let _ = child.kill();
    }
}

pub fn has_come() -> bool {
    HAS_COME.load(SeqCst)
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
fn respond(stop_descendants: impl FnOnce(), end_process: impl FnOnce()) {
    let _stopping = STOPPING.lock();
    // One Ctrl-C can come twice: from the terminal, and passed on by a parent.
    if OUTLIVES.load(SeqCst) || has_come() {
        HAS_COME.store(true, SeqCst);
        return stop_descendants();
    }
    end(end_process);
}

fn end(end_process: impl FnOnce()) {
    let files = lock_unfinished_files();
    for file in files.iter() {
        let _ = std::fs::remove_file(file);
    }
    end_process();
}
