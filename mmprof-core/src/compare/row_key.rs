//! The key by which the rows of two builds are paired.

use serde::{Serialize, Serializer};
use std::fmt;
use std::ops::Deref;

/// The key of a row in a [`Comparison`](crate::Comparison). As text, it is `name` or `crate: name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RowKey {
    text: String,
    name_start: usize,
}

impl RowKey {
    const SEPARATOR: &str = ": ";

    pub(super) fn new(crate_name: Option<&str>, name: &str) -> Self {
        let text = match crate_name {
            Some(crate_name) => [crate_name, Self::SEPARATOR, name].concat(),
            None => name.to_owned(),
        };
        Self { name_start: text.len() - name.len(), text }
    }

    /// Returns the row's crate, if a side of the comparison has several.
    pub fn crate_name(&self) -> Option<&str> {
        self.text[..self.name_start].strip_suffix(Self::SEPARATOR)
    }

    /// Returns the label, item or whatever else the rows are keyed by.
    pub fn name(&self) -> &str {
        &self.text[self.name_start..]
    }

    /// Returns the whole key.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl<T: Into<String>> From<T> for RowKey {
    fn from(name: T) -> Self {
        Self { text: name.into(), name_start: 0 }
    }
}

impl Deref for RowKey {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for RowKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl Serialize for RowKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}
