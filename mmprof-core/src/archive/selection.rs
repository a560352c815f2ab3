//! Chooses the files that `put` stores: a recording's own, and no others.

use super::error::Result;
use crate::notice::{Notice, Notify};
use crate::profilers::counters;
use crate::record::IGNORE_FILE;
use crate::recording::{
    Build, BuildLog, CompilerStats, Input, OUTDATED_MARKER, UNFINISHED_DIRECTORY, UNIT_MARKER,
    is_details_name, is_of_earlier_run, is_profile_name, profile_of_side_file, without_duplicates,
};
use std::path::Path;

#[derive(Default)]
pub(super) struct Selection {
    pub(super) profiles: Vec<Input>,
    pub(super) logs: Vec<Input>,
    /// The files beside the profiles, which hold only figures and names.
    pub(super) others: Vec<Input>,
    pub(super) is_outdated: bool,
}

impl Selection {
    /// Selects from a directory, or takes one profile. Each file that is left gets a notice.
    pub(super) fn of(source: &Path, notify: Notify<'_>) -> Result<Self> {
        let profiles = if source.is_dir() {
            return Ok(Self::under(source, notify));
        } else if source == Path::new("-") {
            vec![Input::standard_input()?]
        } else {
            Build::open(source)?.inputs().to_vec()
        };
        Ok(Self { profiles, ..Self::default() })
    }

    fn under(directory: &Path, notify: Notify<'_>) -> Self {
        let leave = |path: &Path, reason| notify(Notice::NotStored { path: path.into(), reason });
        let mut selection = Self::default();
        let entries = walkdir::WalkDir::new(directory).min_depth(1).sort_by_file_name();
        for entry in entries.into_iter().filter_entry(|it| it.file_name() != UNFINISHED_DIRECTORY) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    notify(Notice::Skipped(error.into()));
                    continue;
                }
            };
            let (path, name, kind) = (entry.path(), entry.file_name(), entry.file_type());
            // A side file is stored as part of its profile.
            if kind.is_dir()
                || name == UNIT_MARKER
                || name == IGNORE_FILE
                || profile_of_side_file(path).is_some()
            {
                continue;
            }
            let is_count = name == counters::FILE_NAME && path.with_file_name(UNIT_MARKER).exists();
            if name == OUTDATED_MARKER {
                selection.is_outdated = true;
            } else if kind.is_symlink() {
                leave(path, "a link");
            } else if kind.is_file() && is_profile_name(path) {
                selection.profiles.push(Input::file(path));
            } else if kind.is_file() && name == BuildLog::FILE_NAME {
                selection.logs.push(Input::file(path));
            } else if kind.is_file()
                && (CompilerStats::is_file_name(path) || is_details_name(path) || is_count)
            {
                selection.others.push(Input::file(path));
            } else {
                leave(path, "not among a recording's profiles and figures");
            }
        }
        let distinct = without_duplicates(selection.profiles.clone());
        for input in &selection.profiles {
            if distinct.iter().all(|other| other.path() != input.path()) {
                leave(input.path(), "another form of a profile that is stored");
            }
        }
        Self { profiles: distinct, ..selection }
    }

    /// Returns the last run, as [`Build::open`] would find it in `source`.
    pub(super) fn build(&self, source: &Path) -> Build {
        let is_last = |it: &&Input| !it.path().strip_prefix(source).is_ok_and(is_of_earlier_run);
        let log = self.logs.iter().find(|log| log.path() == source.join(BuildLog::FILE_NAME));
        let build = Build::from_iter(self.profiles.iter().filter(is_last).cloned());
        log.cloned().into_iter().fold(build, Build::with_log)
    }
}
