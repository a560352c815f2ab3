//! Reads a profile that cannot be mapped, and decompresses it if necessary.

use super::{Bytes, Source, new_spool, ring};
use crate::compression::{Compression, read_magic};
use crate::error::{Origin, ReadError};
use crate::format::Version;
use measureme::file_header::FILE_HEADER_SIZE;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use tempfile::SpooledTempFile;

const CHUNK_LEN: usize = 256 * 1024;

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

pub(crate) fn from_reader(
    reader: &mut dyn Read,
    origin: &Origin,
    limits: Limits,
) -> Result<Source, ReadError> {
    let io_error = |cause| ReadError::Io { origin: origin.clone(), cause };
    let start = read_magic(reader).map_err(io_error)?;
    let compression = Compression::detect(&start);

    let progress = Progress::default();
    let input = TrackedReader { reader: start.as_slice().chain(reader), progress: &progress };
    let mut collector = Collector {
        spool: new_spool(),
        len: 0,
        header: Vec::new(),
        origin,
        limits,
        progress: &progress,
    };
    let decoded = match compression {
        None => copy_all(input, &mut collector),
        Some(compression) => decompress(compression, input, &mut collector).ok_or_else(|| {
            ReadError::CompressionDisabled { origin: origin.clone(), compression }
        })?,
    };
    let Collector { spool, len, .. } = collector;
    let is_partial = match (decoded.map_err(io::Error::downcast::<ReadError>), compression) {
        (Ok(()), _) => false,
        (Err(Ok(from_collector)), _) => return Err(from_collector),
        (Err(Err(cause)), Some(compression)) if !progress.has_failed.get() => {
            let origin = origin.clone();
            if cause.kind() != io::ErrorKind::UnexpectedEof || len <= FILE_HEADER_SIZE as u64 {
                return Err(ReadError::Decompression { origin, compression, cause });
            }
            if compression == Compression::Gzip && progress.ends_in_gzip_trailer(len) {
                let cause = io::Error::other("the data is corrupt and runs into its trailer");
                return Err(ReadError::Decompression { origin, compression, cause });
            }
            true
        }
        (Err(Err(cause)), _) => return Err(io_error(cause)),
    };
    let bytes = Bytes::from_spool(spool)
        .map_err(|cause| ReadError::TemporaryFile { origin: origin.clone(), cause })?;
    if ring::starts_as_ring(&bytes) {
        return Ok(Source { compression, ..ring::read(&&bytes[..], len, false, origin)? });
    }
    Ok(Source { compression, is_partial, ..Source::plain(bytes) })
}

/// Returns up to `len` uncompressed bytes from the start of a profile. After an error, returns what
/// was read.
pub fn first_bytes(path: &Path, len: usize) -> Vec<u8> {
    let mut start = vec![0; len];
    let mut unfilled = &mut start[..];
    if let Ok(mut file) = File::open(path) {
        let (magic, progress) = (read_magic(&mut file).unwrap_or_default(), Progress::default());
        let input =
            TrackedReader { reader: magic.as_slice().chain(&mut file), progress: &progress };
        match Compression::detect(&magic) {
            Some(compression) => drop(decompress(compression, input, &mut unfilled)),
            None => drop(copy_all(input, &mut unfilled)),
        }
    }
    let filled = len - unfilled.len();
    start.truncate(filled);
    start
}

