//! The 32-byte record of one event.

use super::ids::{EventId, StringId};
use byteorder::{ByteOrder, LittleEndian};

pub const EVENT_SIZE: usize = size_of::<RawEvent>();

/// The largest instant or integer that an event can hold.
pub const MAX_SINGLE_VALUE: u64 = (1 << 48) - 1;
/// The largest start or end of an interval. The two values above it mark the other events.
pub const MAX_INTERVAL_VALUE: u64 = MAX_SINGLE_VALUE - 2;

pub const INSTANT_MARKER: u64 = MAX_SINGLE_VALUE;
pub const INTEGER_MARKER: u64 = MAX_SINGLE_VALUE - 1;

/// An event as it is stored: two ids, a thread and two 48-bit values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct RawEvent {
    /// What sort of event this is, such as `Query`.
    pub event_kind: StringId,
    /// Its label and arguments.
    pub event_id: EventId,
    /// The thread id that the caller gave.
    pub thread_id: u32,
    /// The low 32 bits of the start, instant or integer.
    pub payload1_lower: u32,
    /// The low 32 bits of the end, or of the marker of an instant or integer.
    pub payload2_lower: u32,
    /// The high 16 bits of the first value, above those of the second.
    pub payloads_upper: u32,
}

impl RawEvent {
    /// Creates an interval. Values saturate at [`MAX_INTERVAL_VALUE`], and an end before the start
    /// is moved to the start.
    #[inline]
    pub fn new_interval(
        event_kind: StringId,
        event_id: EventId,
        thread_id: u32,
        start: u64,
        end: u64,
    ) -> Self {
        let start = start.min(MAX_INTERVAL_VALUE);
        Self::pack(event_kind, event_id, thread_id, start, end.clamp(start, MAX_INTERVAL_VALUE))
    }

    /// Creates an instant, which saturates at [`MAX_SINGLE_VALUE`].
    #[inline]
    pub fn new_instant(
        event_kind: StringId,
        event_id: EventId,
        thread_id: u32,
        instant: u64,
    ) -> Self {
        Self::pack(event_kind, event_id, thread_id, instant.min(MAX_SINGLE_VALUE), INSTANT_MARKER)
    }

    /// Creates an integer, which saturates at [`MAX_SINGLE_VALUE`].
    #[inline]
    pub fn new_integer(
        event_kind: StringId,
        event_id: EventId,
        thread_id: u32,
        value: u64,
    ) -> Self {
        Self::pack(event_kind, event_id, thread_id, value.min(MAX_SINGLE_VALUE), INTEGER_MARKER)
    }

    /// Builds a record from two values, which must fit in 48 bits.
    #[inline(always)]
    pub(crate) fn pack(
        event_kind: StringId,
        event_id: EventId,
        thread_id: u32,
        a: u64,
        b: u64,
    ) -> Self {
        RawEvent {
            event_kind,
            event_id,
            thread_id,
            payload1_lower: a as u32,
            payload2_lower: b as u32,
            payloads_upper: ((a >> 32) << 16 | b >> 32) as u32,
        }
    }

    /// Returns the start of an interval, or the time of an instant.
    #[inline]
    pub fn start_value(&self) -> u64 {
        u64::from(self.payloads_upper >> 16) << 32 | u64::from(self.payload1_lower)
    }

    /// Returns the end of an interval.
    #[inline]
    pub fn end_value(&self) -> u64 {
        u64::from(self.payloads_upper & 0xFFFF) << 32 | u64::from(self.payload2_lower)
    }

    /// Returns the value of an integer event, or the time of an instant.
    #[inline]
    pub fn value(&self) -> u64 {
        self.start_value()
    }

    /// Returns true if this is an instant.
    #[inline]
    pub fn is_instant(&self) -> bool {
        self.end_value() == INSTANT_MARKER
    }

    /// Returns true if this is an integer.
    #[inline]
    pub fn is_integer(&self) -> bool {
        self.end_value() == INTEGER_MARKER
    }

    /// Writes the record to the first 32 of `bytes`.
    ///
    /// # Panics
    ///
    /// If there are fewer.
    #[inline]
    pub fn serialize(&self, bytes: &mut [u8]) {
        let (event_kind, event_id) = (self.event_kind.stored(), self.event_id.stored());
        bytes[..EVENT_SIZE].copy_from_slice(&Self { event_kind, event_id, ..*self }.to_bytes());
    }

    /// Reads a record from the first 32 of `bytes`.
    ///
    /// # Panics
    ///
    /// If there are fewer.
    #[inline]
    pub fn deserialize(bytes: &[u8]) -> RawEvent {
        let bytes = &bytes[..EVENT_SIZE];
        RawEvent {
            event_kind: StringId::new(LittleEndian::read_u64(bytes)),
            event_id: EventId::from_u64(LittleEndian::read_u64(&bytes[8..])),
            thread_id: LittleEndian::read_u32(&bytes[16..]),
            payload1_lower: LittleEndian::read_u32(&bytes[20..]),
            payload2_lower: LittleEndian::read_u32(&bytes[24..]),
            payloads_upper: LittleEndian::read_u32(&bytes[28..]),
        }
    }

    #[inline(always)]
    pub(crate) fn to_bytes(self) -> [u8; EVENT_SIZE] {
        let mut bytes = [0; EVENT_SIZE];
        LittleEndian::write_u64(&mut bytes, self.event_kind.as_u64());
        LittleEndian::write_u64(&mut bytes[8..], self.event_id.as_u64());
        LittleEndian::write_u32(&mut bytes[16..], self.thread_id);
        LittleEndian::write_u32(&mut bytes[20..], self.payload1_lower);
        LittleEndian::write_u32(&mut bytes[24..], self.payload2_lower);
        LittleEndian::write_u32(&mut bytes[28..], self.payloads_upper);
        bytes
    }
}

/// Returns the record of any ids and 48-bit values, also of those that the constructors would
/// correct.
#[inline(always)]
pub fn record(kind: StringId, id: EventId, thread_id: u32, a: u64, b: u64) -> [u8; EVENT_SIZE] {
    RawEvent::pack(kind, id, thread_id, a, b).to_bytes()
}

impl Default for RawEvent {
    fn default() -> Self {
        Self::pack(StringId::INVALID, EventId::INVALID, 0, 0, 0)
    }
}
