//! The files of a package.

use crate::recording::BuildLog;
use crate::redact::Fnv;
use std::fs;
use std::path::{Path, PathBuf};

/// Returns the files under a package's `directory`, sorted. As cargo does, it leaves out hidden
/// files, target directories and other packages.
pub(super) fn list(directory: &Path) -> Vec<PathBuf> {
    let is_part = |entry: &walkdir::DirEntry| {
        let has = |name| entry.file_type().is_dir() && entry.path().join(name).exists();
        let is_target = entry.depth() == 1 && entry.file_name() == "target";
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        !(is_hidden
            || is_target
            || has("Cargo.toml")
            || has("CACHEDIR.TAG")
            || has(BuildLog::FILE_NAME))
    };
    let entries = walkdir::WalkDir::new(directory).min_depth(1).sort_by_file_name().into_iter();
    entries
        .filter_entry(is_part)
        .flatten()
        .map(|it| it.into_path())
        .filter(|it| it.is_file())
        .collect()
}

/// Returns true if the package's files can change while its version stays.
pub(super) fn is_local(directory: &Path) -> bool {
    let is_from_registry =
        directory.ancestors().nth(2).is_some_and(|it| it.ends_with("registry/src"));
    !is_from_registry && !directory.join(".cargo-checksum.json").exists()
}

pub(super) fn hash(files: impl IntoIterator<Item = impl AsRef<Path>>) -> u64 {
    let mut hash = Fnv::default();
    files.into_iter().for_each(|file| hash.add(&fs::read(file).unwrap_or_default()));
    hash.value()
}
