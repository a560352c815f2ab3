//! Where a recording goes, and the steps of opening it that all sinks share.

use super::create_error::CreateError;
use super::queue::{PageQueue, Sink};
use super::storage::{Claim, OldProfile, Storage, remove_if};
use crate::format::side_file::{MAGIC, RunId, path_beside};
use std::fs::File;
use std::io::Write;
use std::path::Path;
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
        let storage = match self {
            Self::Path { path, old_profile, .. } => {
                return open_claimed(claim(path, old_profile)?, sink, page_size);
            }
            Self::File(file) => Storage::file(file),
            Self::Writer(writer) => Storage::writer(writer),
        };
        Ok(PageQueue::new(sink, storage, None, page_size))
    }
}

/// Claims `path`, or a numbered name beside it, without touching an old profile there.
///
/// A side file that an earlier run left is removed under every sink, since it would not match the
/// new profile. Any other file of that name stays.
pub(super) fn claim(path: &Path, old_profile: OldProfile) -> Result<Claim, CreateError> {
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
    match Storage::claimed(claim) {
        Ok(storage) => Ok(PageQueue::new(sink, storage, Some(path), page_size)),
        Err(cause) => {
            sink.close();
            Err(CreateError::File { path, cause })
        }
    }
}
