//! What a recording reports when it ends.

use crate::os::exit::is_last_thread;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

/// Counts of what was written, lost and corrected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordingStats {
    /// Events that are known to be in storage. For a writer, they count once its `flush` has
    /// succeeded.
    pub events: u64,
    /// Bytes in storage, headers included.
    pub bytes: u64,
    /// Pages in storage.
    pub pages: u64,
    /// How often a caller waited for a full queue or for another thread's write.
    pub waits: u64,
    /// Events that are not known to have reached storage. They met an error, came after the close
    /// or in a forked child, or came from inside the writer while every buffer was full.
    pub discarded_events: u64,
    /// Bytes that did not reach storage.
    pub discarded_bytes: u64,
    /// Events stored without a name because a virtual id was above 100,000,000.
    pub unnamed_events: u64,
    /// Mappings left out because they did not lead from a virtual id to a concrete one.
    pub skipped_mappings: u64,
    /// Integers that did not fit in 48 bits, and times past 2^60, stored with the largest that
    /// fits.
    pub saturated_values: u64,
    /// Intervals that ended before they started, stored with length 0.
    pub clamped_intervals: u64,
    /// Events stored with length 0 because the counter could not be read, or had stood still.
    pub unmeasured_events: u64,
    /// Events moved later, with their length kept, because their thread id already had a later end.
    pub moved_events: u64,
}

/// Why the sink could not do what a caller asked, although its storage may be working.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// The caller runs in a forked child.
    Forked,
    /// The caller would have to wait, but is in the middle of a write.
    InsideWriter,
    /// The exit has stopped a thread that the caller would have to wait for.
    Exiting,
    /// The profile is being finished.
    Closed,
    /// There is no memory for a buffer.
    OutOfMemory,
}

impl Refusal {
    /// Returns `usual`, unless the calling thread is the last of an exiting process.
    pub(super) fn unless_exiting(usual: Self) -> Self {
        if is_last_thread() { Self::Exiting } else { usual }
    }
}

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Forked => io::Error::other(
                "this process is a fork of the one that created the profiler, and records nothing; \
                 create the profiler after the fork",
            ),
            Refusal::InsideWriter => io::Error::new(
                io::ErrorKind::Deadlock,
                "it was called from inside a profile's writer, where it cannot wait; call it from elsewhere",
            ),
            Refusal::Exiting => io::Error::other(
                "the exit has stopped a thread in the middle of recording; call `finish` before it",
            ),
            Refusal::Closed => io::Error::other("the profile is finished"),
            Refusal::OutOfMemory => io::ErrorKind::OutOfMemory.into(),
        }
    }
}

/// The reason why a profile is incomplete.
///
/// Most often this is an I/O error that has not passed yet, or that lasted long enough to cost
/// events. A forked child gets this error too, as does a recording that had no memory for a buffer.
#[derive(Clone, Debug)]
pub struct WriteError {
    pub(super) path: Option<PathBuf>,
    pub(super) cause: Arc<io::Error>,
    pub(super) stats: Box<RecordingStats>,
}

impl WriteError {
    /// Returns the profile's path, if the profiler opened it.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Returns the error of the operating system or the writer.
    pub fn io_error(&self) -> &io::Error {
        &self.cause
    }

    /// Returns what had been written and discarded when this error was returned.
    pub fn stats(&self) -> RecordingStats {
        *self.stats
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

impl std::error::Error for WriteError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.io_error())
    }
}

impl From<WriteError> for io::Error {
    fn from(error: WriteError) -> Self {
        io::Error::new(error.cause.kind(), error)
    }
}
