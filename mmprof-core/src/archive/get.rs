//! Restores a key's files.

use super::error::{ArchiveError, Result};
use super::key::Key;
use super::keys::Archive;
use super::manifest::{Encoding, Manifest};
use crate::error::BoxError;
use crate::os::{Action, ClosedDraft, Draft, OnFile};
use crate::record::{has_recording, make_room};
use crate::recording::{BuildLog, CompilerStats, UNIT_MARKER, is_of_earlier_run, is_profile_name};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

struct Fetched {
    draft: ClosedDraft,
    path: PathBuf,
}

fn is_of_unit(path: &Path) -> bool {
    is_profile_name(path) || CompilerStats::is_file_name(path)
}

impl Archive<'_> {
    /// Restores the files of `key` into `directory`. They get their final names only once all are
    /// downloaded, so that two uploads never mix.
    pub fn get(&self, key: &Key, directory: &Path, force: bool) -> Result<Vec<PathBuf>> {
        let fetched = self.with_manifest(key, |it| self.fetch(key, it, directory, force))?;
        // A recording replaces the one that is there, or their sum would pass for one build.
        let logs = fetched
            .iter()
            .filter(|it| it.path.ends_with(BuildLog::FILE_NAME) && !is_of_earlier_run(&it.path));
        let recordings = Vec::from_iter(logs.filter_map(|it| it.path.parent().map(PathBuf::from)));
        if has_recording(directory) && !force {
            return Err(ArchiveError::FileExists { path: directory.join(BuildLog::FILE_NAME) });
        }
        let occupied = Some(directory).filter(|it| has_recording(it));
        for directory in
            recordings.iter().map(PathBuf::as_path).chain(occupied).filter(|it| it.exists())
        {
            make_room(directory)?;
        }
        let name = |Fetched { draft, path }| {
            fs::create_dir_all(path.parent().unwrap_or(directory))
                .and_then(|()| draft.replace(&path))
                .on(Action::Write, &path)?;
            // The marker lets `record` and the next `get` replace the unit.
            if recordings
                .iter()
                .any(|it| path.parent().is_some_and(|unit| unit != it && unit.starts_with(it)))
                && is_of_unit(&path)
            {
                let marker = path.with_file_name(UNIT_MARKER);
                fs::write(&marker, "").on(Action::Write, &marker)?;
            }
            Ok(path)
        };
        fetched.into_iter().map(name).collect()
    }

    fn fetch(
        &self,
        key: &Key,
        manifest: &Manifest,
        directory: &Path,
        force: bool,
    ) -> Result<Vec<Fetched>> {
        let paths: Vec<_> = manifest.files.iter().map(|file| directory.join(&file.name)).collect();
        if let Some(existing) = paths.iter().find(|path| path.exists() && !force) {
            return Err(ArchiveError::FileExists { path: existing.clone() });
        }
        let mut fetched = Vec::new();
        for (file, path) in manifest.files.iter().zip(paths) {
            let mut download = self.download(key, &file.object)?;
            let restore = || {
                fs::create_dir_all(directory)?;
                let draft = Draft::beside(&directory.join("draft"))?;
                draft.fill(|out| match file.encoding {
                    Encoding::Mmz => Ok(analyzeme::unpack(download, out).map(drop)?),
                    Encoding::Zstd => Ok(zstd::stream::copy_decode(download, out)?),
                    Encoding::Plain => {
                        io::copy(&mut download, out).map(drop).map_err(BoxError::from)
                    }
                })??;
                Ok(draft.close())
            };
            let draft = restore().map_err(|cause| ArchiveError::Restore {
                address: format!("{}/{}", self.address(key), file.object),
                path: path.clone(),
                cause,
            })?;
            fetched.push(Fetched { draft, path });
        }
        Ok(fetched)
    }
}
