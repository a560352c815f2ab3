//! Events as upstream presents them. [`EventRef`](crate::EventRef) is cheaper.

use super::{EventPayload, Timestamp};
use std::borrow::Cow;
use std::time::{Duration, SystemTime};

/// An event with all its text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event<'a> {
    /// What sort of event this is, such as `Query`.
    pub event_kind: Cow<'a, str>,
    /// What it is about, such as `typeck`.
    pub label: Cow<'a, str>,
    /// Its arguments, such as a query key.
    pub additional_data: Vec<Cow<'a, str>>,
    /// Its time or value.
    pub payload: EventPayload,
    /// The thread id that it was recorded with.
    pub thread_id: u32,
}

impl Event<'_> {
    /// As [`EventPayload::contains`]. Threads are not compared.
    pub fn contains(&self, other: &Event<'_>) -> bool {
        self.payload.contains(&other.payload)
    }

    /// The length of an interval.
    pub fn duration(&self) -> Option<Duration> {
        self.payload.duration()
    }

    /// The value of an integer.
    pub fn integer(&self) -> Option<u64> {
        self.payload.integer()
    }
}

/// An event without its text, which [`ProfilingData::to_full_event`](crate::ProfilingData::to_full_event) adds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LightweightEvent {
    /// Its position among the file's events.
    pub event_index: usize,
    /// The thread id that it was recorded with.
    pub thread_id: u32,
    /// Its time or value.
    pub payload: EventPayload,
}

impl LightweightEvent {
    /// As [`EventPayload::contains`]. Threads are not compared.
    pub fn contains(&self, other: &LightweightEvent) -> bool {
        self.payload.contains(&other.payload)
    }

    /// The length of an interval.
    pub fn duration(&self) -> Option<Duration> {
        self.payload.duration()
    }

    /// The start of an interval, or the time of an instant.
    pub fn start(&self) -> Option<SystemTime> {
        self.timestamp().map(|timestamp| timestamp.start())
    }

    /// The end of an interval, or the time of an instant.
    pub fn end(&self) -> Option<SystemTime> {
        self.timestamp().map(|timestamp| timestamp.end())
    }

    /// The time of an interval or an instant.
    pub fn timestamp(&self) -> Option<Timestamp> {
        self.payload.timestamp()
    }
}
