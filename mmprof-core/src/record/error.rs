//! Why a build cannot be recorded.

use crate::error::{BoxError, BuildError};
use crate::os::FileError;
use crate::profilers::ProfilerError;
use std::io;
use std::path::PathBuf;

pub(super) type Result<T, E = RecordError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecordError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error(transparent)]
    Profiler(#[from] ProfilerError),
    #[error("cannot run cargo; is it on the PATH?")]
    NoCargo(#[source] io::Error),
    #[error(
        "cargo cannot read a workspace here; run this in a cargo project, or add `-- --manifest-path PATH`"
    )]
    NoWorkspace,
    #[error("cannot understand `cargo metadata`")]
    Metadata(#[source] BoxError),
    #[error("cannot read cargo's configuration")]
    Configuration(#[source] BoxError),
    #[error(
        "`+{toolchain}` needs rustup, which is not on the PATH; install it, or give the path of a rustc"
    )]
    NoRustup { toolchain: String },
    #[error(
        "the toolchain `{toolchain}` is not installed; run `rustup toolchain install {toolchain}`"
    )]
    NoToolchain { toolchain: String },
    #[error(
        "`{name}` is not a rustc that runs; give its path, or `+NAME` after `rustup toolchain install NAME`"
    )]
    NotRustc { name: String },
    #[error("`{}` would be mixed in with the new profiles; choose another directory with `-o`", .path.display())]
    ForeignProfile { path: PathBuf },
    #[error("cannot create a copy of the sources in `{}`, the only place where cargo's configuration is the same; allow writing there", .directory.display())]
    NoRoomForCopy {
        directory: PathBuf,
        #[source]
        cause: io::Error,
    },
    #[error("interrupted before the build started")]
    Interrupted,
    #[error("this program is only for `mmprof record` to run")]
    NotRecording,
    #[error("the recording that started this build has ended")]
    RecordingEnded(#[source] FileError),
    #[error("the runners for `{}` and `{}` both apply; remove one from cargo's configuration", .keys[0], .keys[1])]
    SeveralRunners { keys: [String; 2] },
    #[error("no program was given")]
    NoProgram,
}
