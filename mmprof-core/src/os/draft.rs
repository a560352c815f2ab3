//! Writes files atomically. An unfinished file is removed, even on Ctrl-C.

use super::access;
use super::file_error::{Action, FileError, OnFile};
use super::interrupt::unfinished_files;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempDir, TempPath};

/// A temporary file that is renamed once complete. The fields drop in this order, so the file stays
/// registered for cleanup for as long as it exists.
pub struct Draft {
    file: NamedTempFile,
    _registration: Registration,
}

/// A complete draft that waits to be renamed and holds no file descriptor.
pub struct ClosedDraft {
    file: TempPath,
    _registration: Registration,
}

impl ClosedDraft {
    pub fn replace(self, target: &Path) -> io::Result<()> {
        Ok(self.file.persist(target)?)
    }
}

struct Registration(PathBuf);

impl Drop for Registration {
    fn drop(&mut self) {
        unfinished_files().remove(&self.0);
    }
}

/// A temporary directory that is removed on drop, and on Ctrl-C.
pub(crate) struct Scratch {
    directory: TempDir,
    _registration: Registration,
}

impl Scratch {
    pub(crate) fn new_in(parent: &Path, prefix: &str) -> io::Result<Self> {
        let mut unfinished = unfinished_files();
        let directory = tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?;
        unfinished.insert(directory.path().to_owned());
        Ok(Self { _registration: Registration(directory.path().to_owned()), directory })
    }

    pub(crate) fn path(&self) -> &Path {
        self.directory.path()
    }
}

/// Writes the file at `path` atomically.
pub(crate) fn write_file<E: From<FileError>>(
    path: &Path,
    produce: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<(), E> {
    let draft = Draft::beside(path).on(Action::Write, path)?;
    draft.fill(produce).on(Action::Write, path)??;
    Ok(draft.replace(path).on(Action::Write, path)?)
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), FileError> {
    write_file(path, |out| serde_json::to_writer_pretty(out, value).on(Action::Write, path))
}

/// Returns when the file at `path` was last written, if it exists.
pub(crate) fn modified(path: &Path) -> Option<std::time::SystemTime> {
    path.metadata().ok()?.modified().ok()
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, FileError> {
    serde_json::from_slice(&std::fs::read(path).on(Action::Read, path)?).on(Action::Read, path)
}

impl Draft {
    /// Calls `produce` with a buffered writer. Fails only if flushing fails.
    pub(crate) fn fill<T>(&self, produce: impl FnOnce(&mut dyn Write) -> T) -> io::Result<T> {
        let mut out = BufWriter::with_capacity(128 * 1024, self.file());
        let produced = produce(&mut out);
        out.flush().map(|()| produced)
    }

    /// Creates a draft next to `target` that is no more readable than the [inputs](super::access).
    pub fn beside(target: &Path) -> io::Result<Self> {
        #[cfg_attr(not(unix), allow(unused_mut))]
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(access::mode());
        let draft = Self::build(target, &builder)?;
        access::restrict(draft.file(), &draft.file().metadata()?.permissions())?;
        Ok(draft)
    }

    /// Creates a draft for data that does not come from the inputs. Its name starts with `prefix`.
    pub fn unrestricted(target: &Path, prefix: &str) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(prefix);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        Self::build(target, &builder)
    }

    fn build(target: &Path, builder: &tempfile::Builder<'_, '_>) -> io::Result<Self> {
        let directory = target.parent().filter(|directory| !directory.as_os_str().is_empty());

        let mut unfinished = unfinished_files();
        let file = builder.tempfile_in(directory.unwrap_or(Path::new(".")))?;
        unfinished.insert(file.path().to_owned());
        Ok(Self { _registration: Registration(file.path().to_owned()), file })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    pub fn replace(self, target: &Path) -> io::Result<()> {
        self.file.persist(target)?;
        Ok(())
    }

    pub fn close(self) -> ClosedDraft {
        ClosedDraft { file: self.file.into_temp_path(), _registration: self._registration }
    }

    /// Renames the draft to `target`. Fails with `AlreadyExists` if `target` exists.
    pub fn create(self, target: &Path) -> io::Result<()> {
        self.file.persist_noclobber(target)?;
        Ok(())
    }
}
