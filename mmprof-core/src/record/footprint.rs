//! Keeps what a recording writes from changing the user's workspace, as git and cargo see it.

use crate::os::modified;
use crate::os::{Action, FileError, OnFile};
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n\
    # This directory is a build cache. See https://bford.info/cachedir/\n";

pub(crate) const IGNORE_FILE: &str = ".gitignore";

/// Creates `directory` with `file` in it, unless it exists and has something else in it.
fn create_with(directory: &Path, file: &str, text: &str) -> Result<(), FileError> {
    if fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_some()) {
        return Ok(());
    }
    fs::create_dir_all(directory)
        .and_then(|()| fs::write(directory.join(file), text))
        .on(Action::WriteIn, directory)
}

/// Creates the target directory as cargo would. Cargo itself tags only one that it has created.
pub(super) fn create_target_directory(directory: &Path) -> Result<(), FileError> {
    create_with(directory, "CACHEDIR.TAG", CACHE_TAG)
}

/// Creates a directory that git ignores. One that has the user's files is left as it is.
pub(crate) fn create_ignored(directory: &Path) -> Result<(), FileError> {
    create_with(directory, IGNORE_FILE, "*\n")
}

/// Removes a directory that is empty but for what [`create_ignored`] wrote.
pub(super) fn remove_if_unused(directory: &Path) {
    let ignore_file = directory.join(IGNORE_FILE);
    if fs::read_dir(directory).is_ok_and(|entries| entries.count() == 1)
        && fs::read(&ignore_file).is_ok_and(|text| text == b"*\n")
    {
        let _ = fs::remove_file(ignore_file);
    }
    let _ = fs::remove_dir(directory);
}

/// Dates a file that we wrote inside a package to before the package's manifest.
///
/// Cargo reruns rustdoc, and a build script that names no file to watch, when a package's newest
/// file changes. It skips `target`, and what git ignores, but the latter only in a package that git
/// tracks.
pub fn backdate(file: &Path) {
    let Ok(file) = std::path::absolute(file) else { return };
    let directories = file.ancestors().skip(1).take_while(|it| !it.join("CACHEDIR.TAG").exists());
    let manifest = directories.map(|it| it.join("Cargo.toml")).find(|it| it.exists());
    if let Some(date) = manifest.and_then(|it| modified(&it)?.checked_sub(Duration::from_secs(1))) {
        let _ = File::options().write(true).open(file).and_then(|file| file.set_modified(date));
    }
}
