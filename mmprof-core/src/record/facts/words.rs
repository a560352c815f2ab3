//! The words in a member's sources, whatever their `cfg`, and in its comments and doctests too.

use crate::record::package_files;
use foldhash::HashSet;
use std::path::Path;

#[derive(Default)]
pub(super) struct Words {
    pub(super) all: HashSet<String>,
    /// The words that start a path, follow `crate`, or are in a `use` declaration.
    pub(super) roots: HashSet<String>,
}

impl Words {
    pub(super) fn under(directory: &Path) -> Self {
        let mut words = Self::default();
        // Documentation may be included from Markdown, with its examples.
        let is_source = |file: &&std::path::PathBuf| {
            file.extension().is_some_and(|it| it == "rs" || it == "md")
        };
        let mut pending =
            Vec::from_iter(package_files::list(directory).iter().filter(is_source).cloned());
        let mut seen = HashSet::default();
        while let Some(file) = pending.pop() {
            let Some(file) = file.canonicalize().ok().filter(|it| seen.insert(it.clone())) else {
                continue;
            };
            let text =
                String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).into_owned();
            words.add(&text);
            // `#[path]` and `include!` can reach outside the package.
            let outside = text
                .split('"')
                .filter(|it| it.starts_with("../"))
                .map(|it| file.with_file_name(it));
            pending.extend(outside.filter(|it| is_source(&it)));
        }
        words
    }

    fn add(&mut self, text: &str) {
        let (mut previous, mut offset, mut is_in_use) = ("", 0, false);
        for piece in text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
            let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
            if !word.is_empty() {
                if text[offset + word.len()..].starts_with("::") || is_in_use || previous == "crate"
                {
                    self.roots.insert(word.to_owned());
                }
                if !self.all.contains(word) {
                    self.all.insert(word.to_owned());
                }
                previous = word;
            }
            is_in_use = (is_in_use || word == "use") && !piece.ends_with([';', '.']);
            offset += piece.len();
        }
    }
}
