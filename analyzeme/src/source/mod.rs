//! Gets the uncompressed bytes of a profile.

mod locate;
mod map;
mod spool;
mod stream;

pub use locate::find_profile;
pub(crate) use locate::without_compressor;
pub(crate) use map::{Bytes, Trail};
pub(crate) use spool::Spool;
pub(crate) use stream::{Limits, from_reader};

use crate::error::{Origin, ReadError};
use crate::format::Compression;
use measureme::file_header::FILE_HEADER_SIZE;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

/// Enough to tell every format apart.
const SNIFF_LEN: usize = FILE_HEADER_SIZE;

pub(crate) struct Source {
    pub(crate) bytes: Arc<Bytes>,
    pub(crate) compression: Option<Compression>,
    /// The decoder failed after giving `bytes`.
    pub(crate) is_partial: bool,
}

impl Source {
    pub(crate) fn plain(bytes: impl Into<Arc<Bytes>>) -> Self {
        Self { bytes: bytes.into(), compression: None, is_partial: false }
    }
}

pub(crate) fn from_path(path: &Path, map: bool, limits: Limits) -> Result<Source, ReadError> {
    let origin = Origin::new(Some(path));
    let file = File::open(path).map_err(|cause| ReadError::Io { origin: origin.clone(), cause })?;
    // Pipes, and files on some file systems, cannot be mapped but can be read.
    match map.then(|| Bytes::map(&file)) {
        Some(Ok(bytes)) if !bytes.is_empty() && Compression::detect(&bytes).is_none() => {
            Ok(Source::plain(bytes))
        }
        _ => from_reader(file, &origin, limits),
    }
}

pub(crate) fn from_bytes(
    bytes: Arc<Bytes>,
    origin: &Origin,
    limits: Limits,
) -> Result<Source, ReadError> {
    match Compression::detect(&bytes) {
        Some(_) => from_reader(&bytes[..], origin, limits),
        None => Ok(Source::plain(bytes)),
    }
}
