//! Warnings for the host's user.
#![allow(unsafe_code)]

use super::signals::without_write_signals;
use std::fmt::Display;
#[cfg(any(unix, windows))]
use std::fs::File;
use std::io::{self, Write};
use std::time::Duration;

/// Warns, unless standard error stays full for a tenth of a second.
pub(crate) fn warn(message: impl Display) {
    warn_within(Duration::from_millis(100), message);
}

/// Prints a warning. Returns false if standard error had no room within `limit`, as with a pipe
/// that nobody reads or a log on a full disk.
///
/// Unlike `eprintln!`, this does not panic when standard error is closed. It also avoids `std`'s
/// lock, which the host may hold, and a forked child or an exiting process may never get.
pub(crate) fn warn_within(limit: Duration, message: impl Display) -> bool {
    write_within(limit, format!("warning: measureme: {message}\n"))
}

fn write(mut stream: impl Write, line: &str) -> bool {
    without_write_signals(|| stream.write_all(line.as_bytes())).is_ok()
}

#[cfg(unix)]
fn write_within(limit: Duration, line: String) -> bool {
    use std::os::fd::{AsRawFd, FromRawFd};
    let stderr = io::stderr();
    let descriptor = stderr.as_raw_fd();
    let mut request = libc::pollfd { fd: descriptor, events: libc::POLLOUT, revents: 0 };
    // SAFETY: the call touches only the one request.
    if !cfg!(miri) && unsafe { libc::poll(&mut request, 1, limit.as_millis() as libc::c_int) } < 1 {
        return false;
    }
    // SAFETY: `std` lends the descriptor for as long as `stderr` lives, and it is not closed here.
    write(&*std::mem::ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) }), &line)
}

/// Writes `line`. Windows cannot ask whether a pipe has room, so a thread of its own does the
/// waiting. The last warning cannot have one: it may come from a DLL that is being unloaded.
#[cfg(windows)]
fn write_within(limit: Duration, line: String) -> bool {
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stderr()).try_clone_to_owned();
    let Ok(stream) = handle.map(File::from) else { return true };
    if !limit.is_zero() || super::exit::is_last_thread() {
        return write(stream, &line);
    }
    super::thread::Thread::spawn(c"measureme-warn", move || _ = write(stream, &line)).is_ok()
}

#[cfg(not(any(unix, windows)))]
fn write_within(_limit: Duration, line: String) -> bool {
    write(io::stderr(), &line)
}
