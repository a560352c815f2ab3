//! A file whose descriptor the host may close, and a forked child must not keep.
//!
//! A daemon closes every descriptor, and the numbers then go to its own files. So each use checks
//! that the descriptor still refers to the same file, and otherwise leaves it alone.
#![allow(unsafe_code)]

use super::file_lock;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    /// Returns the identity of a file, or `None` after an error and on systems that report none.
    pub(crate) fn of(metadata: io::Result<std::fs::Metadata>) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        #[cfg(unix)]
        return metadata.ok().map(|it| Self { device: it.dev(), inode: it.ino() });
        #[cfg(not(unix))]
        metadata.ok().and(None)
    }
}

pub(crate) struct OwnFile {
    /// `None` once the host has closed it, if it could not be opened again.
    file: Option<File>,
    identity: Option<Identity>,
    /// `Some` for a regular file that the recorder has opened.
    path: Option<PathBuf>,
    is_locked: bool,
}

impl OwnFile {
    /// Wraps a file that the host has opened.
    pub(crate) fn given(file: File) -> Self {
        Self {
            identity: Identity::of(file.metadata()),
            file: Some(file),
            path: None,
            is_locked: false,
        }
    }

    /// Wraps a file that the recorder has opened at `path`.
    pub(crate) fn opened(file: File, path: &Path) -> Self {
        let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file());
        let mut own = Self::given(above_standard_streams(file));
        own.path = std::path::absolute(path).ok().filter(|_| is_regular);
        own
    }

    /// Holds the file's lock until the drop, in this process alone.
    pub(crate) fn locked(mut self) -> Self {
        self.is_locked = self.path.is_some();
        self.take_lock();
        self
    }

    fn take_lock(&self) {
        if let Some(file) = self.file.as_ref().filter(|_| self.is_locked) {
            file_lock::try_lock(file);
            close_in_children(file, self.identity);
        }
    }

    /// Returns the file, opened again at its end if the host has closed it.
    pub(crate) fn get(&mut self) -> io::Result<&mut File> {
        if self.forget_if_closed() {
            self.file = self.open_again().map(above_standard_streams);
            self.take_lock();
        }
        self.file.as_mut().ok_or_else(|| io::Error::other("the program has closed its descriptor"))
    }

    fn forget_if_closed(&mut self) -> bool {
        let is_closed = |file: &mut File| Identity::of(file.metadata()) != self.identity;
        let closed = self.file.take_if(is_closed);
        if let Some(file) = closed.as_ref().filter(|_| self.is_locked) {
            close_in_children(file, None);
        }
        closed.map(std::mem::forget).is_some()
    }

    fn open_again(&self) -> Option<File> {
        let mut file = File::options().read(true).write(true).open(self.path.as_ref()?).ok()?;
        file.seek(SeekFrom::End(0)).ok()?;
        (Identity::of(file.metadata()) == self.identity).then_some(file)
    }
}

impl Drop for OwnFile {
    fn drop(&mut self) {
        self.forget_if_closed();
        if let Some(file) = self.file.as_ref().filter(|_| self.is_locked) {
            close_in_children(file, None);
            file_lock::unlock(file);
        }
    }
}

/// Moves `file` to a descriptor above 2, so that what a daemon prints after closing its standard
/// streams cannot reach a profile.
fn above_standard_streams(file: File) -> File {
    #[cfg(unix)]
    if std::os::fd::AsRawFd::as_raw_fd(&file) <= 2 {
        return file.try_clone().unwrap_or(file);
    }
    file
}

#[cfg(unix)]
use inherited::close_in_children;
#[cfg(unix)]
pub(super) use inherited::close_inherited;

#[cfg(not(unix))]
fn close_in_children(_file: &File, _identity: Option<Identity>) {}

/// A child shares the locks of the descriptors that it inherits. Were it to outlive its parent, the
/// parent's profile would seem to be still in use.
#[cfg(unix)]
mod inherited {
    use super::{File, Identity};
    use std::mem::ManuallyDrop;
    use std::os::fd::{AsRawFd, FromRawFd};
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    /// By descriptor, the inode of the file to close, or 0. Higher descriptors stay open.
    static INODES: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];

    pub(super) fn close_in_children(file: &File, identity: Option<Identity>) {
        if let Some(inode) = INODES.get(file.as_raw_fd() as usize) {
            inode.store(identity.map_or(0, |identity| identity.inode), Relaxed);
        }
    }

    /// Closes the inherited locked files. This runs in a child between fork and exec, and so makes
    /// only system calls.
    pub(in crate::os) fn close_inherited() {
        for (descriptor, inode) in (0..).zip(&INODES).filter(|(_, inode)| inode.load(Relaxed) != 0)
        {
            // SAFETY: the descriptor is closed only if it still is the recorder's, and a child
            // never uses or drops its parent's recorder.
            let file = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
            let inode = inode.swap(0, Relaxed);
            if Identity::of(file.metadata()).is_some_and(|identity| identity.inode == inode) {
                drop(ManuallyDrop::into_inner(file));
            }
        }
    }
}
