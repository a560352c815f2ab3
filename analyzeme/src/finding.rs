//! Describes the damage in a profile.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Something wrong with a profile that could still be opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong.
    pub kind: FindingKind,
    /// The position of the first occurrence, in bytes from the start of the uncompressed file.
    #[serde(default)]
    pub offset: u64,
    /// The number of events known to be affected or lost.
    #[serde(default)]
    pub events: u64,
}

/// The type of a [`Finding`]. The finding's message explains the effect on the results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// The compressed data is truncated.
    DamagedCompression,
    /// The file ends inside a page.
    CutPage,
    /// A page header is invalid, so the pages after it cannot be located.
    InvalidPage,
    /// The file ends in zeros where data should be.
    ZeroedTail,
    /// The event stream ends inside an event.
    CutEvent,
    /// A stream does not start with its magic and the file's version.
    InvalidStreamHeader,
    /// There is no event stream.
    MissingEvents,
    /// There is no string data.
    MissingStrings,
    /// There is no string index.
    MissingIndex,
    /// The metadata is absent or does not parse.
    InvalidMetadata,
    /// The metadata says that the recorder writes a close mark, but there is none.
    Unfinished,
    /// Event records that are all zeros.
    ZeroedEvents,
    /// Intervals that end before they start.
    BackwardsIntervals,
    /// Intervals of one thread that overlap without nesting, or are out of order.
    TangledIntervals,
    /// Names that point outside the string data.
    UnwrittenStrings,
    /// Names that refer to themselves or are not UTF-8.
    InvalidStrings,
    /// Names that expand past the limits.
    OversizeStrings,
    /// No query has a name. The file is intact: rustc never wrote them.
    UnnamedQueries,
    /// Intervals that never ended, recorded by the mapped sink, the ring or the global profiler. The
    /// file is intact.
    OpenIntervals,
    /// The mapped sink's side file is truncated or damaged, or the profile is too short to be
    /// continued by it.
    DamagedSideFile,
    /// The side file belongs to another run, or has a version that this reader does not know.
    ForeignSideFile,
    /// The recorder could not read its counter for some events, or the counter had stopped.
    UnmeasuredEvents,
    /// The recorder could not store some events, most often because writes failed for a while.
    LostEvents,
    /// The ring sink has overwritten older events. The file is intact.
    Overwritten,
    /// The recording was paused for a while. The file is intact.
    Paused,
    /// A kind from a saved summary of a later version. It counts as damage.
    #[serde(other)]
    Unknown,
}

impl FindingKind {
    /// Returns true if the file is damaged, and false if the finding is only informational.
    pub fn is_damage(self) -> bool {
        !matches!(
            self,
            Self::UnnamedQueries | Self::OpenIntervals | Self::Overwritten | Self::Paused
        )
    }

