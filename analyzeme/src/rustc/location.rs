//! Locations in the sources.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;

/// A file of the workspace, with a line if that is certain. It prints and is stored as `FILE:LINE`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct SourceLocation {
    pub file: String,
    pub line: Option<u32>,
}

impl SourceLocation {
    pub fn whole_file(file: String) -> Self {
        Self { file, line: None }
    }

    pub fn without_line(&self) -> Self {
        Self::whole_file(self.file.clone())
    }
}

/// Returns true if `path` starts at the root of a file system, on Unix or on Windows.
pub fn is_absolute(path: &[u8]) -> bool {
    matches!(path, [b'/' | b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..])
}

/// Removes the machine-specific part of an absolute path. What remains is the file's name, or its
/// path in a published package. The result is never longer than `path`.
pub fn without_directories(path: &str) -> Cow<'_, str> {
    if !is_absolute(path.as_bytes()) {
        return path.into();
    }
    let parts = Vec::from_iter(path.split(['/', '\\']).filter(|part| !part.is_empty()));
    let in_registry = parts.windows(3).rposition(|it| {
        it[..2] == ["registry", "src"] && (it[2].contains("crates.io-") || it[2].contains(".com-"))
    });
    let first = in_registry.map_or(parts.len().saturating_sub(1), |at| at + 3);
    let kept = parts[first..].join("/");
    if kept.len() + ".../".len() <= path.len() { format!(".../{kept}") } else { kept }.into()
}

impl From<String> for SourceLocation {
    fn from(text: String) -> Self {
        match text.rsplit_once(':').map(|(file, line)| (file, line.parse())) {
            Some((file, Ok(line))) => Self { file: file.to_owned(), line: Some(line) },
            _ => Self::whole_file(text),
        }
    }
}

impl From<SourceLocation> for String {
    fn from(location: SourceLocation) -> Self {
        location.to_string()
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}
