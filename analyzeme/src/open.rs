//! Opens a profile.

use crate::error::{BoxError, Origin, ReadError};
use crate::events::ProfilingData;
use crate::recover::SideFile;
use crate::source::{self, Bytes, Limits, Source, StreamCopy, find_profile};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

impl ProfilingData {
    /// Reads the profile that [`find_profile`] finds for `path_stem` into memory.
    ///
    /// The error is a [`ReadError`]. A file that is truncated or lacks a stream or its metadata is
    /// [rejected](ReadError::Incomplete). Use [`OpenOptions`] to salvage it.
    pub fn new(path_stem: &Path) -> Result<ProfilingData, BoxError> {
        let path = find_profile(path_stem);
        Ok(OpenOptions::new().open(&path)?.ensure_complete(Some(&path))?)
    }

    /// Like [`new`](Self::new), for a whole file that is already in memory. The path is used only
    /// in errors.
    pub fn from_paged_buffer(
        data: Vec<u8>,
        diagnostic_file_path: Option<&Path>,
    ) -> Result<ProfilingData, BoxError> {
        let data = OpenOptions::new().open_buffer(data, diagnostic_file_path)?;
        Ok(data.ensure_complete(diagnostic_file_path)?)
    }

    /// Fails if data is missing. Programs written for upstream do not check findings, so they need
    /// an error.
    fn ensure_complete(self, path: Option<&Path>) -> Result<Self, ReadError> {
        match self.container.missing_data() {
            Some(finding) => Err(ReadError::Incomplete { origin: Origin::new(path), finding }),
            None => Ok(self),
        }
    }
}

/// Opens a profile from a path, a buffer or a reader, and detects its compression.
///
/// A damaged profile is salvaged as far as possible, and [`findings`](ProfilingData::findings)
/// reports what is missing.
///
/// ```no_run
/// let data = analyzeme::OpenOptions::new().strict(true).map(true).open("app.mm_profdata")?;
/// # Ok::<(), analyzeme::ReadError>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct OpenOptions {
    strict: bool,
    map: bool,
    limits: Limits,
}

impl OpenOptions {
    /// Creates options that salvage a damaged profile and do not map the file.
    pub fn new() -> Self {
        Self { strict: false, map: false, limits: Limits::default() }
    }

    /// Makes any [`Finding`](crate::Finding) an error. Opening then reads every event.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Sets whether to map the file instead of reading it into memory. Mapping is faster, and needs
    /// little memory for a profile of any size.
    ///
    /// No other process may overwrite a mapped file. If one truncates it, the next access kills
    /// this process with `SIGBUS`. Appending, deleting and renaming are safe. This project's
    /// recorder deletes an old profile unless it has other links, but upstream's truncates it.
    /// Windows does not allow truncating a mapped file.
    pub fn map(self, map: bool) -> Self {
        Self { map, ..self }
    }

    /// Sets the maximum number of bytes to accept from a reader or a decompressor.
    ///
    /// The default is 64 GiB, and decompressed data must also stay under 256 MiB plus 250 times the
    /// compressed size. Real profiles have a ratio below 20. Calling this replaces both limits.
    pub fn max_size(self, bytes: u64) -> Self {
        Self { limits: Limits::exactly(bytes), ..self }
    }

    /// Opens exactly `path`. [`find_profile`] turns a stem into a path.
    ///
    /// If the mapped sink left a [side file](crate::find_side_file), its events are added, even if
    /// the program is still running. This copies the profile, to a temporary file if it exceeds 32
    /// MiB. The same goes for a [ring](measureme::Strategy::Ring), of which it takes a snapshot.
    pub fn open(self, path: impl AsRef<Path>) -> Result<ProfilingData, ReadError> {
        let path = path.as_ref();
        let origin = Origin::new(Some(path));
        let mut side_file = SideFile::read_beside(path);
        let source = loop {
            let source = source::from_path(path, self.map, self.limits)?;
            if side_file.as_mut().is_none_or(SideFile::is_consistent_with_profile) {
                break source;
            }
        };
        let mut data = ProfilingData::decode(source, &origin)?;
        if let Some(side_file) = side_file {
            data = side_file
                .add_to(data, self.limits.size)
                .map_err(|cause| ReadError::TemporaryFile { origin: origin.clone(), cause })?;
        }
        self.check(data, origin)
    }

    /// Opens a whole file that is already in memory. `name` appears in errors.
    pub fn open_buffer(
        self,
        bytes: Vec<u8>,
        name: Option<&Path>,
    ) -> Result<ProfilingData, ReadError> {
        self.open_copy(&StreamCopy(Arc::new(Bytes::Owned(bytes))), name)
    }

    #[doc(hidden)]
    pub fn open_copy(
        self,
        copy: &StreamCopy,
        name: Option<&Path>,
    ) -> Result<ProfilingData, ReadError> {
        let origin = Origin::new(name);
        self.decode(source::from_bytes(Arc::clone(&copy.0), &origin, self.limits)?, origin)
    }

    /// Reads `reader` to its end, into a temporary file if it exceeds 32 MiB. `name` appears in
    /// errors.
    pub fn open_reader(
        self,
        mut reader: impl Read,
        name: Option<&Path>,
    ) -> Result<ProfilingData, ReadError> {
        let origin = Origin::new(name);
        self.decode(source::from_reader(&mut reader, &origin, self.limits)?, origin)
    }

    fn decode(self, source: Source, origin: Origin) -> Result<ProfilingData, ReadError> {
        self.check(ProfilingData::decode(source, &origin)?, origin)
    }

    fn check(self, data: ProfilingData, origin: Origin) -> Result<ProfilingData, ReadError> {
        match self.strict.then(|| data.findings().first().copied()).flatten() {
            Some(finding) => Err(ReadError::Strict { origin, finding }),
            None => Ok(data),
        }
    }
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self::new()
    }
}
