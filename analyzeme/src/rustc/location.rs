//! Locations in the sources.

use serde::{Deserialize, Serialize};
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
