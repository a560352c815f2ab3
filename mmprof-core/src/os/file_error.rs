//! An I/O error with the path that it is about.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} `{}`: {cause}", .path.display())]
pub struct FileError {
    pub action: Action,
    pub path: PathBuf,
    #[source]
    pub cause: io::Error,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Action {
    #[error("read")]
    Read,
    #[error("write")]
    Write,
    #[error("write in the directory")]
    WriteIn,
    #[error("make the directory")]
    CreateDirectory,
    #[error("remove")]
    Remove,
    #[error("run")]
    Run,
}

pub(crate) trait OnFile<T> {
    /// Adds to an error what was being done, and to which file.
    fn on(self, action: Action, path: impl AsRef<Path>) -> Result<T, FileError>;
}

impl<T, E: Into<io::Error>> OnFile<T> for Result<T, E> {
    fn on(self, action: Action, path: impl AsRef<Path>) -> Result<T, FileError> {
        self.map_err(|cause| FileError { action, path: path.as_ref().into(), cause: cause.into() })
    }
}
