//! Gets the uncompressed bytes of a profile.

mod copy;
mod in_use;
mod locate;
mod map;
mod ring;
mod stream;
mod uncompressed;

pub use copy::StreamCopy;
pub use in_use::is_in_use;
pub use locate::{complete_stem, find_profile, without_compressor};
pub(crate) use map::{Bytes, Releaser, new_spool};
pub use ring::{is_ring, starts_as_ring};
pub use stream::first_bytes;
pub(crate) use stream::{Limits, copy_all, from_reader};
pub(crate) use uncompressed::Source;

use crate::compression::{Compression, read_magic};
use crate::error::{Origin, ReadError};
use crate::format::Version;
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::sync::Arc;

pub(crate) fn from_path(path: &Path, map: bool, limits: Limits) -> Result<Source, ReadError> {
    let origin = Origin::new(Some(path));
    let io_error = |cause| ReadError::Io { origin: origin.clone(), cause };
    let mut file = File::open(path).map_err(io_error)?;
    let metadata = file.metadata().map_err(io_error)?;
    // Reading from a pipe would consume its first bytes.
    let start = metadata.is_file().then(|| peek(&mut file)).transpose().map_err(io_error)?;
    if start.as_deref().is_some_and(starts_as_ring) {
        return ring::read(&file, metadata.len(), is_in_use(&file, path), &origin);
    }
    if start.is_some_and(|start| Version::of_file(&start, &origin).is_ok()) {
        if !map {
            return Ok(Source::plain(Bytes::read(&file, metadata.len()).map_err(io_error)?));
        }
        // Some file systems cannot map a file.
        if let Ok(bytes) = Bytes::map(&file) {
            return Ok(Source::plain(bytes));
        }
    }
    from_reader(&mut file, &origin, limits)
}

fn peek(file: &mut File) -> io::Result<Vec<u8>> {
    let start = read_magic(file)?;
    file.rewind().map(|()| start)
}

pub(crate) fn from_bytes(
    bytes: Arc<Bytes>,
    origin: &Origin,
    limits: Limits,
) -> Result<Source, ReadError> {
    match Compression::detect(&bytes) {
        Some(_) => from_reader(&mut &bytes[..], origin, limits),
        None if starts_as_ring(&bytes) => {
            ring::read(&&bytes[..], bytes.len() as u64, false, origin)
        }
        None => Ok(Source::plain(bytes)),
    }
}
