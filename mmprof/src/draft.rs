//! A file that gets its name only when it is whole, and is otherwise removed, also on Ctrl-C.

use crate::access;
use crate::interrupt::unfinished_files;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempPath};

/// The fields drop in this order, so the file is listed for as long as it exists.
pub struct Draft {
    file: NamedTempFile,
    _listing: Listing,
}

/// A whole draft that waits for others, and so holds no descriptor.
pub struct ClosedDraft {
    file: TempPath,
    _listing: Listing,
}

impl ClosedDraft {
    pub fn replace(self, target: &Path) -> io::Result<()> {
        Ok(self.file.persist(target)?)
    }
}

struct Listing(PathBuf);

impl Drop for Listing {
    fn drop(&mut self) {
        unfinished_files().remove(&self.0);
    }
}

impl Draft {
    /// It is no more readable than the [inputs](crate::access).
    pub fn beside(target: &Path) -> io::Result<Self> {
        #[cfg_attr(not(unix), allow(unused_mut))]
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(access::mode());
        let draft = Self::build(target, &builder)?;
        access::restrict(draft.file(), &draft.file().metadata()?.permissions())?;
        Ok(draft)
    }

    /// For a file that holds no data from the inputs. Its own name starts with `prefix`.
    pub fn unrestricted(target: &Path, prefix: &str) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(prefix);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        Self::build(target, &builder)
    }

    fn build(target: &Path, builder: &tempfile::Builder<'_, '_>) -> io::Result<Self> {
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty());

        let mut unfinished = unfinished_files();
        let file = builder.tempfile_in(folder.unwrap_or(Path::new(".")))?;
        unfinished.insert(file.path().to_owned());
        Ok(Self { _listing: Listing(file.path().to_owned()), file })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    pub fn replace(self, target: &Path) -> io::Result<()> {
        self.file.persist(target)?;
        Ok(())
    }

    pub fn close(self) -> ClosedDraft {
        ClosedDraft { file: self.file.into_temp_path(), _listing: self._listing }
    }

    /// Fails with `AlreadyExists` if `target` does.
    pub fn create(self, target: &Path) -> io::Result<()> {
        self.file.persist_noclobber(target)?;
        Ok(())
    }
}
