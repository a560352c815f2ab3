//! Opening and removing a profile on systems without sharing modes, which are all but Windows.

#[cfg(unix)]
pub(super) use super::unix::replace;
use std::fs::{self, File};
use std::io;
use std::path::Path;

pub(super) fn writable() -> fs::OpenOptions {
    let mut options = File::options();
    options.write(true);
    options
}

pub(super) fn is_in_use(_error: &io::Error) -> bool {
    false
}

/// Frees the name `path`, also while the file is open or mapped.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

#[cfg(not(unix))]
pub(super) fn replace(_path: &Path, _old: &File) -> Option<File> {
    None
}
