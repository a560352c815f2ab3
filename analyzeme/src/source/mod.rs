//! Gets the uncompressed bytes of a profile.

mod copy;
mod locate;
mod map;
mod stream;

pub use copy::StreamCopy;
pub use locate::{complete_stem, find_profile, without_compressor};
pub(crate) use map::{Bytes, Releaser, new_spool};
pub use stream::first_bytes;
pub(crate) use stream::{Limits, Source, from_reader};

use crate::error::{Origin, ReadError};
use crate::format::{Compression, Version, read_magic};
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::sync::Arc;

pub(crate) fn from_path(path: &Path, map: bool, limits: Limits) -> Result<Source, ReadError> {
    let origin = Origin::new(Some(path));
    let io_error = |cause| ReadError::Io { origin: origin.clone(), cause };
    let mut file = File::open(path).map_err(io_error)?;
    let metadata = file.metadata().map_err(io_error)?;
    if metadata.is_file() && is_uncompressed_profile(&mut file).map_err(io_error)? {
        if !map {
            return Ok(Source::plain(Bytes::read(&file, metadata.len()).map_err(io_error)?));
        }
        // Some file systems cannot map a file.
        if let Ok(bytes) = Bytes::map(&file) {
            return Ok(Source::plain(bytes));
        }
    }
    from_reader(file, &origin, limits)
}

fn is_uncompressed_profile(file: &mut File) -> io::Result<bool> {
    let start = read_magic(&mut *file)?;
    file.rewind()?;
    Ok(Version::of_file(&start).is_ok())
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
