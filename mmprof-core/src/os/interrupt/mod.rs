//! Handles Ctrl-C and termination signals.

#[cfg(unix)]
mod descendants;
mod state;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

#[cfg(unix)]
pub(super) use system::end_on_bus_error;

pub(crate) use state::was_interrupted;

use crate::os::process::is_taken_over;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Child;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::SeqCst;

/// Makes Ctrl-C and termination signals stop only this process's descendants. Waiting for those
/// leaves time to clean up, and to report partial results.
pub(crate) fn defer_interrupts() {
    state::IS_DEFERRED.store(true, SeqCst);
    if is_taken_over() {
        system::watch_ctrl_c();
        system::watch_all();
    }
}

/// Undoes [`defer_interrupts`], once the descendants that are being stopped have gone.
pub(crate) fn allow_interrupts() {
    state::IS_DEFERRED.store(false, SeqCst);
    drop(state::STOPPING.lock());
}

/// Kills a child that was started too late to be stopped with the others.
pub(crate) fn stop_if_missed(child: &mut Child) {
    if was_interrupted() {
        let _ = child.kill();
    }
}

/// Ends `child`, and on Unix every other process under this one.
pub(crate) fn kill_with_descendants(child: &mut Child) {
    #[cfg(unix)]
    descendants::stop(libc::SIGTERM);
    let _ = child.kill();
}

/// Returns the files and directories to remove if the process is ended. It does not end while the guard is held.
pub(super) fn unfinished_files() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    if is_taken_over() {
        system::watch_all();
    }
    state::lock_unfinished_files()
}