    /// Returns the first clause of the explanation, which names the problem but not its handling.
    pub(crate) fn cause(self) -> &'static str {
        self.explanation().split(';').next().unwrap_or_default()
    }

    fn explanation(self) -> &'static str {
        match self {
            Self::DamagedCompression => {
                "the compressed data is truncated; the data before that is kept"
            }
            Self::CutPage => "the file is truncated inside a page; the data before that is kept",
            Self::InvalidPage => "a page header is invalid; the rest of the file is ignored",
            Self::ZeroedTail => {
                "the file ends in zeros, as after a crash or a full disk; they are ignored"
            }
            Self::CutEvent => "the last event is incomplete; it is ignored",
            Self::InvalidStreamHeader => {
                "a stream has a wrong header; its contents may be wrong too"
            }
            Self::MissingEvents => "no events were written; the program was probably killed early",
            Self::MissingStrings => {
                "the names were never written, probably because the program was killed; every event reads <unknown>"
            }
            Self::MissingIndex => {
                "the string index was never written; queries have no names and there is no metadata"
            }
            Self::InvalidMetadata => "the metadata is missing or invalid; wall time is assumed",
            Self::Unfinished => {
                "the recording did not finish; the program was killed, is still running or hit a write error, and only the mapped sink keeps its last events"
            }
            Self::ZeroedEvents => "some events are all zeros; analyses skip them",
            Self::BackwardsIntervals => "intervals end before they start; they count as length 0",
            Self::TangledIntervals => {
                "intervals overlap without nesting or are out of order; each moment counts toward the one that started last"
            }
            Self::UnwrittenStrings => "names point outside the string data and read <unknown>",
            Self::InvalidStrings => {
                "names refer to themselves or are not UTF-8, and read <invalid>"
            }
            Self::OversizeStrings => {
                "names exceed a limit (16 MiB for one, 1 GiB for all long ones, 256 MiB for all labels) and read <invalid>"
            }
            Self::UnnamedQueries => {
                "no query has a name: rustc writes the names last, so the compilation is still running or probably failed, crashed or was interrupted"
            }
            Self::OpenIntervals => "intervals never ended; they count up to the last time known",
            Self::DamagedSideFile => {
                "the profile was truncated or hit a write error, or the side file (.buffers) is truncated or damaged; only what passes its checks is kept"
            }
            Self::ForeignSideFile => {
                "the side file (.buffers) is from another run or a newer recorder, and is ignored; delete it, or update the reader"
            }
            Self::UnmeasuredEvents => {
                "the counter could not be read, or had stopped; these events have length 0, and those around them may count too little. Record again with a higher `ulimit -n`, no other user of the CPU's counters, and `taskset` to one kind of core"
            }
            Self::LostEvents => {
                "the recorder could not store some events, most often because the disk was full, or a ring no longer had their strings; the intervals around the gap count its time as self time, and names from that period may be empty"
            }
            Self::Overwritten => {
                "the ring has overwritten older events; `mmprof check` tells from when each thread is complete"
            }
            Self::Paused => {
                "the recording was paused for a while; what started then is missing, and counts as self time of any interval around it"
            }
            Self::Unknown => {
                "a later version reported a problem that this one does not know; update the reader"
            }
        }
    }
}

impl Finding {
    pub(crate) fn new(kind: FindingKind, offset: usize, events: usize) -> Self {
        Self { kind, offset: offset as u64, events: events as u64 }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.explanation())?;
        // These two are about the whole recording, not about a place in the file.
        if matches!(self.kind, FindingKind::Overwritten | FindingKind::Paused) {
            return Ok(());
        }
        write!(f, " (at byte {}", self.offset)?;
        match self.events {
            0 => f.write_str(")"),
            1 => f.write_str(", 1 event)"),
            events => write!(f, ", {events} events)"),
        }
    }
}

/// The events that share a fault.
pub(crate) struct Affected {
    pub(crate) kind: FindingKind,
    pub(crate) first_index: usize,
    pub(crate) count: usize,
}

/// The faults that a pass over the events found, sorted by kind. They can be added and merged in
/// any order.
#[derive(Default)]
pub(crate) struct EventFaults(pub(crate) Vec<Affected>);

impl EventFaults {
    #[cold]
    pub(crate) fn record(&mut self, kind: FindingKind, event_index: usize) {
        self.record_many(Affected { kind, first_index: event_index, count: 1 });
    }

    pub(crate) fn add(&mut self, other: Self) {
        other.0.into_iter().for_each(|affected| self.record_many(affected));
    }

    pub(crate) fn has(&self, kind: FindingKind) -> bool {
        self.0.iter().any(|affected| affected.kind == kind)
    }

    pub(crate) fn remove(&mut self, kind: FindingKind) {
        self.0.retain(|affected| affected.kind != kind);
    }

    fn record_many(&mut self, more: Affected) {
        match self.0.binary_search_by_key(&more.kind, |affected| affected.kind) {
            Ok(position) => {
                let affected = &mut self.0[position];
                affected.first_index = affected.first_index.min(more.first_index);
                affected.count += more.count;
            }
            Err(position) => self.0.insert(position, more),
        }
    }
}
