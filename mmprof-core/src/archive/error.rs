//! Why an archive cannot be used.

use crate::error::{BoxError, BuildError};
use crate::os::{Action, FileError};
use crate::record::RecordError;
use crate::summary::Incomplete;
use analyzeme::{PackError, ReadError};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

pub(super) type Result<T, E = ArchiveError> = std::result::Result<T, E>;

/// An archive error. Each `address` names a store, key or object as the user would type it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ArchiveError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Pack(#[from] PackError),
    #[error(transparent)]
    Build(#[from] BuildError),

    #[error("cannot use `{address}`: a store is a directory or s3://BUCKET/PREFIX")]
    UnknownScheme { address: String },
    #[error("there is no home directory; give `--store`")]
    NoHome,
    #[error("there is no store at `{address}`; `mmprof archive put` makes one")]
    NoStore { address: String },
    #[error(
        "cannot use `{address}`: this mmprof was built without S3; install it with `--features s3`"
    )]
    S3Disabled { address: String },
    #[error(
        "there are no credentials for `{address}`; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give `--instance-credentials`"
    )]
    NoCredentials { address: String },
    /// The store as a whole has failed, so every job that uses it gets this error.
    #[error("cannot use the store `{address}`: {cause}")]
    Unavailable { address: String, cause: Arc<BoxError> },
    #[error("cannot {action} `{name}` in the store `{address}`")]
    Object {
        action: Action,
        name: String,
        address: String,
        #[source]
        cause: BoxError,
    },

    #[error("it would leave the store; a key is a relative path such as COMMIT/BENCHMARK/check")]
    KeyLeavesStore,
    #[error("that name is the archive's own")]
    ReservedKey,
    #[error(
        "`{name}` cannot be a name in a store; it must be relative, without control characters"
    )]
    InvalidName { name: String },
    #[error(
        "expected a date such as 2026-03-14T09:30:00+01:00, which `git log --format=%cI` gives"
    )]
    NotADate(#[source] BoxError),
    #[error("a date must be from 1970 to 9999")]
    DateOutOfRange,

    #[error("there is no key `{key}` in `{address}`; `mmprof archive list` shows the keys")]
    NoKey { key: String, address: String },
    #[error(
        "`{prefix}` is no file, and no key with profiles in `{address}`; `mmprof archive list` shows the keys"
    )]
    NoProfiles { prefix: String, address: String },
    #[error("cannot read the manifest of `{address}`")]
    Manifest {
        address: String,
        #[source]
        cause: BoxError,
    },
    #[error("it has version {0}; update mmprof")]
    ManifestVersion(u32),
    #[error("it names a file outside its key")]
    ManifestLeavesKey,
    #[error("`{address}` is gone; it may have expired")]
    Gone { address: String },
    #[error("`{address}` is replaced faster than it can be read; try again")]
    ReplacedTooOften { address: String },
    #[error("the store keeps refusing `{address}` as in conflict; try again")]
    Conflict { address: String },

    #[error("`{address}` exists; `--force` replaces it")]
    KeyExists { address: String },
    #[error(
        "`{address}` holds a complete build, which an incomplete one may not replace; use another key"
    )]
    WorseBuild { address: String },
    #[error("`{}` {}", .directory.display(), Incomplete::Outdated)]
    Outdated { directory: PathBuf },
    #[error(transparent)]
    Record(#[from] RecordError),
    #[error("`{}` holds no profile or recording to store", .directory.display())]
    NoFiles { directory: PathBuf },
    #[error("cannot store `{}` under that name; rename it", .path.display())]
    UnstorableName { path: PathBuf },
    #[error(
        "files of `{address}` were removed while others were stored; give `prune` a longer `--keep`"
    )]
    PrunedMeanwhile { address: String },
    #[error("`{}` exists; choose a directory with `-o`, or replace it with `--force`", .path.display())]
    FileExists { path: PathBuf },
    #[error("cannot restore `{address}` as `{}`", .path.display())]
    Restore {
        address: String,
        path: PathBuf,
        #[source]
        cause: BoxError,
    },

    #[error("there are no such keys; `mmprof archive put` stores one")]
    NoKeys,
    #[error("no key can be used, such as `{key}`")]
    NoUsableKey {
        key: String,
        #[source]
        cause: BoxError,
    },
    #[error("it holds no profile")]
    EmptyKey,
    #[error("it {0}")]
    Incomplete(Incomplete),
    #[error("it counts `{own}`, and the latest `{latest}`")]
    OtherCounter { own: String, latest: String },
}
