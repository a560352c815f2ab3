//! One profile or saved summary, which can be read any number of times.

use super::json::{parse_versioned, starts_as_json};
use super::names::{details_path, stem_of};
use super::stats::CompilerStats;
use super::unit_name::CompilerUnit;
use crate::error::{BoxError, BuildError};
use crate::notice::{Notice, Notify};
use crate::os::{access, mapping};
use crate::redact;
use analyzeme::export::FoldedStacks;
use analyzeme::unstable::{Details, StreamCopy, is_in_use, is_ring, starts_as_ring};
use analyzeme::{
    Compression, Filter, Metadata, OpenOptions, Origin, PackError, PackSizes, ProfilingData,
    ReadError, find_side_file,
};
use serde::de::DeserializeOwned;
use std::fmt;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

/// One file of a [`Build`](crate::Build), or a copy of a stream. It is displayed as its path.
#[derive(Clone)]
pub struct Input {
    path: PathBuf,
    copy: Option<StreamCopy>,
    map: bool,
    group: Option<String>,
    stats: Option<CompilerStats>,
    details: Option<Box<Input>>,
}

impl Input {
    /// Creates an input for exactly this file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let input = Self::named(path.into(), None);
        access::limit_by_path(&input.path);
        input
    }

    /// Reads standard input to its end.
    #[doc(hidden)]
    pub fn standard_input() -> Result<Self, ReadError> {
        access::limit_by_standard_input();
        Self::from_reader("standard input", std::io::stdin().lock())
    }

    fn named(path: PathBuf, copy: Option<StreamCopy>) -> Self {
        Self { path, copy, map: false, group: None, stats: None, details: None }
    }

    /// Reads `reader` to its end, spilling to a temporary file past 1 MiB. `name` serves as the
    /// path.
    pub fn from_reader(name: impl Into<PathBuf>, reader: impl Read) -> Result<Self, ReadError> {
        let path = name.into();
        let copy = StreamCopy::read(reader, &path)?;
        Ok(Self::named(path, Some(copy)))
    }

    /// Sets whether to [map](OpenOptions::map) the file instead of reading it into memory.
    #[must_use]
    pub fn map(self, map: bool) -> Self {
        Self { map, ..self }
    }

    /// Prefixes the crate's name with `group/`, for a build that holds the same crate several
    /// times.
    #[must_use]
    #[doc(hidden)]
    pub fn in_group(self, group: impl Into<String>) -> Self {
        Self { group: Some(group.into()), ..self }
    }

    /// Attaches the statistics that a file would have beside it.
    #[must_use]
    #[doc(hidden)]
    pub fn with_stats(self, stats: CompilerStats) -> Self {
        Self { stats: Some(stats), ..self }
    }

    /// Attaches the `*.items.json` that a recording's file would have beside it.
    #[must_use]
    #[doc(hidden)]
    pub fn with_details(self, details: Input) -> Self {
        Self { details: Some(Box::new(details)), ..self }
    }

    /// Reads what a recording knows of the profile's items. The result is empty if there is no such
    /// file.
    pub(crate) fn details(&self) -> Result<Details, BuildError> {
        let beside = || Some(details_path(self.file_path()?)).filter(|path| path.exists());
        let Some(file) = self.details.as_deref().cloned().or_else(|| beside().map(Self::file))
        else {
            return Ok(Details::default());
        };
        let invalid = |cause| BuildError::NotItemDetails { origin: file.origin(), cause };
        let newer = |version| invalid(format!("it has version {version}; update mmprof").into());
        let details = file.parse_versioned(Details::VERSION, newer, invalid)?;
        details.ok_or_else(|| invalid("it is not a JSON object".into()))
    }

    /// Like [`details`](Self::details), but adds any error to `faults`, since the profile is still
    /// usable.
    pub(crate) fn details_or_none(&self, faults: &mut Vec<BuildError>) -> Details {
        self.details().map_err(|fault| faults.push(fault)).unwrap_or_default()
    }

    /// Returns true if the input starts like a JSON object.
    pub(crate) fn is_json(&self) -> Result<bool, BuildError> {
        starts_as_json(&mut self.reader()?, &self.path, &mut Vec::new())
    }

    pub(crate) fn parse_versioned<T: DeserializeOwned>(
        &self,
        known: u64,
        newer: impl Fn(u64) -> BuildError,
        invalid: impl Fn(BoxError) -> BuildError,
    ) -> Result<Option<T>, BuildError> {
        parse_versioned(self.reader()?, &self.path, known, newer, invalid)
    }

    /// Adds the stacks of `data`, which was opened from this input, with an item in each frame. If
    /// a recording made it, the items have their names from the source, and LLVM's functions have
    /// frames.
    ///
    /// If the recording's item file is damaged, this still adds the stacks, and returns the error.
    pub fn add_stacks_with_items(
        &self,
        stacks: &mut FoldedStacks,
        data: &ProfilingData,
        root: &str,
        filter: &Filter,
    ) -> Result<(), BuildError> {
        let mut faults = Vec::new();
        stacks.add_with_details(data, Some(&self.details_or_none(&mut faults)), root, filter);
        faults.pop().map_or(Ok(()), Err)
    }

    /// Packs the uncompressed bytes as they are, even if damaged, including any side file's data. Of
    /// a ring, it packs a snapshot.
    #[doc(hidden)]
    pub fn pack(&self, out: &mut dyn Write, notify: Notify<'_>) -> Result<PackSizes, BuildError> {
        let failed = |cause| BuildError::Pack { origin: self.origin(), cause };
        let mut start = Vec::new();
        self.reader()?.take(8).read_to_end(&mut start).map_err(PackError::Read).map_err(failed)?;
        // Streaming a plain file keeps it out of memory.
        if Compression::detect(&start).is_none()
            && !starts_as_ring(&start)
            && self.side_file().is_none()
        {
            return analyzeme::pack(self.reader()?, out).map_err(failed);
        }
        let data = self.open_verbatim()?;
        Notice::of_findings(self, &data.findings_in_intervals(&Filter::new()), notify);
        analyzeme::pack(data.as_bytes(), out).map_err(failed)
    }

    /// Returns what `mmprof record` measured of the compiler process.
    pub fn stats(&self) -> Option<CompilerStats> {
        self.stats.clone().or_else(|| CompilerStats::beside(self.file_path()?))
    }

    /// Returns the file's path, or the name given to a stream.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the mapped sink's [side file](find_side_file), if opening the profile will read one.
    pub fn side_file(&self) -> Option<PathBuf> {
        find_side_file(self.file_path()?)
    }

    /// Returns true if the input is the file of a ring whose program has not closed it.
    #[doc(hidden)]
    pub fn is_ring(&self) -> bool {
        self.file_path().is_some_and(is_ring)
    }

    /// Returns true if a recorder is writing the file.
    #[doc(hidden)]
    pub fn is_in_use(&self) -> bool {
        self.file_path()
            .is_some_and(|path| File::open(path).is_ok_and(|file| is_in_use(&file, path)))
    }

    /// Returns a reader of the stored bytes, without decompressing them.
    pub fn reader(&self) -> Result<Box<dyn Read + '_>, ReadError> {
        match &self.copy {
            Some(copy) => Ok(Box::new(copy.as_bytes())),
            None => Ok(Box::new(
                File::open(&self.path).map_err(|cause| ReadError::io(&self.path, cause))?,
            )),
        }
    }

    /// Opens the input as a profile, and salvages what it can of a damaged one.
    ///
    /// Its command line, and the arguments of rustc's events, are reduced to what may be shared.
    /// Unless `mmprof record` has done that already, it takes a copy of the profile.
    pub fn open(&self) -> Result<ProfilingData, ReadError> {
        self.redacted(self.open_verbatim()?)
    }

    /// Like [`open`](Self::open), but leaves the profile as it is stored.
    pub fn open_verbatim(&self) -> Result<ProfilingData, ReadError> {
        // A ring may change at any time, and is never mapped.
        let is_watched =
            self.file_path().is_some_and(|path| !is_ring(path) && mapping::watch(path));
        self.open_verbatim_with(OpenOptions::new().map(self.map || is_watched))
    }

    /// Like [`open`](Self::open), but with other options.
    pub fn open_with(&self, options: OpenOptions) -> Result<ProfilingData, ReadError> {
        self.redacted(self.open_verbatim_with(options)?)
    }

    fn open_verbatim_with(&self, options: OpenOptions) -> Result<ProfilingData, ReadError> {
        match &self.copy {
            Some(copy) => options.open_copy(copy, Some(&self.path)),
            None => options.open(&self.path),
        }
    }

    fn redacted(&self, data: ProfilingData) -> Result<ProfilingData, ReadError> {
        redact::redacted(data).map_err(|cause| ReadError::temporary_file(self.origin(), cause))
    }

    /// Returns the name of the compiled [unit](CompilerUnit), or else the file name without its
    /// process id. Any [group](Self::in_group) is prepended.
    pub fn crate_name(&self, metadata: Option<&Metadata>) -> String {
        let unit = || Some(CompilerUnit::of(metadata?)?.to_string());
        if let Some(name) = self.stats().and_then(|stats| stats.crate_name).or_else(unit) {
            return self.qualify(&name);
        }
        let stem = stem_of(&self.path);
        let stem = stem.file_name().unwrap_or_default().to_string_lossy();
        let stem = stem.strip_suffix(".json").unwrap_or(&stem);
        // A reused process id has a numeric suffix, as in `0000001_2`.
        let is_pid =
            |text: &str| text.len() > 2 && text.splitn(2, '_').all(|it| it.parse::<u32>().is_ok());
        let numbered = stem.rsplit_once('-').filter(|(_, number)| is_pid(number));
        self.qualify(numbered.map_or(stem, |(name, _)| name))
    }

    pub(crate) fn group(&self) -> Option<&str> {
        self.group.as_deref()
    }

    pub(crate) fn qualify(&self, crate_name: &str) -> String {
        match &self.group {
            Some(group) => format!("{group}/{crate_name}"),
            None => crate_name.to_owned(),
        }
    }

    /// Returns `None` for a copied stream, which has no files beside it.
    fn file_path(&self) -> Option<&Path> {
        self.copy.is_none().then_some(&self.path)
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin::new(Some(&self.path))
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
