//! Gets the uncompressed bytes of a profile.

mod compression;
mod locate;
mod map;
mod spool;

pub use compression::Compression;
#[cfg(feature = "zstd")]
pub(crate) use compression::PACKED_MAGIC;
pub use locate::find_profile;
pub(crate) use map::{Bytes, Trail};
pub(crate) use spool::Spool;

use crate::container::Version;
use crate::{Origin, ReadError};
use measureme::file_header::FILE_HEADER_SIZE;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Enough to tell every format apart.
const SNIFF_LEN: usize = FILE_HEADER_SIZE;
const CHUNK_LEN: usize = 256 * 1024;

pub(crate) struct Source {
    pub(crate) bytes: Bytes,
    pub(crate) compression: Option<Compression>,
    /// The decoder failed after giving `bytes`.
    pub(crate) is_partial: bool,
}

impl Source {
    pub(crate) fn plain(bytes: Bytes) -> Self {
        Self { bytes, compression: None, is_partial: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) size: u64,
    checks_ratio: bool,
}

impl Limits {
    pub(crate) fn exactly(size: u64) -> Self {
        Self { size, checks_ratio: false }
    }

    fn after_reading(self, input_len: u64) -> u64 {
        let by_ratio = input_len.saturating_mul(250).saturating_add(256 << 20);
        if self.checks_ratio { self.size.min(by_ratio) } else { self.size }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { size: 64 << 30, checks_ratio: true }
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

pub(crate) fn from_buffer(
    bytes: Vec<u8>,
    origin: &Origin,
    limits: Limits,
) -> Result<Source, ReadError> {
    match Compression::detect(&bytes) {
        Some(_) => from_reader(bytes.as_slice(), origin, limits),
        None => Ok(Source::plain(Bytes::Owned(bytes))),
    }
}

pub(crate) fn from_reader(
    mut reader: impl Read,
    origin: &Origin,
    limits: Limits,
) -> Result<Source, ReadError> {
    let io_error = |cause| ReadError::Io { origin: origin.clone(), cause };
    let spool_error = |cause| ReadError::TemporaryFile { origin: origin.clone(), cause };
    let mut start = Vec::new();
    reader.by_ref().take(SNIFF_LEN as u64).read_to_end(&mut start).map_err(io_error)?;
    let compression = Compression::detect(&start);

    let progress = Progress::default();
    let input = Watched { reader: start.as_slice().chain(reader), progress: &progress };
    let mut decoded: Box<dyn Read> = match compression {
        None => Box::new(input),
        Some(compression) => input_decoder(compression, input, origin)?,
    };

    let mut spool = Spool::default();
    let mut chunk = Vec::with_capacity(CHUNK_LEN);
    let failure = loop {
        // The header comes alone, so that anything but a profile is refused at once.
        let wanted = if spool.len() == 0 { FILE_HEADER_SIZE } else { CHUNK_LEN };
        chunk.clear();
        let result = decoded.by_ref().take(wanted as u64).read_to_end(&mut chunk);
        if spool.len() == 0 && result.is_ok() {
            Version::of_file(&chunk, origin)?;
        }
        let limit = limits.after_reading(progress.bytes_read.get());
        if spool.len() + chunk.len() as u64 > limit {
            return Err(ReadError::TooLarge { origin: origin.clone(), limit });
        }
        spool.push(&chunk).map_err(spool_error)?;
        match result {
            Ok(len) if len == wanted => {}
            ended => break ended.err(),
        }
    };

    let is_partial = match (failure, compression) {
        (None, _) => false,
        (Some(cause), Some(compression)) if !progress.has_failed.get() => {
            if spool.len() <= FILE_HEADER_SIZE as u64 {
                return Err(ReadError::Decompression {
                    origin: origin.clone(),
                    compression,
                    cause,
                });
            }
            true
        }
        (Some(cause), _) => return Err(io_error(cause)),
    };
    Ok(Source { bytes: spool.finish().map_err(spool_error)?, compression, is_partial })
}

fn input_decoder<'a>(
    compression: Compression,
    input: impl Read + 'a,
    origin: &Origin,
) -> Result<Box<dyn Read + 'a>, ReadError> {
    let origin = origin.clone();
    match compression.decoder(input) {
        Some(decoder) => {
            decoder.map_err(|cause| ReadError::Decompression { origin, compression, cause })
        }
        None => Err(ReadError::CompressionDisabled { origin, compression }),
    }
}

#[derive(Default)]
struct Progress {
    bytes_read: Cell<u64>,
    has_failed: Cell<bool>,
}

/// Sits under a decoder, to tell a failing input from damaged data and to measure the inflation.
struct Watched<'a, R> {
    reader: R,
    progress: &'a Progress,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let result = self.reader.read(buffer);
        self.progress.has_failed.set(result.is_err());
        self.progress.bytes_read.update(|total| total + *result.as_ref().unwrap_or(&0) as u64);
        result
    }
}
