//! The notes that shims write about their units, from which a recording's log is assembled.

use super::error::Result;
use crate::os::modified;
use crate::os::read_json;
use crate::recording::{Unit, UnitKind, UnitName};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const EXTENSION: &str = "note";

/// Identifies a unit's output by a path without extension, which its users can also compute.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Key(String);

impl Key {
    pub(super) fn of(path: &Path) -> Self {
        Self(path.with_extension("").to_string_lossy().into_owned())
    }

    /// Returns a library's key, whose name starts with `lib` for every platform and crate type.
    pub(super) fn of_library(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let prefix = if name.ends_with(".dll") { "lib" } else { "" };
        Self::of(&path.with_file_name(format!("{prefix}{name}")))
    }

    pub(super) fn of_directory(path: &Path) -> Self {
        Self(path.canonicalize().as_deref().unwrap_or(path).to_string_lossy().into_owned())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Use {
    pub(super) key: Key,
    /// Whether only the dependency's metadata was passed.
    pub(super) is_metadata: bool,
}

/// What a compilation produces.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Product {
    /// Only metadata or documentation, or the unit is not a compilation.
    #[default]
    NoCode,
    /// An `rlib`, which needs only the metadata of the libraries that it uses.
    Library,
    Test,
    Macro,
    /// Anything else that is linked, such as a program.
    OtherLinked,
}

/// How a unit last ended in earlier builds that used the same cache.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum LastRun {
    #[default]
    Never,
    Unfinished,
    Done,
}

/// The toolchain, flags and variables of a rebuild.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Environment {
    /// When it started, which orders the variants of a unit.
    pub(super) start_time: Option<SystemTime>,
    pub(super) toolchain: String,
    pub(super) rustflags: String,
    /// The names of the environment variables.
    pub(super) variables: BTreeSet<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Note {
    pub(super) unit: Unit,
    pub(super) name: UnitName,
    /// The note is first written when the unit starts, so that it is known even if it never ends.
    pub(super) has_ended: bool,
    pub(super) package_directory: String,
    pub(super) key: Option<Key>,
    pub(super) uses: Vec<Use>,
    pub(super) product: Product,
    /// Whether it is a build script whose package has `links`, which dependents' scripts wait for.
    pub(super) has_links: bool,
    pub(super) is_incremental: bool,
    /// In a rebuild, a source file that changed after the last compilation.
    pub(super) changed_file: Option<String>,
    /// For the compilation of a dependency, a hash of its profile's settings.
    pub(super) fingerprint: Option<u64>,
    /// The compiler's options that a profile sets.
    pub(super) flags: Vec<String>,
    /// The size of the machine code and the debug information that it wrote.
    pub(super) object_bytes: u64,
    /// In a rebuild, a hash of the files that the compiler read.
    pub(super) source_hash: Option<u64>,
    /// In a rebuild, whether it is a build script that has named no file or variable to watch.
    pub(super) watches_everything: bool,
    pub(super) circumstances: Environment,
    /// In a rebuild, the unit's last run, or else the last of the same target with other settings.
    #[serde(skip)]
    pub(super) previous: Option<Box<Note>>,
    #[serde(skip)]
    pub(super) changed_variable: Option<String>,
    #[serde(skip)]
    pub(super) flipped_features: Vec<String>,
    /// What a compiler printed that failed only under the profiler.
    pub(super) error_line: Option<String>,
    /// When the note was last written, by the file system's clock.
    #[serde(skip)]
    pub(super) written: Option<SystemTime>,
    #[serde(skip)]
    pub(super) last_run: LastRun,
}

impl Note {
    /// Reserves a unique path in `directory` for one unit's note.
    pub(super) fn reserve(directory: &Path) -> Result<PathBuf> {
        let placeholder = tempfile::Builder::new()
            .suffix(".reserved")
            .tempfile_in(directory)?
            .into_temp_path()
            .keep();
        Ok(placeholder.map_err(std::io::Error::from)?.with_extension(EXTENSION))
    }

    /// Returns true if the unit has left something in the cache.
    pub(super) fn builds(&self) -> bool {
        matches!(self.unit.kind, UnitKind::Compilation | UnitKind::BuildScript | UnitKind::Rustdoc)
    }

    /// Reads all notes in `directory`, sorted by start time.
    pub(super) fn read_all(directory: &Path) -> Result<Vec<Self>> {
        let mut notes = Vec::<Self>::new();
        for entry in fs::read_dir(directory)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == EXTENSION) {
                notes.push(Self { written: modified(&path), ..read_json(&path)? });
            }
        }
        notes.sort_by_key(|note| note.unit.start);
        Ok(notes)
    }
}
