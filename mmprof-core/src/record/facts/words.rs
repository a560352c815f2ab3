//! The words in a member's sources, whatever their `cfg`, and in its comments and doctests too.

use crate::record::package_files;
use foldhash::HashSet;
use std::path::Path;

#[derive(Default)]
pub(super) struct Words {
    pub(super) all: HashSet<String>,
    /// The words that start a path, or follow `use` or `crate`.
    pub(super) roots: HashSet<String>,
}

impl Words {
    pub(super) fn under(directory: &Path) -> Self {
        let mut words = Self::default();
        // Documentation may be included from Markdown, with its examples.
        let is_source = |file: &&std::path::PathBuf| {
            file.extension().is_some_and(|it| it == "rs" || it == "md")
        };
        for file in package_files::list(directory).iter().filter(is_source) {
            words.add(&String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()));
        }
        words
    }

    fn add(&mut self, text: &str) {
        let (mut previous, mut offset) = ("", 0);
        for piece in text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
            let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
            if !word.is_empty() {
                if text[offset + word.len()..].starts_with("::")
                    || matches!(previous, "use" | "crate")
                {
                    self.roots.insert(word.to_owned());
                }
                if !self.all.contains(word) {
                    self.all.insert(word.to_owned());
                }
                previous = word;
            }
            offset += piece.len();
        }
    }
}
