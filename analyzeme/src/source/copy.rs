//! A copy of a stream, which can be read any number of times.

use super::map::Bytes;
use crate::error::{Origin, ReadError};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::Arc;
use tempfile::SpooledTempFile;

/// Kept low, because a build may have hundreds of copies at once.
const MEMORY_LIMIT: usize = 1 << 20;

#[derive(Clone)]
#[doc(hidden)]
pub struct StreamCopy(pub(crate) Arc<Bytes>);

impl StreamCopy {
    /// Reads `reader` to its end, into a temporary file if it exceeds 1 MiB. `name` appears in
    /// errors.
    pub fn read(reader: impl Read, name: &Path) -> Result<Self, ReadError> {
        let temporary_file_error =
            |cause| ReadError::temporary_file(Origin::new(Some(name)), cause);
        let mut reader = BufReader::with_capacity(256 * 1024, reader);
        let mut spool = SpooledTempFile::new(MEMORY_LIMIT);
        loop {
            let chunk = match reader.fill_buf() {
                Ok([]) => break,
                Ok(chunk) => chunk,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) => return Err(ReadError::io(name, cause)),
            };
            let len = chunk.len();
            spool.write_all(chunk).map_err(temporary_file_error)?;
            reader.consume(len);
        }
        Ok(Self(Arc::new(Bytes::from_spool(spool).map_err(temporary_file_error)?)))
    }

    /// Returns the bytes as they were read.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}
