//! Maps profiles, for speed and memory, and notices when one is overwritten meanwhile.
//!
//! Upstream's recorder, and so rustc, truncates an old profile of the same name. Reading past the
//! new end raises `SIGBUS`, and reading before it gives the data of another run. Windows refuses
//! to truncate a mapped file.

use super::process::is_taken_over;
use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Debug, thiserror::Error)]
#[error(
    "{} shrank or was overwritten while it was being read; wait until no program writes it, and try again",
    .0.as_ref().map_or("an input".into(), |path| format!("`{}`", path.display()))
)]
pub struct Overwritten(Option<PathBuf>);

/// A file as it was before it was mapped.
#[derive(Clone)]
struct Snapshot {
    metadata: Metadata,
    ends: u64,
}

fn watched() -> MutexGuard<'static, BTreeMap<PathBuf, Snapshot>> {
    static WATCHED: Mutex<BTreeMap<PathBuf, Snapshot>> = Mutex::new(BTreeMap::new());
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Hashes both ends of the first `len` bytes. Appending to a profile changes neither.
fn hash_ends(path: &Path, len: u64) -> io::Result<u64> {
    let mut bytes = vec![0; len.min(4096) as usize];
    let (mut file, mut hasher) = (File::open(path)?, DefaultHasher::new());
    for start in [0, len - bytes.len() as u64] {
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut bytes)?;
        hasher.write(&bytes);
    }
    Ok(hasher.finish())
}

/// Starts to watch the file at `path`. Returns true if it may then be mapped.
pub(crate) fn watch(path: &Path) -> bool {
    let metadata = path.metadata().ok().filter(|it| it.is_file() && is_taken_over());
    let Some(metadata) = metadata else { return false };
    let Ok(ends) = hash_ends(path, metadata.len()) else { return false };
    #[cfg(unix)]
    super::interrupt::end_on_bus_error(explain_bus_error);
    watched().entry(path.to_owned()).or_insert(Snapshot { metadata, ends });
    true
}

pub fn ensure_not_overwritten(path: &Path) -> Result<(), Overwritten> {
    let Some(before) = watched().get(path).cloned() else { return Ok(()) };
    // A mapping outlives its file's name, so a new file at the same path does no harm.
    if path.metadata().is_ok_and(|now| is_same_file(&before.metadata, &now))
        && hash_ends(path, before.metadata.len()).ok() != Some(before.ends)
    {
        return Err(Overwritten(Some(path.to_owned())));
    }
    Ok(())
}

#[cfg(unix)]
fn is_same_file(before: &Metadata, now: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    before.dev() == now.dev() && before.ino() == now.ino()
}

#[cfg(not(unix))]
fn is_same_file(_: &Metadata, _: &Metadata) -> bool {
    false
}

#[cfg(unix)]
fn explain_bus_error() -> String {
    let paths = Vec::from_iter(watched().keys().cloned());
    let error = paths.iter().find_map(|path| ensure_not_overwritten(path).err());
    analyzeme::export::printable(&error.unwrap_or(Overwritten(None)).to_string())
}
