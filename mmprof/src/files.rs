//! Going through many files, of which some may be bad.

use crate::messages;
use analyzeme::ReadError;
use analyzeme::build::{BuildError, UNFINISHED_FOLDER};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// Follows links. What cannot be entered is named, and the rest goes on.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| entry.file_name() != UNFINISHED_FOLDER);
    let readable =
        entries.filter_map(|entry| entry.inspect_err(|it| messages::report_skipped(it)).ok());
    readable.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// Names each failure and keeps the rest. It fails if nothing is left, or if the machine is at fault.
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
        || matches!(error.downcast_ref(), Some(BuildError::Read(ReadError::TemporaryFile { .. })))
}
