use crate::events::ProfilingData;
use crate::format::Version;
use crate::metadata::{Description, Metadata, epoch_nanos};
use crate::source::{Bytes, Source};
use measureme::format::index::IndexEntry;
use measureme::format::wide_event::{Values, WideEvent};
use measureme::format::writer::ProfileWriter;
use measureme::{EventId, MAX_SINGLE_VALUE};
use std::{fmt, io};

/// Builds a profile in memory with given timestamps, for tests. The profile starts at the Unix
/// epoch.
///
/// ```
/// let mut builder = analyzeme::ProfilingDataBuilder::new();
/// builder.interval("Query", "outer", 1, 0, 100, |inside| {
///     inside.interval("Query", "inner", 1, 10, 30, |_| {});
/// });
/// let results = builder.into_profiling_data().perform_analysis();
/// assert_eq!(results.query_data[0].self_time.as_nanos(), 80);
/// ```
pub struct ProfilingDataBuilder {
    writer: ProfileWriter<Vec<u8>>,
}

fn in_memory<T>(result: io::Result<T>) -> T {
    result.expect("writing to a `Vec` does not fail")
}

impl ProfilingDataBuilder {
    /// Starts a profile with no events.
    pub fn new() -> ProfilingDataBuilder {
        Self::with_metadata(Metadata {
            cmd: "test cmd".to_owned(),
            ..Description::default().metadata
        })
    }

    /// Starts a profile with no events and the given metadata.
    pub fn with_metadata(metadata: Metadata) -> ProfilingDataBuilder {
        let start_nanos = epoch_nanos::of(metadata.start_time);
        let description = Description { metadata, start_nanos, ..Description::default() };
        Self {
            writer: in_memory(ProfileWriter::start(Vec::new(), description.to_json().as_bytes())),
        }
    }

    /// Adds the events that `inner` adds, and then an interval.
    pub fn interval<F>(
        &mut self,
        event_kind: &str,
        event_id: &str,
        thread_id: u32,
        start_nanos: u64,
        end_nanos: u64,
        inner: F,
    ) -> &mut Self
    where
        F: FnOnce(&mut Self),
    {
        inner(self);
        self.add(
            event_kind,
            event_id,
            thread_id,
            Values::Interval { start: start_nanos, end: end_nanos },
        )
    }

    /// Adds an instant.
    pub fn instant(
        &mut self,
        event_kind: &str,
        event_id: &str,
        thread_id: u32,
        timestamp_nanos: u64,
    ) -> &mut Self {
        self.add(event_kind, event_id, thread_id, Values::Instant(timestamp_nanos))
    }

    /// Adds an integer.
    pub fn integer(
        &mut self,
        event_kind: &str,
        event_id: &str,
        thread_id: u32,
        value: u64,
    ) -> &mut Self {
        self.add(event_kind, event_id, thread_id, Values::Integer(value.min(MAX_SINGLE_VALUE)))
    }

    fn add(&mut self, kind: &str, id: &str, thread_id: u32, values: Values) -> &mut Self {
        let kind = in_memory(self.writer.string(kind.as_bytes()));
        let id = EventId::from_label(in_memory(self.writer.string(id.as_bytes())));
        in_memory(self.writer.event(WideEvent { kind, id, thread_id, values }));
        self
    }

    /// Returns the profile, with the events in the order in which they were added.
    pub fn into_profiling_data(self) -> ProfilingData {
        let bytes = in_memory(self.writer.finish(IndexEntry::close_mark()));
        ProfilingData::assemble(Source::plain(Bytes::Owned(bytes)), Version::V9)
    }
}

impl Default for ProfilingDataBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ProfilingDataBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProfilingDataBuilder").finish_non_exhaustive()
    }
}
