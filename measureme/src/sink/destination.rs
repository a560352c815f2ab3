//! Where a recording goes, and the steps of opening it that all sinks share.

use super::create_error::CreateError;
use super::queue::{PageQueue, Sink};
use super::storage::{Claim, OldProfile, Target, remove_if};
use crate::format::side_file::{MAGIC, RunId, path_beside};
use crate::os::own_file::OwnFile;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) enum Destination<'a> {
    /// A profile that the sink creates.
    Path {
        path: &'a Path,
        old_profile: OldProfile,
        run: RunId,
    },
    /// A file that the caller has opened.
    File(File),
    Writer(Box<dyn Write + Send>),
}

impl Destination<'_> {
    /// Opens the storage, and returns the queue through which `sink` writes to it.
    pub(super) fn open(
        self,
        sink: Arc<dyn Sink>,
        page_size: usize,
    ) -> Result<PageQueue, CreateError> {
        let target = match self {
            Self::Path { path, old_profile, .. } => {
                return open_claimed(claim(path, old_profile)?, sink, page_size);
            }
            Self::File(file) => Target::file(OwnFile::given(file)),
            Self::Writer(writer) => Target::writer(writer),
        };
        Ok(PageQueue::new(sink, target, None, page_size))
    }

    /// Claims the path for a sink that maps a file, which `create` creates. If the destination is
    /// not the path of a regular file, or `create` fails, the cause is passed to `error`.
    pub(super) fn claim_and_create<T>(
        self,
        create: impl FnOnce(&Claim, RunId) -> io::Result<T>,
        error: fn(Option<PathBuf>, io::Error) -> CreateError,
    ) -> Result<(Claim, T), CreateError> {
        let unsupported = |reason| io::Error::new(io::ErrorKind::Unsupported, reason);
        let Self::Path { path, old_profile, run } = self else {
            return Err(error(None, unsupported("it needs a profiler with a path")));
        };
        if path.exists() && !path.is_file() {
            return Err(error(Some(path.into()), unsupported("the profile is not a regular file")));
        }
        let claim = claim(path, old_profile)?;
        match create(&claim, run) {
            Ok(created) => Ok((claim, created)),
            Err(cause) => {
                let path = claim.path().to_owned();
                claim.abandon();
                Err(error(Some(path), cause))
            }
        }
    }
}

/// Claims `path`, or a numbered name beside it, without touching an old profile there.
///
/// A side file that an earlier run left is removed under every sink, since it would not match the
/// new profile. Any other file of that name stays.
fn claim(path: &Path, old_profile: OldProfile) -> Result<Claim, CreateError> {
    let claim = Claim::take(path, old_profile)
        .map_err(|cause| CreateError::File { path: path.to_owned(), cause })?;
    if let Ok(side_file) = path_beside(claim.path()) {
        // A run that was killed while it created the file left it empty, or all zeros.
        remove_if(&side_file, |start| start.starts_with(MAGIC) || start.iter().all(|&it| it == 0));
    }
    Ok(claim)
}

/// Replaces any old profile at a claimed path, and returns the queue that writes the new one.
pub(super) fn open_claimed(
    claim: Claim,
    sink: Arc<dyn Sink>,
    page_size: usize,
) -> Result<PageQueue, CreateError> {
    let path = claim.path().to_owned();
    match claim.into_empty_file() {
        Ok(file) => Ok(PageQueue::new(sink, Target::file(file), Some(path), page_size)),
        Err(cause) => {
            sink.close();
            Err(CreateError::File { path, cause })
        }
    }
}
