//! The compressed formats, known by their first bytes.

use serde::Serialize;
use std::fmt;

/// This many bytes tell every format apart.
pub(crate) const SNIFF_LEN: usize = measureme::file_header::FILE_HEADER_SIZE;

pub(crate) const PACKED_MAGIC: &[u8; 4] = b"MMPZ";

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
    /// Our own packed format.
    Mmz,
}

impl Compression {
    /// The compression of a file with these first 8 bytes, if it has any.
    pub fn detect(start: &[u8]) -> Option<Self> {
        match start {
            [0x1F, 0x8B, ..] => Some(Self::Gzip),
            // The second is a skippable frame, with which `pzstd` starts.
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
