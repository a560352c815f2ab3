//! Opens a profile's path, and removes files that may be in use.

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

/// Windows refuses to truncate a file that is mapped, and does not say how many names it has. So a
/// file is replaced only if it is in use.
#[cfg(windows)]
fn make_anew(path: &Path) -> Option<File> {
    use std::os::windows::fs::OpenOptionsExt;
    const SHARING_VIOLATION: i32 = 32;

    let alone = File::options().write(true).share_mode(0).open(path);
    let is_in_use = match alone {
        Ok(file) => file.set_len(0).is_err(),
        Err(error) => error.raw_os_error() == Some(SHARING_VIOLATION),
    };
    let name = path.canonicalize().ok().filter(|_| is_in_use)?;
    remove(&name).ok()?;
    File::create_new(name).ok()
}

#[cfg(not(any(unix, windows)))]
fn make_anew(_path: &Path) -> Option<File> {
    None
}

/// Frees the name `path`, also while the file is open or mapped.
#[cfg(not(windows))]
pub(super) fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

/// Frees the name `path`, also while the file is open or mapped.
///
/// Older Windows, and most file systems but NTFS, keep a deleted file's name taken until its last
/// user is gone, and refuse to delete a mapped one outright. Renaming always works.
#[cfg(windows)]
pub(super) fn remove(path: &Path) -> io::Result<()> {
    use std::os::windows::fs::OpenOptionsExt;
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    const DELETE: u32 = 0x1_0000;
    const DELETE_ON_CLOSE: u32 = 0x400_0000;
    static REMOVED: AtomicU32 = AtomicU32::new(0);

    let name = format!("deleted-{}-{}.tmp", std::process::id(), REMOVED.fetch_add(1, Relaxed));
    let aside = path.with_file_name(name);
    fs::rename(path, &aside)?;
    if fs::remove_file(&aside).is_err() {
        let _ = File::options().access_mode(DELETE).custom_flags(DELETE_ON_CLOSE).open(aside);
    }
    Ok(())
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
