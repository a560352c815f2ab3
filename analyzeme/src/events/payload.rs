//! An event's time or value, as upstream presents it.

use super::EventValue;
use measureme::RawEvent;
use std::time::{Duration, SystemTime};

/// An event's timestamp or integer value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EventPayload {
    /// An interval or an instant.
    Timestamp(Timestamp),
    /// A number, with no time.
    Integer(u64),
}

impl EventPayload {
    /// Reads the payload of a stored event, in a profile that started at `start_time`.
    #[inline]
    pub fn from_raw_event(raw_event: &RawEvent, start_time: SystemTime) -> Self {
        Self::of(EventValue::as_stored(raw_event), start_time)
    }

    #[inline]
    pub(super) fn of(value: EventValue, start_time: SystemTime) -> Self {
        let at = |nanos| time_after(start_time, nanos);
        match value {
            EventValue::Interval { start, end } => {
                Self::Timestamp(Timestamp::Interval { start: at(start), end: at(end) })
            }
            EventValue::Instant(time) => Self::Timestamp(Timestamp::Instant(at(time))),
            EventValue::Integer(value) => Self::Integer(value),
        }
    }

    /// Returns true if this is an interval and `other` lies within it, both ends included.
    pub fn contains(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Timestamp(Timestamp::Interval { start, end }), Self::Timestamp(other)) => {
                *start <= other.start() && other.end() <= *end
            }
            _ => false,
        }
    }

    /// Returns the length of an interval.
    pub fn duration(&self) -> Option<Duration> {
        self.timestamp()?.duration()
    }

    /// Returns true if this is an interval.
    pub fn is_interval(&self) -> bool {
        matches!(self, Self::Timestamp(Timestamp::Interval { .. }))
    }

    /// Returns true if this is an instant.
    pub fn is_instant(&self) -> bool {
        matches!(self, Self::Timestamp(Timestamp::Instant(_)))
    }

    /// Returns true if this is an integer.
    pub fn is_integer(&self) -> bool {
        self.integer().is_some()
    }

    /// Returns the timestamp of an interval or an instant.
    pub fn timestamp(&self) -> Option<Timestamp> {
        match *self {
            Self::Timestamp(timestamp) => Some(timestamp),
            Self::Integer(_) => None,
        }
    }

    /// Returns the value of an integer.
    pub fn integer(&self) -> Option<u64> {
        match *self {
            Self::Timestamp(_) => None,
            Self::Integer(value) => Some(value),
        }
    }
}

#[inline]
fn time_after(start_time: SystemTime, nanos: u64) -> SystemTime {
    start_time.checked_add(Duration::from_nanos(nanos)).unwrap_or(start_time)
}

/// When an event happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timestamp {
    /// A time range.
    Interval {
        /// The start time.
        start: SystemTime,
        /// The end time.
        end: SystemTime,
    },
    /// A point in time.
    Instant(SystemTime),
}

impl Timestamp {
    /// Reads the timestamp of a stored interval or instant, in a profile that started at
    /// `start_time`.
    #[inline]
    pub fn from_raw_event(raw_event: &RawEvent, start_time: SystemTime) -> Self {
        let at = |nanos| time_after(start_time, nanos);
        if raw_event.is_instant() {
            Self::Instant(at(raw_event.start_value()))
        } else {
            Self::Interval { start: at(raw_event.start_value()), end: at(raw_event.end_value()) }
        }
    }

    /// Returns true if this is an interval and `start <= t < end`.
    pub fn contains(&self, t: SystemTime) -> bool {
        (self.start()..self.end()).contains(&t)
    }

    /// Returns true if this is an instant.
    pub fn is_instant(&self) -> bool {
        matches!(self, Self::Instant(_))
    }

    /// Returns the start of an interval, or the time of an instant.
    pub fn start(&self) -> SystemTime {
        let (Self::Interval { start, .. } | Self::Instant(start)) = *self;
        start
    }

    /// Returns the end of an interval, or the time of an instant.
    pub fn end(&self) -> SystemTime {
        let (Self::Interval { end, .. } | Self::Instant(end)) = *self;
        end
    }

    /// Returns the length of an interval, or `None` if it ends before it starts.
    pub fn duration(&self) -> Option<Duration> {
        self.end().duration_since(self.start()).ok().filter(|_| !self.is_instant())
    }
}
