//! What the signal handlers share with the rest of the process.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How many callers have deferred interrupts.
pub(super) static DEFERRALS: AtomicUsize = AtomicUsize::new(0);
pub(super) static WAS_REQUESTED: AtomicBool = AtomicBool::new(false);
static WAS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// Held while descendants are being stopped.
pub(super) static STOPPING: Mutex<()> = Mutex::new(());
static UNFINISHED_FILES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub(crate) fn was_interrupted() -> bool {
    WAS_INTERRUPTED.load(SeqCst)
}

pub(super) fn lock_unfinished_files() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    UNFINISHED_FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Handles an interrupt, on a thread of its own.
pub(super) fn respond(stop_descendants: impl FnOnce(), end_process: impl FnOnce()) {
    let _stopping = STOPPING.lock();
    // One Ctrl-C can come twice: from the terminal, and passed on by a parent.
    if DEFERRALS.load(SeqCst) > 0 || was_interrupted() {
        WAS_INTERRUPTED.store(true, SeqCst);
        return stop_descendants();
    }
    end(end_process);
}

pub(super) fn end(end_process: impl FnOnce()) {
    let files = lock_unfinished_files();
    for file in files.iter() {
        let _ = std::fs::remove_file(file).or_else(|_| std::fs::remove_dir_all(file));
    }
    end_process();
}
