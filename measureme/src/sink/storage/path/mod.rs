//! Claims a path for a new profile, without taking it from a profiler that is still writing there.
//!
//! A profiler holds a [lock](file_lock) on its file, and only the holder of that lock empties the
//! file or changes what its name refers to. So whoever has the lock, and then finds that the name
//! still refers to the locked file, owns the name. Process ids play no part, since containers on
//! one volume repeat them.

#[cfg_attr(windows, path = "windows.rs")]
mod platform;
#[cfg(unix)]
mod unix;

pub(crate) use platform::remove;

use crate::format::ring;
use crate::format::side_file::HEADER_SIZE;
use crate::os::own_file::{Identity, OwnFile};
use crate::os::{file_lock, permissions};
use platform::{is_in_use, replace, writable};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

/// What becomes of a finished profile at the path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OldProfile {
    Replace,
    Keep,
}

/// A path that no other profiler is writing. An old profile there is still untouched.
pub(crate) struct Claim {
    path: PathBuf,
    file: File,
    is_new: bool,
}

impl Claim {
    /// Claims `path`, or else the first free one of `STEM_2.EXTENSION`, `STEM_3.EXTENSION` and so
    /// on. It creates the parent directories.
    pub(crate) fn take(path: &Path, old_profile: OldProfile) -> io::Result<Self> {
        if let Some(directory) = path.parent() {
            fs::create_dir_all(directory)?;
        }
        let is_kept = old_profile == OldProfile::Keep;
        if let Some(claim) = Self::try_exactly(path, writable().create(true).create_new(is_kept))? {
            return Ok(claim);
        }
        // No file can be created beside a name such as `/dev/stdout`.
        let taken = if names_a_descriptor(path) { path.canonicalize()? } else { path.into() };
        // A substitute holds what the user meant to put in the other file, so it is as private.
        let is_substitute = !is_kept;
        let mut options = writable();
        options.create_new(true);
        if is_substitute {
            permissions::make_private(&mut options);
        }
        let mut number = 2;
        loop {
            if let Some(claim) = Self::try_exactly(&numbered(&taken, number), &options)? {
                if is_substitute && let Ok(other) = File::open(path) {
                    let _ = permissions::copy(&other, &claim.file);
                }
                return Ok(claim);
            }
            number += 1;
        }
    }

    fn try_exactly(path: &Path, options: &fs::OpenOptions) -> io::Result<Option<Self>> {
        let is_new = !path.exists();
        let file = match options.open(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists || is_in_use(&error) => {
                return Ok(None);
            }
            file => file?,
        };
        let is_shareable = !file.metadata().is_ok_and(|metadata| metadata.is_file());
        let is_ours = is_shareable
            || (file_lock::try_lock(&file) && refers_to(path, &file) && !is_ring(path));
        Ok(is_ours.then(|| Self { path: path.to_owned(), file, is_new }))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    /// Gives the path up, and leaves it as it was found.
    pub(crate) fn abandon(self) {
        if self.is_new {
            let _ = self.path.canonicalize().and_then(fs::remove_file);
        }
        file_lock::unlock(&self.file);
    }

    /// Discards an old profile. It gets a new file where possible, because truncating it would
    /// crash a reader that has it mapped.
    pub(crate) fn into_empty_file(mut self) -> io::Result<OwnFile> {
        if self.file.metadata().is_ok_and(|old| old.is_file() && old.len() > 0) {
            match replace(&self.path, &self.file) {
                Some(file) => self.file = file,
                None => self.file.set_len(0)?,
            }
        }
        Ok(OwnFile::opened(self.file, &self.path).locked())
    }
}

fn starts_as(path: &Path, test: impl FnOnce(&[u8]) -> bool) -> bool {
    let mut start = Vec::new();
    let read = |file: File| file.take(HEADER_SIZE as u64).read_to_end(&mut start);
    path.is_file() && File::open(path).and_then(read).is_ok() && test(&start)
}

/// Returns true if `path` is a ring. No sink replaces one: if nobody is writing it, it is the only
/// record of a process that died.
fn is_ring(path: &Path) -> bool {
    starts_as(path, |start| start.starts_with(ring::layout::MAGIC))
}

/// Removes the regular file at `path` if `is_ours` accepts its first bytes.
pub(crate) fn remove_if(path: &Path, is_ours: impl FnOnce(&[u8]) -> bool) {
    if starts_as(path, is_ours) {
        let _ = remove(path);
    }
}

fn names_a_descriptor(_path: &Path) -> bool {
    #[cfg(unix)]
    return unix::follow_links(_path).is_none();
    #[cfg(not(unix))]
    false
}

fn refers_to(path: &Path, file: &File) -> bool {
    Identity::of(path.metadata()) == Identity::of(file.metadata())
}

fn numbered(path: &Path, number: u64) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("_{number}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}
