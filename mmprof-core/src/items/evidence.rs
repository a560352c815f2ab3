//! What a shim keeps of one compilation, until the build has ended.

use super::llvm_trace::Totals;
use crate::os::{Action, FileError, OnFile, read_json, write_file};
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
    /// Those that cargo set for it. Macros read them.
    pub variables: Vec<Variable>,
    /// The crate's first file.
    pub source: Option<PathBuf>,
    /// For a member of the workspace, the root that places are relative to.
    pub root: Option<PathBuf>,
    /// For a library, its file name without the extension.
    pub library: Option<String>,
    /// The directory that `-Zdump-mono-stats` was given.
    pub mono_stats: Option<PathBuf>,
    /// Whether the compiler may be asked about its macros, and can answer.
    pub has_macro_stats: bool,
    pub symbols: Vec<Totals>,
    /// Why there are none, though LLVM wrote a trace.
    pub trace_fault: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Variable {
    pub name: OsString,
    pub value: OsString,
}

impl Evidence {
    /// `stem` is a path of this unit's own.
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

    pub(super) fn read(path: &Path) -> Result<Self, FileError> {
        read_json(path)
    }

    /// The compiler as it ran, without its arguments.
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.compiler);
        command.current_dir(&self.directory);
        command.envs(self.variables.iter().map(|it| (&it.name, &it.value)));
        command
    }

    /// Whether `path` starts in this crate, which is no library.
    pub(super) fn keeps_to_itself(&self, path: &str) -> bool {
        self.library.is_none() && path.split(':').next() == Some(&self.crate_name)
    }

    pub(super) fn uses(&self, other: &Self) -> bool {
        let is_other =
            |path: &str| Path::new(path).file_stem() == other.library.as_deref().map(AsRef::as_ref);
        self.args.values_of("--extern").any(is_other)
    }

    /// `file` as a report shows it, if it is the workspace's.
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
