//! A file lock, so that one recording runs at a time.

use super::error::Result;
use crate::notice::{Notice, Notify};
use crate::os::{Action, OnFile};
use fs4::{FileExt, TryLockError};
use same_file::Handle;
use std::fs::{self, File};
use std::io;
use std::path::Path;

/// An exclusive lock. The system releases it when the process exits for any reason.
pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    /// Blocks until it holds the lock at `path`. The previous holder may remove the file just
    /// before releasing it, and then its directory. `guarded` is the directory named in messages.
    pub(crate) fn wait(path: &Path, guarded: &Path, notify: Notify<'_>) -> Result<Self> {
        let lock = || -> io::Result<Option<File>> {
            let directory = path.parent().unwrap_or(guarded);
            fs::create_dir_all(directory)?;
            let file = match File::options().create(true).truncate(false).write(true).open(path) {
                Err(_) if !directory.exists() => return Ok(None),
                opened => opened?,
            };
            // Some network file systems have no locks, and cargo also continues without one.
            if let Err(TryLockError::WouldBlock) = FileExt::try_lock(&file) {
                notify(Notice::WaitingForLock { directory: guarded.to_owned() });
                FileExt::lock(&file)?;
            }
            let held = Handle::from_file(file.try_clone()?)?;
            Ok(Handle::from_path(path).is_ok_and(|named| named == held).then_some(file))
        };
        loop {
            if let Some(file) = lock().on(Action::WriteIn, guarded)? {
                return Ok(Self { _file: file });
            }
        }
    }
}
