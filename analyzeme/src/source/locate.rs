//! From a stem to a path.

use super::SNIFF_LEN;
use crate::format::Compression;
use measureme::file_header::{FILE_EXTENSION, FILE_MAGIC_TOP_LEVEL};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The file that [`ProfilingData::new`](crate::ProfilingData::new) opens for `stem`: a profile of
/// exactly that name, or else the name with its extension replaced by `mm_profdata`, or else with
/// that appended. If there is none, it is the path that gives the most useful error.
pub fn find_profile(stem: &Path) -> PathBuf {
    let appended = |extension: &str| {
        let mut name = stem.as_os_str().to_owned();
        name.extend([".".as_ref(), std::ffi::OsStr::new(extension)]);
        PathBuf::from(name)
    };
    if looks_like_a_profile(stem) {
        return stem.to_owned();
    }
    let replaced = stem.with_extension(FILE_EXTENSION);
    let candidates =
        [replaced.clone(), appended(FILE_EXTENSION), appended("events"), stem.to_owned()];
    let unnamed = if stem.extension().is_some() { stem.to_owned() } else { replaced };
    candidates.into_iter().find(|path| path.exists()).unwrap_or(unnamed)
}

/// The name that `path` had before gzip, zstd or Snappy added to it, if one did.
pub(crate) fn without_compressor(path: &Path) -> Option<PathBuf> {
    let extension = path.extension()?;
    ["gz", "zst", "sz"].iter().any(|known| extension == *known).then(|| path.with_extension(""))
}

fn looks_like_a_profile(path: &Path) -> bool {
    if !path.is_file() {
        // Looking into a pipe would use up its first bytes.
        return path.exists() && !path.is_dir();
    }
    let mut start = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(SNIFF_LEN as u64).read_to_end(&mut start));
    start.starts_with(FILE_MAGIC_TOP_LEVEL) || Compression::detect(&start).is_some()
}
