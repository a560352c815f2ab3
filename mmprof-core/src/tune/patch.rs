//! The changes to the user's files.

use super::error::{Result, TuneError};
use crate::os::{Action, Draft, OnFile};
use similar::TextDiff;
use std::fmt;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

/// Changes to files. It displays as a diff for `git apply`.
#[derive(Clone, Debug, Default)]
pub struct Patch {
    /// The directory that the diff's paths start from.
    pub directory: PathBuf,
    pub(super) files: Vec<FileChange>,
}

#[derive(Clone, Debug)]
pub(super) struct FileChange {
    pub(super) path: PathBuf,
    /// The path from the root of the repository, or else of the workspace.
    pub(super) name: String,
    pub(super) before: Option<String>,
    pub(super) after: String,
}

/// Returns the text of a file, or `None` if there is no such file.
pub(super) fn read_if_present(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => Ok(Some(text.on(Action::Read, path)?)),
    }
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|it| it.path.as_path())
    }

    /// Changes the user's files. If any of them is not as it was, none is changed.
    pub fn apply(&self) -> Result<()> {
        let mut drafts = Vec::new();
        for FileChange { path, before, .. } in &self.files {
            if read_if_present(path)? != *before {
                return Err(TuneError::ChangedMeanwhile { path: path.clone() });
            }
        }
        for FileChange { path, after, .. } in &self.files {
            let path = path.canonicalize().unwrap_or(path.clone());
            let write = || {
                path.parent().map(fs::create_dir_all).transpose()?;
                let draft = Draft::unrestricted(&path, ".mmprof-")?;
                draft.file().write_all(after.as_bytes())?;
                if let Ok(original) = path.metadata() {
                    draft.file().set_permissions(original.permissions())?;
                }
                std::io::Result::Ok(draft)
            };
            drafts.push((write().on(Action::Write, &path)?, path));
        }
        drafts
            .into_iter()
            .try_for_each(|(draft, path)| Ok(draft.replace(&path).on(Action::Write, &path)?))
    }
}

impl fmt::Display for Patch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for FileChange { name, before, after, .. } in &self.files {
            writeln!(f, "diff --git a/{name} b/{name}")?;
            let old_name = match before {
                Some(_) => format!("a/{name}"),
                None => writeln!(f, "new file mode 100644").map(|()| "/dev/null".to_owned())?,
            };
            let diff = TextDiff::from_lines(before.as_deref().unwrap_or(""), after.as_str());
            write!(f, "{}", diff.unified_diff().header(&old_name, &format!("b/{name}")))?;
        }
        Ok(())
    }
}
