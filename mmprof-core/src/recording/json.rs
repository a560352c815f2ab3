//! Reads the versioned JSON files of a recording.

use crate::error::{BoxError, BuildError};
use analyzeme::{Origin, ReadError};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::io::Read;
use std::path::Path;

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes)
}

/// Reads the first bytes into `bytes`, and returns true if they start a JSON object.
pub(crate) fn starts_as_json(
    reader: &mut impl Read,
    path: &Path,
    bytes: &mut Vec<u8>,
) -> Result<bool, BuildError> {
    reader.by_ref().take(64).read_to_end(bytes).map_err(|cause| ReadError::io(path, cause))?;
    if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
        return Err(BuildError::Utf16 { origin: Origin::new(Some(path)) });
    }
    Ok(without_bom(bytes).trim_ascii_start().starts_with(b"{"))
}

/// Reads a JSON object whose `version` is at most `known`. Returns `None` if the input does not
/// start like one.
pub(crate) fn parse_versioned<T: DeserializeOwned>(
    mut reader: impl Read,
    path: &Path,
    known: u64,
    newer: impl Fn(u64) -> BuildError,
    invalid: impl Fn(BoxError) -> BuildError,
) -> Result<Option<T>, BuildError> {
    /// Upstream's summaries, and those of 12.1.0, have no version.
    #[derive(Deserialize)]
    struct Versioned {
        #[serde(default)]
        version: u64,
    }
    let mut bytes = Vec::new();
    if !starts_as_json(&mut reader, path, &mut bytes)? {
        return Ok(None);
    }
    reader.read_to_end(&mut bytes).map_err(|cause| ReadError::io(path, cause))?;

    let json = without_bom(&bytes);
    if let Ok(Versioned { version }) = serde_json::from_slice(json)
        && version > known
    {
        return Err(newer(version));
    }
    serde_json::from_slice(json).map(Some).map_err(|cause| invalid(cause.into()))
}
