//! Warnings for the host's user.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};

/// Unlike `eprintln!`, this does not panic when standard error is closed. It also avoids `std`'s
/// lock, which a forked child or an exiting process may never get.
pub(crate) fn warn(message: impl Display) {
    let line = format!("warning: measureme: {message}\n");
    let _ = match duplicate() {
        Ok(mut file) => file.write_all(line.as_bytes()),
        Err(_) => io::stderr().write_all(line.as_bytes()),
    };
}

#[cfg(unix)]
fn duplicate() -> io::Result<File> {
    std::os::fd::AsFd::as_fd(&io::stderr()).try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
fn duplicate() -> io::Result<File> {
    std::os::windows::io::AsHandle::as_handle(&io::stderr()).try_clone_to_owned().map(File::from)
}

#[cfg(not(any(unix, windows)))]
fn duplicate() -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}
