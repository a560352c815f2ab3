//! Why a profile cannot be opened.

use crate::compression::Compression;
use crate::finding::Finding;
use std::path::{Path, PathBuf};
use std::{fmt, io};

/// The error type of the signatures that upstream defines. It holds a [`ReadError`].
pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Where a profile came from, for messages.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin(Option<PathBuf>);

impl Origin {
    #[doc(hidden)]
    pub fn new(path: Option<&Path>) -> Self {
        Self(path.map(Path::to_owned))
    }

    /// Returns the path, or `None` if the profile came from an unnamed buffer or reader.
    pub fn path(&self) -> Option<&Path> {
        self.0.as_deref()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(path) => write!(f, "`{}`", path.display()),
            None => f.write_str("the input"),
        }
    }
}

/// Why a profile could not be opened. Damage that leaves something to read is a [`Finding`].
///
/// The message includes the text of the error's `source()`, because tools written for upstream
/// print only the message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The input could not be read.
    #[error("cannot read {origin}: {cause}")]
    #[non_exhaustive]
    Io {
        /// The input.
        origin: Origin,
        /// The underlying error.
        #[source]
        cause: io::Error,
    },
    /// The input is not a profile.
    #[error("{origin} is not a profile: it starts with `{}` instead of `MMPD`", .start.escape_ascii())]
    #[non_exhaustive]
    NotAProfile {
        /// The input.
        origin: Origin,
        /// The input's first bytes.
        start: Vec<u8>,
    },
    /// The input ends before its first page.
    #[error("{origin} is an empty profile; the program probably ended before it wrote anything")]
    #[non_exhaustive]
    Empty {
        /// The input.
        origin: Origin,
    },
    /// The format is newer than version 9.
    #[error(
        "{origin} has format version {version}, newer than this reader knows (7 to 9); update the reader"
    )]
    #[non_exhaustive]
    NewerVersion {
        /// The input.
        origin: Origin,
        /// The input's format version.
        version: u32,
    },
    /// The format is older than version 7.
    #[error(
        "{origin} has format version {version}, older than this reader knows (7 to 9); record it again with a newer compiler, or use the tools of the measureme release that wrote it"
    )]
    #[non_exhaustive]
    OlderVersion {
        /// The input.
        origin: Origin,
        /// The input's format version.
        version: u32,
    },
    /// The input is in the oldest format, which has three files.
    #[error(
        "{origin} is in the old three-file format (.events, .string_data, .string_index); record it again with a newer compiler, or use the tools of the measureme release that wrote it"
    )]
    #[non_exhaustive]
    ThreeFileFormat {
        /// The input.
        origin: Origin,
    },
    /// The feature for the input's compression format is disabled.
    #[error(
        "{origin} is compressed with {compression}; decompress it, or build analyzeme with its default features"
    )]
    #[non_exhaustive]
    CompressionDisabled {
        /// The input.
        origin: Origin,
        /// The input's compression format.
        compression: Compression,
    },
    /// The compressed data is corrupt, or is truncated before the first page.
    #[error("cannot decompress {origin} as {compression}: {cause}")]
    #[non_exhaustive]
    Decompression {
        /// The input.
        origin: Origin,
        /// The input's compression format.
        compression: Compression,
        /// The decoder's error.
        #[source]
        cause: io::Error,
    },
    /// A stream or a compressed file grew past the limit of [`OpenOptions::max_size`](crate::OpenOptions::max_size).
    #[error(
        "{origin} grows past the limit of {limit} bytes; if it is genuine, save it as an uncompressed file and open that"
    )]
    #[non_exhaustive]
    TooLarge {
        /// The input.
        origin: Origin,
        /// The limit in bytes.
        limit: u64,
    },
    /// A large input could not be copied to a temporary file. The input itself may be intact.
    #[error(
        "cannot write to the temporary directory `{}`: {cause}; point TMPDIR at a disk with room for a copy of {origin}",
        std::env::temp_dir().display()
    )]
    #[non_exhaustive]
    TemporaryFile {
        /// The input.
        origin: Origin,
        /// The underlying error.
        #[source]
        cause: io::Error,
    },
    /// The file lacks data, and was opened with one of upstream's constructors.
    /// [`OpenOptions`](crate::OpenOptions) can open what remains.
    #[error(
        "{origin} is damaged at byte {}: {}; `mmprof repair` or `analyzeme::OpenOptions` salvages the rest",
        .finding.offset,
        .finding.kind.cause()
    )]
    #[non_exhaustive]
    Incomplete {
        /// The input.
        origin: Origin,
        /// The damage.
        finding: Finding,
    },
    /// The profile has a finding, and strict mode is on.
    #[error("{origin} is refused in strict mode: {finding}")]
    #[non_exhaustive]
    Strict {
        /// The input.
        origin: Origin,
        /// The first finding.
        finding: Finding,
    },
}

impl ReadError {
    #[doc(hidden)]
    pub fn io(path: &Path, cause: io::Error) -> Self {
        Self::Io { origin: Origin::new(Some(path)), cause }
    }

    #[doc(hidden)]
    pub fn temporary_file(origin: Origin, cause: io::Error) -> Self {
        Self::TemporaryFile { origin, cause }
    }
}
