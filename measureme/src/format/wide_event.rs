//! Events whose times do not fit in the 48 bits of a record: after 78 hours, in nanoseconds.
//!
//! The record of such an event holds its values minus two [`Offsets`]. Its kind is an *alias*: a
//! string that only refers to the real kind, and for which marks in the index give the offsets. So
//! each record determines its own time, whatever its place in the file and whatever is lost around
//! it. Upstream's reader sees the same kinds, and times that start again from 0 in each period.

use super::ids::{EventId, STRING_REF_ENCODED_SIZE, STRING_REF_TAG, StringId, TERMINATOR};
use super::index::IndexEntry;
use super::page::Addr;
use super::raw_event::{MAX_INTERVAL_VALUE, MAX_SINGLE_VALUE, RawEvent};

/// The latest time that can be stored: 36 years, in nanoseconds. It leaves room for sums.
pub const MAX_TIME: u64 = 1 << 60;
const PERIOD: u64 = MAX_INTERVAL_VALUE + 1;

/// The top 16 bits of the ids of the two marks. The other 48 are the alias's address.
const FIRST_TAG: u64 = u16::from_le_bytes(*b"+A") as u64;
const SECOND_TAG: u64 = u16::from_le_bytes(*b"+B") as u64;
const ADDR_BITS: u32 = 48;

/// What a reader adds to the two values of a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Offsets {
    /// For a start, an instant or an integer.
    pub first: u64,
    /// For an end.
    pub second: u64,
}

impl Offsets {
    pub const NONE: Self = Self { first: 0, second: 0 };

    /// Returns the marks that give these offsets to the alias at `alias`.
    pub fn marks(self, alias: Addr) -> [IndexEntry; 2] {
        let mark = |tag: u64, offset| IndexEntry {
            id: StringId::new(tag << ADDR_BITS | alias.0),
            addr: Addr(offset),
        };
        [mark(FIRST_TAG, self.first), mark(SECOND_TAG, self.second)]
    }

    /// Returns the alias that `entry` gives an offset to, if it is such a mark.
    pub fn alias_in(entry: IndexEntry) -> Option<StringId> {
        let id = entry.id.as_u64();
        matches!(id >> ADDR_BITS, FIRST_TAG | SECOND_TAG)
            .then(|| StringId::from_addr(Addr(id & ((1 << ADDR_BITS) - 1))))
    }

    /// Sets an offset from a mark for which [`Self::alias_in`] returned an alias.
    pub fn apply(&mut self, mark: IndexEntry) {
        let is_first = mark.id.as_u64() >> ADDR_BITS == FIRST_TAG;
        *(if is_first { &mut self.first } else { &mut self.second }) = mark.addr.0.min(MAX_TIME);
    }
}

/// Returns the string data of an alias of `kind`.
pub fn alias_of(kind: StringId) -> [u8; STRING_REF_ENCODED_SIZE + 1] {
    let mut bytes = [TERMINATOR; STRING_REF_ENCODED_SIZE + 1];
    bytes[0] = STRING_REF_TAG;
    bytes[1..STRING_REF_ENCODED_SIZE].copy_from_slice(&kind.as_u64().to_le_bytes());
    bytes
}

/// An event's times or its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values {
    Interval { start: u64, end: u64 },
    Instant(u64),
    Integer(u64),
}

impl Values {
    /// Returns the end of an interval, or the time of an instant.
    pub fn end(self) -> Option<u64> {
        match self {
            Self::Interval { end: time, .. } | Self::Instant(time) => Some(time),
            Self::Integer(_) => None,
        }
    }
}

/// An event with its full values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WideEvent {
    pub kind: StringId,
    pub id: EventId,
    pub thread_id: u32,
    pub values: Values,
}

impl WideEvent {
    /// Returns the offsets of the event's record. Unless they are [`Offsets::NONE`], the record
    /// needs an alias as its kind.
    pub fn offsets(self) -> Offsets {
        let period_of = |value: u64| value.min(MAX_TIME) / PERIOD * PERIOD;
        match self.values {
            Values::Interval { start, end } => {
                let second = period_of(end.max(start));
                // Upstream's analyses panic on an end before the start. So an interval that began
                // in an earlier period is stored as starting with this one.
                Offsets { first: start.min(second), second }
            }
            Values::Instant(..=MAX_SINGLE_VALUE) | Values::Integer(..=MAX_SINGLE_VALUE) => {
                Offsets::NONE
            }
            Values::Instant(value) | Values::Integer(value) => {
                Offsets { first: period_of(value), second: period_of(value) }
            }
        }
    }

    /// Returns the record, with `kind` in place of the event's own. Values saturate at
    /// [`MAX_TIME`], and an end before the start is moved to the start.
    pub fn record(self, kind: StringId) -> RawEvent {
        let (Self { id, thread_id, .. }, Offsets { first, second }) = (self, self.offsets());
        let less = |value: u64, offset| value.min(MAX_TIME) - offset;
        match self.values {
            Values::Interval { start, end } => {
                let end = less(end.max(start), second);
                RawEvent::new_interval(kind, id, thread_id, less(start, first), end)
            }
            Values::Instant(time) => RawEvent::new_instant(kind, id, thread_id, less(time, first)),
            Values::Integer(value) => {
                RawEvent::new_integer(kind, id, thread_id, less(value, first))
            }
        }
    }
}
