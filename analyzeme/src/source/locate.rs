//! Resolves a stem to the path of a profile.

use super::ring::starts_as_ring;
use crate::compression::{Compression, magic_of};
use measureme::file_header::{FILE_EXTENSION, FILE_MAGIC_TOP_LEVEL};
use std::path::{Path, PathBuf};

/// Returns the path that [`ProfilingData::new`](crate::ProfilingData::new) opens for `stem`. It
/// tries the exact name, then the name with `.mm_profdata` appended, then the name with its
/// extension replaced, as upstream's recorder does. If none exists, returns the path that gives the
/// most useful error.
pub fn find_profile(stem: &Path) -> PathBuf {
    let (completed, replaced) = (complete_stem(stem), stem.with_extension(FILE_EXTENSION));
    let is_found = completed == with_suffix(stem, FILE_EXTENSION) || looks_like_a_profile(stem);
    if !is_found && replaced.exists() { replaced } else { completed }
}

/// Like [`find_profile`], but never replaces an extension, so two stems never resolve to the same
/// file.
pub fn complete_stem(stem: &Path) -> PathBuf {
    if looks_like_a_profile(stem) {
        return stem.to_owned();
    }
    let appended = with_suffix(stem, FILE_EXTENSION);
    let missing = if stem.extension().is_some() { stem.to_owned() } else { appended.clone() };
    let candidates = [appended, with_suffix(stem, "events"), stem.to_owned()];
    candidates.into_iter().find(|path| path.exists()).unwrap_or(missing)
}

fn with_suffix(stem: &Path, extension: &str) -> PathBuf {
    let mut name = stem.components().as_path().as_os_str().to_owned();
    name.extend([".", extension].map(std::ffi::OsStr::new));
    name.into()
}

/// Returns `path` without its gzip, zstd or Snappy extension, or `None` if it has none.
pub fn without_compressor(path: &Path) -> Option<PathBuf> {
    let extension = path.extension()?;
    ["gz", "zst", "sz"].iter().any(|known| extension == *known).then(|| path.with_extension(""))
}

fn looks_like_a_profile(path: &Path) -> bool {
    if !path.is_file() {
        // Reading from a pipe would consume its first bytes.
        return path.exists() && !path.is_dir();
    }
    let start = magic_of(path);
    start.starts_with(FILE_MAGIC_TOP_LEVEL)
        || starts_as_ring(&start)
        || Compression::detect(&start).is_some()
}
