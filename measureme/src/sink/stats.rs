//! What a recording reports when it ends.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

/// Counts of what was written, lost and corrected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordingStats {
    /// Events in storage.
    pub events: u64,
    /// Bytes in storage, headers included.
    pub bytes: u64,
    /// Pages in storage.
    pub pages: u64,
    /// How often a caller waited for a full queue or for another thread's write.
    pub waits: u64,
    /// Events that did not reach storage, because of an I/O error or because it was closed.
    pub discarded_events: u64,
    /// Bytes that did not reach storage.
    pub discarded_bytes: u64,
    /// Events stored without a name because a virtual id was above 100,000,000.
    pub unnamed_events: u64,
    /// Mappings left out because they did not lead from a virtual id to a concrete one.
    pub skipped_mappings: u64,
    /// Events whose value did not fit in 48 bits, stored with the largest that does.
    pub saturated_values: u64,
    /// Intervals that ended before they started, stored with length 0.
    pub clamped_intervals: u64,
    /// Events stored with length 0 because their thread could not read the counter.
    pub unmeasured_events: u64,
}

/// The first I/O error of a recording. Nothing is written after it, and a file is cut back to its
/// last whole page.
#[derive(Clone, Debug)]
pub struct WriteError {
    pub(super) path: Option<PathBuf>,
    pub(super) cause: Arc<io::Error>,
    pub(super) stats: Box<RecordingStats>,
}

impl WriteError {
    /// The profile's path, if the profiler opened it.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// What the operating system or the writer said.
    pub fn io_error(&self) -> &io::Error {
        &self.cause
    }

    /// What had been written and discarded when this error was returned.
    pub fn stats(&self) -> RecordingStats {
        *self.stats
    }

    /// Tells the user, for callers that cannot return the error. Unlike `eprintln!`, this does not
    /// panic when standard error is closed.
    pub(crate) fn report(&self) {
        let line = format!("warning: measureme: {self}\n");
        let _ = io::Write::write_all(&mut io::stderr(), line.as_bytes());
    }
}

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cannot write the profile")?;
        if let Some(path) = &self.path {
            write!(f, " `{}`", path.display())?;
        }
        let RecordingStats { events, discarded_events, discarded_bytes, .. } = *self.stats;
        write!(
            f,
            ": {}; {events} events were kept, {discarded_events} events and {discarded_bytes} bytes discarded",
            self.cause
        )
    }
}

impl std::error::Error for WriteError {}

impl From<WriteError> for io::Error {
    fn from(error: WriteError) -> Self {
        io::Error::new(error.cause.kind(), error)
    }
}
