use std::io;

/// Why packing or unpacking stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PackError {
    /// The input could not be read.
    #[error("{0}")]
    Read(#[source] io::Error),
    /// The output could not be written.
    #[error("{0}")]
    Write(#[source] io::Error),
    /// The input does not start with `MMPZ`.
    #[error("it is not a packed profile, or its first bytes are damaged")]
    NotPacked,
    /// The file's version is not 1.
    #[error(
        "it has packed format version {0}, and this reader knows version 1; update the reader, unless the header is damaged"
    )]
    UnknownVersion(u32),
    /// The input ends before its end mark.
    #[error(
        "the packed file is truncated in the block at byte {offset}; the {intact} bytes of profile before it are intact"
    )]
    #[non_exhaustive]
    Cut {
        /// The offset of the block in the packed file.
        offset: u64,
        /// The number of intact profile bytes before the block.
        intact: u64,
    },
    /// A block fails its checksum or is out of place, or bytes follow the end mark.
    #[error(
        "the packed file is corrupt in the block at byte {offset}; the {intact} bytes of profile before it are intact"
    )]
    #[non_exhaustive]
    Corrupt {
        /// The offset of the block in the packed file.
        offset: u64,
        /// The number of intact profile bytes before the block.
        intact: u64,
    },
}
