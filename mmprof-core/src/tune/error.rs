//! Why a build cannot be tuned, or a patch cannot be applied.

use crate::error::BuildError;
use crate::os::FileError;
use crate::record::RecordError;
use std::io;
use std::path::PathBuf;

pub(super) type Result<T, E = TuneError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TuneError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Record(#[from] RecordError),
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error("the workspace does not build as it is, so there is nothing to tune:\n{output}")]
    StartFails { output: String },
    #[error("a build that passed before has failed:\n{output}")]
    UnsteadyBuild { output: String },
    #[error("a copy of the workspace would still use `{}`; make the path to it relative", .path.display())]
    OutsideCopy { path: PathBuf },
    #[error("`{name}` names no edit that needs `--include`; this build has {known}")]
    UnknownEdit { name: String, known: String },
    #[error("`{}` is not TOML that can be edited", .file.display())]
    NotToml {
        file: PathBuf,
        #[source]
        cause: toml_edit::TomlError,
    },
    #[error("`{}` has changed since the tuning began, so nothing was applied", .path.display())]
    ChangedMeanwhile { path: PathBuf },
    #[error(
        "the build compiles none of the workspace's own sources, so there is no edit to rebuild after"
    )]
    NothingToEdit,
    /// Ctrl-C, or the end of the budget. The tuner turns this into its results so far.
    #[error("stopped")]
    Stopped,
}
