//! The advisory lock by which other recorders and readers see that a file is being written.
//!
//! It belongs to the open file, so it also holds between two profilers of one process, and the
//! system lifts it when the program dies. Windows has sharing modes instead.
#![allow(unsafe_code)]

use std::fs::File;

/// Tries to lock `file`. Returns false only if another open file has the lock, since some file
/// systems have no locks.
pub(crate) fn try_lock(file: &File) -> bool {
    #[cfg(all(unix, not(any(miri, target_os = "solaris"))))]
    if let Err(error) = flock(file, libc::LOCK_EX | libc::LOCK_NB) {
        return error.kind() != std::io::ErrorKind::WouldBlock;
    }
    let _ = file;
    true
}

/// Unlocks `file`. Closing it is not enough, since a child that is being spawned may still have it
/// open.
pub(crate) fn unlock(file: &File) {
    #[cfg(all(unix, not(any(miri, target_os = "solaris"))))]
    let _ = flock(file, libc::LOCK_UN);
    let _ = file;
}

#[cfg(all(unix, not(any(miri, target_os = "solaris"))))]
fn flock(file: &File, operation: libc::c_int) -> std::io::Result<()> {
    // SAFETY: the descriptor is open, and the call touches no memory.
    match unsafe { libc::flock(std::os::fd::AsRawFd::as_raw_fd(file), operation) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    }
}
