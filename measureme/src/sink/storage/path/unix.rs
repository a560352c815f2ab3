//! Replacing a profile on Unix.

use crate::os::{file_lock, permissions};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Puts a new, locked file with the same permissions in the place of `old`, in one step. Returns
/// `None` if `old` has other names, or if any permission would change.
pub(super) fn replace(path: &Path, old: &File) -> Option<File> {
    let metadata = old.metadata().ok().filter(|metadata| metadata.nlink() == 1)?;
    let name = follow_links(path)?;
    // The lock on `old` makes this name ours.
    let draft = name.with_file_name(format!(".measureme-{}.tmp", metadata.ino()));
    let new = permissions::make_private(&mut File::options()).open(&draft).ok()?;
    file_lock::try_lock(&new);
    let moved = permissions::copy(old, &new).and_then(|()| fs::rename(&draft, &name));
    moved.inspect_err(|_| drop(fs::remove_file(&draft))).ok()?;
    Some(new)
}

/// Returns the name that `path` leads to, unless it leads through a descriptor such as
/// `/dev/stdout`. Whoever holds that descriptor would be left with the old file.
pub(super) fn follow_links(path: &Path) -> Option<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MAX_LINKS {
        let directory = path.parent()?.canonicalize().ok()?;
        if directory.starts_with("/proc") || directory.starts_with("/dev/fd") {
            return None;
        }
        match fs::read_link(&path) {
            Ok(target) => path = directory.join(target),
            Err(_) => return Some(path),
        }
    }
    None
}
