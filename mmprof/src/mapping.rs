//! Profiles are mapped, for speed and memory. One that shrinks meanwhile ends the command.
//!
//! Upstream's recorder, and so rustc, truncates an old profile of the same name. Reading past the
//! new end raises `SIGBUS`, and reading before it gives the data of another run. Windows refuses
//! to truncate a mapped file.

use anyhow::{Result, bail};
use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Each file as it was before it was mapped.
fn watched() -> MutexGuard<'static, BTreeMap<PathBuf, Metadata>> {
    static WATCHED: Mutex<BTreeMap<PathBuf, Metadata>> = Mutex::new(BTreeMap::new());
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// To be called before the file at `path` is mapped.
pub fn watch(path: &Path) {
    #[cfg(unix)]
    crate::interrupt::end_on_bus_error(explain_bus_error);
    if let Ok(metadata) = path.metadata() {
        watched().insert(path.to_owned(), metadata);
    }
}

pub fn ensure_not_shrunk(path: &Path) -> Result<()> {
    let Some(before) = watched().get(path).cloned() else { return Ok(()) };
    // A mapping outlives the name of its file, so a new file at the path does no harm.
    if path.metadata().is_ok_and(|now| now.len() < before.len() && is_same_file(&before, &now)) {
        bail!("`{}` shrank while it was being read; {ADVICE}", path.display());
    }
    Ok(())
}

const ADVICE: &str = "wait until no program writes it, and try again";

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
    match paths.iter().try_for_each(|path| ensure_not_shrunk(path)) {
        Err(error) => crate::text::printable(&error.to_string()),
        Ok(()) => format!(
            "an input was overwritten while it was being read, or its disk failed; {ADVICE}"
        ),
    }
}
