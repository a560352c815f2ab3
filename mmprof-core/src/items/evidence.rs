//! The data that a shim saves about one compilation, for use after the build.

use super::llvm_trace::Totals;
use crate::os::{Action, FileError, OnFile, write_file};
use analyzeme::unstable::Arguments;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const EXTENSION: &str = "evidence";

#[derive(Default, Serialize, Deserialize)]
pub struct Evidence {
    pub crate_name: String,
    pub profile: PathBuf,
    pub compiler: OsString,
    pub args: Arguments,
    /// Where the compiler ran.
    pub directory: PathBuf,
    /// The environment variables that cargo set for the compiler. Macros may read them.
    pub variables: Vec<Variable>,
    /// The crate's root source file.
    pub source: Option<PathBuf>,
    /// For a member of the workspace, the root that locations are relative to.
    pub root: Option<PathBuf>,
    /// For a library, its file name without the extension.
    pub library: Option<String>,
    /// The directory that `-Zdump-mono-stats` was given.
    pub mono_stats: Option<PathBuf>,
    /// Whether macro statistics are wanted and the compiler supports them.
    pub has_macro_stats: bool,
    pub symbols: Vec<Totals>,
    /// Why `symbols` is empty even though LLVM wrote a trace.
    pub trace_fault: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Variable {
    pub name: OsString,
    pub value: OsString,
}

impl Evidence {
    /// Writes the evidence next to `stem`, a path that is unique to this unit.
    pub fn write(&self, stem: &Path) -> Result<(), FileError> {
        let path = stem.with_extension(EXTENSION);
        write_file(&path, |out| serde_json::to_writer(out, self).on(Action::Write, &path))
    }

    pub(super) fn files_in(directory: &Path) -> Vec<PathBuf> {
        let paths =
            fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut paths =
            Vec::from_iter(paths.filter(|it| it.extension() == Some(EXTENSION.as_ref())));
        paths.sort();
        paths
    }

    /// Returns a command for the compiler with its original environment but no arguments.
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.compiler);
        command.current_dir(&self.directory);
        command.envs(self.variables.iter().map(|it| (&it.name, &it.value)));
        command
    }

    /// Returns true if `path` starts in this crate and the crate is not a library.
    pub(super) fn is_unit_local(&self, path: &str) -> bool {
        self.library.is_none() && path.split(':').next() == Some(&self.crate_name)
    }

    pub(super) fn uses(&self, other: &Self) -> bool {
        let is_other =
            |path: &str| Path::new(path).file_stem() == other.library.as_deref().map(AsRef::as_ref);
        self.args.values_of("--extern").any(is_other)
    }

    /// Returns `file` relative to the workspace's root, or `None` if it is outside the workspace.
    pub(super) fn shown(&self, file: &Path) -> Option<String> {
        use std::path::Component;
        let mut parts = Vec::new();
        for part in self.directory.join(file).strip_prefix(self.root.as_ref()?).ok()?.components() {
            match part {
                Component::ParentDir if parts.last().is_some_and(|last| last != "..") => {
                    drop(parts.pop())
                }
                Component::CurDir => {}
                _ => parts.push(part.as_os_str().to_string_lossy().into_owned()),
            }
        }
        Some(parts.join("/"))
    }
}
