//! Opens a profile's path.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Opens `path` as [`File::create`] does, after making the folders above it.
///
/// An old profile with one name is made anew, because truncating it would crash a reader that has
/// it mapped. Its extended attributes are not carried over.
pub(super) fn create(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    if path.is_file()
        && let Some(file) = make_anew(path)
    {
        return Ok(file);
    }
    File::create(path)
}

/// Replaces a regular file that has one name, and keeps its mode and, if allowed, its owner.
#[cfg(unix)]
fn make_anew(path: &Path) -> Option<File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};

    // A file that we may not write to is not ours to replace.
    let old = File::options().write(true).open(path).ok()?.metadata().ok()?;
    let name = follow_links(path)?;
    let named = fs::symlink_metadata(&name).ok()?;
    if old.nlink() != 1 || named.dev() != old.dev() || named.ino() != old.ino() {
        return None;
    }
    fs::remove_file(&name).ok()?;
    let file = File::options().write(true).create_new(true).mode(old.mode()).open(&name).ok()?;
    let _ = fchown(&file, None, Some(old.gid()));
    let _ = fchown(&file, Some(old.uid()), None);
    // The umask has narrowed the mode.
    let _ = file.set_permissions(old.permissions());
    Some(file)
}

/// Other systems do not say how many names a file has, so it is truncated.
#[cfg(not(unix))]
fn make_anew(_path: &Path) -> Option<File> {
    None
}

/// The name that `path` leads to, unless it leads through a descriptor such as `/dev/stdout`.
/// Whoever holds that descriptor would be left with the old file.
#[cfg(unix)]
fn follow_links(path: &Path) -> Option<std::path::PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MAX_LINKS {
        let folder = path.parent()?.canonicalize().ok()?;
        if folder.starts_with("/proc") || folder.starts_with("/dev/fd") {
            return None;
        }
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Some(path),
        }
    }
    None
}
