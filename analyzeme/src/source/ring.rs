//! Turns the file of the ring sink into a profile.

use super::{Bytes, Source, new_spool};
use crate::compression::magic_of;
use crate::error::{Origin, ReadError};
use measureme::format::Uptime;
use measureme::format::ring::layout::MAGIC;
use measureme::format::ring::{Memory, Snapshot};
use measureme::format::side_file::time_since_origin;
use std::path::Path;

/// Returns true if `bytes` are the start of a ring.
pub fn starts_as_ring(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// Returns true if `path` is an uncompressed ring. Its contents may change at any time.
pub fn is_ring(path: &Path) -> bool {
    path.is_file() && starts_as_ring(&magic_of(path))
}

/// Takes a snapshot of a ring of `len` bytes.
pub(super) fn read(
    memory: &dyn Memory,
    len: u64,
    is_running: bool,
    origin: &Origin,
) -> Result<Source, ReadError> {
    let now = |words| time_since_origin(words, Uptime::now()?).filter(|_| is_running);
    let snapshot = Snapshot::take(memory, len, &now)
        .map_err(|cause| ReadError::Io { origin: origin.clone(), cause })?;
    let mut spool = new_spool();
    let bytes = (snapshot.write_profile(&mut spool).and_then(|_| Bytes::from_spool(spool)))
        .map_err(|cause| ReadError::temporary_file(origin.clone(), cause))?;
    Ok(Source { ring_bytes: Some(len), is_running, ..Source::plain(bytes) })
}
