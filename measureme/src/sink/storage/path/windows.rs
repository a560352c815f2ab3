//! Opening and replacing a profile on Windows, where a sharing mode takes the place of the lock.

use std::fs::{self, File};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Returns options that keep any second writer from opening the file.
pub(super) fn writable() -> fs::OpenOptions {
    const SHARE_READ_AND_DELETE: u32 = 0b101;
    let mut options = File::options();
    options.write(true).share_mode(SHARE_READ_AND_DELETE);
    options
}

pub(super) fn is_in_use(error: &io::Error) -> bool {
    const SHARING_VIOLATION: i32 = 32;
    error.raw_os_error() == Some(SHARING_VIOLATION)
}

/// Replaces `old` with a new file, but only if a reader has it open or mapped. Windows does not
/// report how many names a file has, and only truncating keeps its ACL.
pub(super) fn replace(path: &Path, old: &File) -> Option<File> {
    const SHARE_WRITE_AND_DELETE: u32 = 0b110;
    let only_reader = File::options().read(true).share_mode(SHARE_WRITE_AND_DELETE).open(path);
    let has_reader = only_reader.is_err_and(|error| is_in_use(&error));
    let name = path.canonicalize().ok().filter(|_| has_reader || old.set_len(0).is_err())?;
    remove(&name).ok()?;
    writable().create_new(true).open(name).ok()
}

/// Frees the name `path`, also while the file is open or mapped.
///
/// Older Windows, and most file systems but NTFS, keep a deleted file's name taken until its
/// last user is gone, and refuse to delete a mapped one outright. Renaming always works.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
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
