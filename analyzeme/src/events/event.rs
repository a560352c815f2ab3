//! Events as upstream presents them. [`EventRef`](crate::EventRef) is cheaper.

use super::{EventPayload, Timestamp};
use std::borrow::Cow;
use std::time::{Duration, SystemTime};

/// An event with all its text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event<'a> {
    /// The event kind, such as `Query`.
    pub event_kind: Cow<'a, str>,
    /// The label, such as `typeck`.
    pub label: Cow<'a, str>,
    /// The arguments, such as a query key.
    pub additional_data: Vec<Cow<'a, str>>,
    /// The time or value.
    pub payload: EventPayload,
    /// The id of the thread that recorded the event.
    pub thread_id: u32,
}

impl Event<'_> {
    /// See [`EventPayload::contains`]. Threads are not compared.
    pub fn contains(&self, other: &Event<'_>) -> bool {
        self.payload.contains(&other.payload)
    }

    /// Returns the length of an interval.
    pub fn duration(&self) -> Option<Duration> {
        self.payload.duration()
    }

    /// Returns the value of an integer.
    pub fn integer(&self) -> Option<u64> {
        self.payload.integer()
    }
}

/// An event without its text, which [`ProfilingData::to_full_event`](crate::ProfilingData::to_full_event) adds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LightweightEvent {
    /// The index among the file's events.
    pub event_index: usize,
    /// The id of the thread that recorded the event.
    pub thread_id: u32,
    /// The time or value.
    pub payload: EventPayload,
}

impl LightweightEvent {
    /// See [`EventPayload::contains`]. Threads are not compared.
    pub fn contains(&self, other: &LightweightEvent) -> bool {
        self.payload.contains(&other.payload)
    }

    /// Returns the length of an interval.
    pub fn duration(&self) -> Option<Duration> {
        self.payload.duration()
    }

    /// Returns the start of an interval, or the time of an instant.
    pub fn start(&self) -> Option<SystemTime> {
        self.timestamp().map(|timestamp| timestamp.start())
    }

    /// Returns the end of an interval, or the time of an instant.
    pub fn end(&self) -> Option<SystemTime> {
        self.timestamp().map(|timestamp| timestamp.end())
    }

    /// Returns the timestamp of an interval or an instant.
    pub fn timestamp(&self) -> Option<Timestamp> {
        self.payload.timestamp()
    }
}
