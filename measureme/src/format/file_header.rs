//! The eight bytes, a magic and a version, that start the file and each stream in it.

use super::{BoxError, field};
use byteorder::{ByteOrder, LittleEndian};
use std::io::Write;
use std::path::Path;

/// The format version that this crate writes.
pub const CURRENT_FILE_FORMAT_VERSION: u32 = 9;
/// Starts the file.
pub const FILE_MAGIC_TOP_LEVEL: &[u8; 4] = b"MMPD";
/// Starts the stream of events.
pub const FILE_MAGIC_EVENT_STREAM: &[u8; 4] = b"MMES";
/// Starts the stream of string data.
pub const FILE_MAGIC_STRINGTABLE_DATA: &[u8; 4] = b"MMSD";
/// Starts the stream that maps virtual string ids to addresses.
pub const FILE_MAGIC_STRINGTABLE_INDEX: &[u8; 4] = b"MMSI";
/// The extension of a profile, without its dot.
pub const FILE_EXTENSION: &str = "mm_profdata";
/// The length of a header in bytes.
pub const FILE_HEADER_SIZE: usize = 8;

/// A decoded header.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub magic: [u8; 4],
    pub version: u32,
}

impl Header {
    pub fn current(magic: &[u8; 4]) -> Self {
        Self { magic: *magic, version: CURRENT_FILE_FORMAT_VERSION }
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..FILE_HEADER_SIZE)?;
        Some(Self { magic: field(bytes, 0), version: LittleEndian::read_u32(&bytes[4..]) })
    }

    pub fn to_bytes(self) -> [u8; FILE_HEADER_SIZE] {
        let mut bytes = [0; FILE_HEADER_SIZE];
        bytes[..4].copy_from_slice(&self.magic);
        LittleEndian::write_u32(&mut bytes[4..], self.version);
        bytes
    }
}

/// Writes `file_magic` and the current version.
pub fn write_file_header(s: &mut dyn Write, file_magic: &[u8; 4]) -> Result<(), BoxError> {
    Ok(s.write_all(&Header::current(file_magic).to_bytes())?)
}

/// Checks that `bytes` start with `expected_magic` and the current version. The path and the
/// stream's name only appear in the error.
pub fn verify_file_header(
    bytes: &[u8],
    expected_magic: &[u8; 4],
    diagnostic_file_path: Option<&Path>,
    stream_tag: &str,
) -> Result<(), BoxError> {
    let problem = match Header::parse(bytes) {
        None => format!("has {} bytes, too few for a header", bytes.len()),
        Some(header) if header.magic != *expected_magic => format!(
            "starts with `{}` instead of `{}`",
            header.magic.escape_ascii(),
            expected_magic.escape_ascii()
        ),
        Some(Header { version: CURRENT_FILE_FORMAT_VERSION, .. }) => return Ok(()),
        Some(Header { version, .. }) => {
            format!("has format version {version} instead of {CURRENT_FILE_FORMAT_VERSION}")
        }
    };
    let path = diagnostic_file_path.unwrap_or(Path::new("<memory>")).display();
    Err(format!("the {stream_tag} stream of `{path}` {problem}").into())
}

/// Returns the bytes after the header; none if `data` is shorter than one.
pub fn strip_file_header(data: &[u8]) -> &[u8] {
    data.get(FILE_HEADER_SIZE..).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(bytes: &[u8]) -> String {
        let path = Some(Path::new("a.mm_profdata"));
        verify_file_header(bytes, b"MMES", path, "event").unwrap_err().to_string()
    }

    #[test]
    fn a_written_header_verifies() {
        let mut bytes = Vec::new();
        write_file_header(&mut bytes, FILE_MAGIC_EVENT_STREAM).unwrap();
        assert_eq!(bytes, b"MMES\x09\0\0\0");
        verify_file_header(&bytes, FILE_MAGIC_EVENT_STREAM, None, "event").unwrap();
    }

    #[test]
    fn each_fault_is_named() {
        assert!(complaint(b"MM").contains("`a.mm_profdata` has 2 bytes"));
        assert!(complaint(b"MMSD\x09\0\0\0").contains("`MMSD` instead of `MMES`"));
        assert!(complaint(b"MMES\x08\0\0\0").contains("version 8 instead of 9"));
    }
}