/// Like `io::copy`, but in larger chunks and with far less generic code.
pub(crate) fn copy_all(mut input: impl Read, output: &mut dyn Write) -> io::Result<()> {
    let mut chunk = vec![0; CHUNK_LEN];
    loop {
        match input.read(&mut chunk) {
            Ok(0) => return Ok(()),
            Ok(len) => output.write_all(&chunk[..len])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// Decompresses `input`, or returns `None` if the format's feature is off. Truncated input fails
/// with `UnexpectedEof`.
#[allow(unreachable_patterns, unused_variables)]
fn decompress(
    compression: Compression,
    input: TrackedReader<'_>,
    output: &mut dyn Write,
) -> Option<io::Result<()>> {
    match compression {
        #[cfg(feature = "gzip")]
        Compression::Gzip => Some(copy_all(flate2::read::MultiGzDecoder::new(input), output)),
        #[cfg(feature = "zstd")]
        Compression::Zstd => {
            Some(zstd::Decoder::new(input).and_then(|input| copy_all(input, output)))
        }
        #[cfg(feature = "zstd")]
        Compression::Mmz => Some(match crate::packed::unpack(input, output) {
            Ok(_) => Ok(()),
            Err(crate::packed::PackError::Write(error)) => Err(error),
            Err(error @ crate::packed::PackError::Cut { .. }) => {
                Err(io::Error::new(io::ErrorKind::UnexpectedEof, error))
            }
            Err(error) => Err(io::Error::other(error)),
        }),
        #[cfg(feature = "snappy")]
        Compression::Snappy => Some(copy_all(snap::read::FrameDecoder::new(input), output)),
        _ => None,
    }
}

/// Collects the uncompressed bytes. Stops the decoder with a [`ReadError`] as soon as the header
/// is invalid or a size limit is exceeded.
struct Collector<'a> {
    spool: SpooledTempFile,
    len: u64,
    header: Vec<u8>,
    origin: &'a Origin,
    limits: Limits,
    progress: &'a Progress,
}

impl Collector<'_> {
    fn accept(&mut self, bytes: &[u8]) -> Result<(), ReadError> {
        if self.header.len() < FILE_HEADER_SIZE {
            self.header.extend(bytes.iter().take(FILE_HEADER_SIZE));
            if self.header.len() >= FILE_HEADER_SIZE && !ring::starts_as_ring(&self.header) {
                Version::of_file(&self.header, self.origin)?;
            }
        }
        let limit = self.limits.after_reading(self.progress.bytes_read.get());
        self.len += bytes.len() as u64;
        if self.len > limit {
            return Err(ReadError::TooLarge { origin: self.origin.clone(), limit });
        }
        self.spool
            .write_all(bytes)
            .map_err(|cause| ReadError::TemporaryFile { origin: self.origin.clone(), cause })
    }
}

impl Write for Collector<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.accept(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Default)]
struct Progress {
    bytes_read: Cell<u64>,
    has_failed: Cell<bool>,
    /// The last four bytes read, as a little-endian number.
    last_word: Cell<u32>,
}

impl Progress {
    /// Returns true if the input seems to end in a gzip trailer, which holds the uncompressed size.
    /// Corruption in the last block can make the decoder run past the end, as truncation does, but
    /// leaves the trailer in place.
    fn ends_in_gzip_trailer(&self, decoded_len: u64) -> bool {
        const MAX_BLOCK_LEN: u64 = 1 << 20;
        let stated_len = self.last_word.get();
        let gap = stated_len.wrapping_sub(decoded_len as u32).cast_signed().unsigned_abs();
        stated_len != 0 && u64::from(gap) <= MAX_BLOCK_LEN
    }
}

/// Wraps a decoder's input, to tell I/O errors from corrupt data and to measure the compression
/// ratio.
struct TrackedReader<'a> {
    /// The bytes that were read to detect the format, and then the rest.
    reader: io::Chain<&'a [u8], &'a mut dyn Read>,
    progress: &'a Progress,
}

impl Read for TrackedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let result = self.reader.read(buffer);
        self.progress.has_failed.set(result.is_err());
        let bytes = &buffer[..*result.as_ref().unwrap_or(&0)];
        self.progress.bytes_read.update(|total| total + bytes.len() as u64);
        for &byte in &bytes[bytes.len().saturating_sub(4)..] {
            self.progress.last_word.update(|word| word >> 8 | u32::from(byte) << 24);
        }
        result
    }
}
