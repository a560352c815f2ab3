//! The compression formats, detected by their magic bytes.

use measureme::file_header::FILE_HEADER_SIZE;
use serde::Serialize;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub(crate) const PACKED_MAGIC: &[u8; 4] = b"MMPZ";

/// Reads as much of the start of a file as is needed to detect its format.
pub(crate) fn read_magic(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(FILE_HEADER_SIZE as u64).read_to_end(&mut start)?;
    Ok(start)
}

/// Like [`read_magic`], for the file at `path`. Returns no bytes if it cannot be read.
pub(crate) fn magic_of(path: &Path) -> Vec<u8> {
    File::open(path).and_then(|mut file| read_magic(&mut file)).unwrap_or_default()
}

/// How a profile was compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Compression {
    /// gzip, in one member or many.
    Gzip,
    /// Zstandard frames.
    Zstd,
    /// The Snappy frame format.
    Snappy,
    /// This crate's packed format.
    Mmz,
}

impl Compression {
    /// Detects the compression format from a file's first 8 bytes.
    pub fn detect(start: &[u8]) -> Option<Self> {
        match start {
            [0x1F, 0x8B, ..] => Some(Self::Gzip),
            // The second pattern is a skippable frame, which `pzstd` writes first.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Self::Zstd),
            [0xFF, 6, 0, 0, b's', b'N', b'a', b'P', ..] => Some(Self::Snappy),
            _ if start.starts_with(PACKED_MAGIC) => Some(Self::Mmz),
            _ => None,
        }
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Snappy => "snappy",
            Self::Mmz => "mmz",
        })
    }
}
