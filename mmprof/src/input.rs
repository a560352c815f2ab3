//! Resolves a command-line argument to local profiles: a file, a stem, a directory or `-`.

use crate::messages;
use analyzeme::ReadError;
use anyhow::{Result, bail};
use mmprof_core::archive::ArchiveError;
use mmprof_core::{Build, BuildError, Incomplete, Input};
use std::path::Path;

pub fn find_local(word: &Path) -> Result<Build> {
    find(word, || Build::open(word))
}

/// Like [`find_local`], but includes every run of a recording.
pub fn find_local_runs(word: &Path) -> Result<Build> {
    find(word, || Build::open_runs(word))
}

fn find(word: &Path, open: impl FnOnce() -> Result<Build, BuildError>) -> Result<Build> {
    if word == Path::new("-") {
        return Ok(Build::from_iter([Input::standard_input()?]));
    }
    let build = open()?;
    for error in build.unlisted() {
        messages::report_skipped(error);
    }
    if build.is_outdated() {
        messages::warn(format!("`{}` {}", word.display(), Incomplete::Outdated));
    }
    Ok(build)
}

/// Returns the only input of `build`, which was found from the argument `word`.
pub fn single(word: &Path, build: &Build) -> Result<Input> {
    match build.inputs() {
        [input] => Ok(input.clone()),
        [] => bail!("`{}` holds no profile", word.display()),
        many => bail!(
            "`{}` holds {} profiles; name one, such as `{}`",
            word.display(),
            many.len(),
            many[0]
        ),
    }
}

/// Reports each failure and returns the rest. Fails if none is left, or the temporary disk is full.
pub fn keep_going<T>(results: Vec<Result<T>>) -> Result<Vec<T>> {
    let (mut kept, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => kept.push(value),
            Err(error) if lacks_temporary_room(&error) => return Err(error),
            Err(error) => errors.push(error),
        }
    }
    let fatal = if kept.is_empty() { errors.pop() } else { None };
    for error in errors {
        messages::report_skipped(&*error);
    }
    fatal.map_or(Ok(kept), Err)
}

fn lacks_temporary_room(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ReadError::TemporaryFile { .. }))
        || matches!(error.downcast_ref(), Some(ArchiveError::Read(ReadError::TemporaryFile { .. })))
        || matches!(error.downcast_ref(), Some(BuildError::Read(ReadError::TemporaryFile { .. })))
}
