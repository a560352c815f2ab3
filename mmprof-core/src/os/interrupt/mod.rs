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
use std::process::{Child, ExitStatus};
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::SeqCst;

/// Makes Ctrl-C and termination signals stop only this process's descendants. Waiting for those
/// leaves time to clean up, and to report partial results.
pub(crate) fn defer_interrupts() {
    state::DEFERRALS.fetch_add(1, SeqCst);
    if is_taken_over() {
        system::watch_ctrl_c();
        system::watch_all();
    }
}

/// Undoes one [`defer_interrupts`], once the descendants that are being stopped have gone.
pub(crate) fn allow_interrupts() {
    state::DEFERRALS.fetch_sub(1, SeqCst);
    wait_until_stopped();
}

/// Waits until the descendants that are being stopped have gone.
pub(crate) fn wait_until_stopped() {
    drop(state::STOPPING.lock());
}

/// Waits briefly for an interrupt if `status` is that of a signal, because Ctrl-C may end a child
/// before it reaches this process.
pub(crate) fn wait_if_signalled(status: ExitStatus) {
    // Windows ends a process with a negative code.
    let is_signalled = status.code().is_none_or(|code| code < 0);
    for _ in (0..50).take_while(|_| is_signalled && !was_interrupted()) {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// Interrupts the work, as Ctrl-C does while interrupts are deferred.
pub(crate) fn request() {
    state::WAS_REQUESTED.store(true, SeqCst);
    #[cfg(unix)]
    state::respond(|| descendants::stop(libc::SIGTERM), || ());
    #[cfg(not(unix))]
    state::respond(|| (), || ());
}

/// Returns true if the interrupt came from [`request`].
pub(crate) fn was_requested() -> bool {
    state::WAS_REQUESTED.load(SeqCst)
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

/// Locks the list of files and directories to remove on an interrupt. An interrupt waits for the
/// guard.
pub(super) fn unfinished_files() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    if is_taken_over() {
        system::watch_all();
    }
    state::lock_unfinished_files()
}
