//! One profile or saved summary, which can be read any number of times.

use super::CompilerStats;
use super::find::stem_of;
use crate::compiler::Details;
use crate::error::{Origin, ReadError};
use crate::events::ProfilingData;
use crate::metadata::Metadata;
use crate::open::OpenOptions;
use crate::recover::find_side_file;
use crate::source::{Bytes, Spool};
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A build may have hundreds of copies at once.
const COPY_MEMORY_LIMIT: u64 = 1 << 20;

/// One file of a [`Build`](super::Build), or a copy of a stream. It displays as its path.
#[derive(Clone)]
pub struct Input {
    path: PathBuf,
    copy: Option<Arc<Bytes>>,
    map: bool,
    group: Option<String>,
    stats: Option<CompilerStats>,
    details: Option<Box<Input>>,
}

impl Input {
    /// Exactly this file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), copy: None, map: false, group: None, stats: None, details: None }
    }

    /// Reads `reader` to its end; past 1 MiB, into a temporary file. `name` stands for its path.
    pub fn from_reader(name: impl Into<PathBuf>, reader: impl Read) -> Result<Self, ReadError> {
        let path = name.into();
        let origin = || Origin::new(Some(&path));
        let lacks_room = |cause| ReadError::TemporaryFile { origin: origin(), cause };
        let mut reader = BufReader::with_capacity(256 * 1024, reader);
        let mut spool = Spool::with_memory_limit(COPY_MEMORY_LIMIT);
        loop {
            let chunk = match reader.fill_buf() {
                Ok([]) => break,
                Ok(chunk) => chunk,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) => return Err(ReadError::Io { origin: origin(), cause }),
            };
            let len = chunk.len();
            spool.push(chunk).map_err(lacks_room)?;
            reader.consume(len);
        }
        let copy = Arc::new(spool.finish().map_err(lacks_room)?);
        Ok(Self { copy: Some(copy), ..Self::file(path) })
    }

    /// Whether to [map](OpenOptions::map) the file instead of reading it into memory.
    #[must_use]
    pub fn map(self, map: bool) -> Self {
        Self { map, ..self }
    }

    /// Puts `group/` before its crate's name, for a build that holds one crate in several places.
    #[must_use]
    #[doc(hidden)]
    pub fn in_group(self, group: impl Into<String>) -> Self {
        Self { group: Some(group.into()), ..self }
    }

    /// Gives a copy the statistics that a file would have beside it.
    #[must_use]
    #[doc(hidden)]
    pub fn with_stats(self, stats: CompilerStats) -> Self {
        Self { stats: Some(stats), ..self }
    }

    /// Gives a copy the `*.items.json` that a recording's file would have beside it.
    #[must_use]
    #[doc(hidden)]
    pub fn with_details(self, details: Input) -> Self {
        Self { details: Some(Box::new(details)), ..self }
    }

    pub(super) fn details_file(&self) -> Option<Input> {
        let beside = || Some(Details::path_beside(self.file_path()?)).filter(|path| path.exists());
        self.details.as_deref().cloned().or_else(|| beside().map(Self::file))
    }

    /// What `mmprof record` measured of its compiler.
    pub fn stats(&self) -> Option<CompilerStats> {
        self.stats.clone().or_else(|| CompilerStats::beside(self.file_path()?))
    }

    /// The file, or the name of a copy.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The mapped sink's [side file](find_side_file) that opening it will read.
    pub fn side_file(&self) -> Option<PathBuf> {
        find_side_file(self.file_path()?)
    }

    /// The bytes as they are stored.
    pub fn reader(&self) -> Result<Box<dyn Read + '_>, ReadError> {
        match &self.copy {
            Some(copy) => Ok(Box::new(&copy[..])),
            None => Ok(Box::new(File::open(&self.path).map_err(|cause| self.unreadable(cause))?)),
        }
    }

    /// Opens it as a profile, and salvages what it can of a damaged one.
    pub fn open(&self) -> Result<ProfilingData, ReadError> {
        self.open_with(OpenOptions::new().map(self.map))
    }

    /// Opens it as a profile, with other options.
    pub fn open_with(&self, options: OpenOptions) -> Result<ProfilingData, ReadError> {
        match &self.copy {
            Some(copy) => options.open_bytes(Arc::clone(copy), Some(&self.path)),
            None => options.open(&self.path),
        }
    }

    /// The [unit](Metadata::compiler_unit) that was compiled, or else the file's name without its
    /// process id. Any [group](Self::in_group) comes before it.
    pub fn crate_name(&self, metadata: Option<&Metadata>) -> String {
        let unit = || Some(metadata?.compiler_unit()?.to_string());
        if let Some(name) = self.stats().and_then(|stats| stats.crate_name).or_else(unit) {
            return self.qualify(&name);
        }
        let stem = stem_of(&self.path);
        let stem = stem.file_name().unwrap_or_default().to_string_lossy();
        let stem = stem.strip_suffix(".json").unwrap_or(&stem);
        // A process id that was taken has a number after it, as in `0000001_2`.
        let is_pid =
            |text: &str| text.len() > 2 && text.splitn(2, '_').all(|it| it.parse::<u32>().is_ok());
        let numbered = stem.rsplit_once('-').filter(|(_, number)| is_pid(number));
        self.qualify(numbered.map_or(stem, |(name, _)| name))
    }

    pub(super) fn qualify(&self, crate_name: &str) -> String {
        match &self.group {
            Some(group) => format!("{group}/{crate_name}"),
            None => crate_name.to_owned(),
        }
    }

    /// `None` for a copy, which has no files beside it.
    fn file_path(&self) -> Option<&Path> {
        self.copy.is_none().then_some(&self.path)
    }

    pub(super) fn origin(&self) -> Origin {
        Origin::new(Some(&self.path))
    }

    pub(super) fn unreadable(&self, cause: io::Error) -> ReadError {
        ReadError::Io { origin: self.origin(), cause }
    }
}

impl AsRef<Path> for Input {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Input");
        fields.field("path", &self.path).field("group", &self.group).finish_non_exhaustive()
    }
}
