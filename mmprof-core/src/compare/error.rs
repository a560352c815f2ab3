//! Why two toolchains or revisions cannot be built and compared.

use crate::error::BoxError;
use crate::record::RecordError;
use crate::recording::Unit;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

pub(super) type Result<T, E = CompareError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CompareError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Record(#[from] RecordError),
    #[error("cannot run git; is it on the PATH?")]
    NoGit(#[source] io::Error),
    #[error("{stderr}")]
    Git { stderr: String },
    #[error("revisions need a git repository here")]
    NoRepository(#[source] BoxError),
    #[error("`{}` is outside this git repository", .path.display())]
    OutsideRepository { path: PathBuf },
    #[error("`{name}` is no commit here; a shallow clone may need `git fetch`")]
    NoCommit {
        name: String,
        #[source]
        cause: BoxError,
    },
    #[error("the submodule `{path}` lacks its commit; fetch it")]
    Submodule {
        path: String,
        #[source]
        cause: BoxError,
    },
    #[error("cannot copy the files of {revision}")]
    Copy {
        revision: String,
        #[source]
        cause: BoxError,
    },
    #[error("cannot build {revision}")]
    Workspace {
        revision: String,
        #[source]
        cause: RecordError,
    },
    #[error("cargo would build `{}`, not the revision; give `--manifest-path` as a relative path", .root.display())]
    OutsideCopy { root: PathBuf },
    #[error("the build failed or was interrupted, with {description} ({exit})")]
    BuildFailed { description: String, exit: ExitStatus, units: Vec<Unit> },
    #[error("cargo compiled none of the workspace's crates; check its arguments")]
    NothingCompiled,
}
