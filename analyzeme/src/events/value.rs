//! An event's time or value.

use crate::strings::AliasOffsets;
use measureme::RawEvent;
use measureme::format::wide_event::{MAX_TIME, Offsets};

/// An event's time or value. Times count from the start of the profiler, in the counter's unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EventValue {
    /// A time range. In a damaged file, it may end before it starts.
    Interval {
        /// The start time.
        start: u64,
        /// The end time.
        end: u64,
    },
    /// A point in time.
    Instant(u64),
    /// A number, with no time.
    Integer(u64),
}

impl EventValue {
    #[inline(always)]
    pub(crate) fn as_stored(raw: &RawEvent) -> Self {
        if raw.is_instant() {
            Self::Instant(raw.value())
        } else if raw.is_integer() {
            Self::Integer(raw.value())
        } else {
            Self::Interval { start: raw.start_value(), end: raw.end_value() }
        }
    }

    /// Returns a record's times or value, including any offsets beyond the 48 bits that it stores.
    #[inline(always)]
    pub(crate) fn with_offsets(raw: &RawEvent, offsets: &AliasOffsets) -> Self {
        if offsets.is_empty() {
            return Self::as_stored(raw);
        }
        Self::as_stored(raw).plus(offsets.get(&raw.event_kind).copied().unwrap_or_default())
    }

    fn plus(self, Offsets { first, second }: Offsets) -> Self {
        // Only a damaged mark can exceed the limit, and `repair` could not store such a time.
        let add = |value: u64, offset: u64| (value + offset).min(MAX_TIME);
        match self {
            Self::Interval { start, end } => {
                Self::Interval { start: add(start, first), end: add(end, second) }
            }
            Self::Instant(time) => Self::Instant(add(time, first)),
            Self::Integer(value) => Self::Integer(add(value, first)),
        }
    }

    /// Returns the start of an interval, or the value of an instant or integer.
    pub(crate) fn first(self) -> u64 {
        let (Self::Interval { start: first, .. } | Self::Instant(first) | Self::Integer(first)) =
            self;
        first
    }
}
