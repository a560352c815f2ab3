//! The numbers by which events name strings.

/// The byte that ends a string.
pub const TERMINATOR: u8 = 0xFF;
/// The byte that starts a reference to another string.
pub const STRING_REF_TAG: u8 = 0xFE;
/// The length of a reference: its tag and an id.
pub const STRING_REF_ENCODED_SIZE: usize = 9;
/// The byte that precedes each argument in an event id.
pub const SEPARATOR_BYTE: &str = "\x1E";

pub const MAX_USER_VIRTUAL_STRING_ID: u64 = 100_000_000;
/// The virtual id of a profile's metadata.
pub const METADATA_STRING_ID: u64 = MAX_USER_VIRTUAL_STRING_ID + 1;
const INVALID_STRING_ID: u64 = METADATA_STRING_ID + 1;
/// The id of the string at address 0; later addresses count up from it.
pub const FIRST_REGULAR_STRING_ID: u64 = INVALID_STRING_ID + 1;

/// An offset into a stream, its header included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addr(pub u64);

impl Addr {
    /// Returns the offset as an index. On a 32-bit target it saturates.
    pub fn as_usize(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }
}

/// Names a string: *concrete* ids by its address, *virtual* ids by a number that the caller picks
/// and maps to a concrete id later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct StringId(u64);

impl StringId {
    /// Names nothing, and reads as `<unknown>`.
    pub const INVALID: StringId = StringId(INVALID_STRING_ID);

    /// Stands for a virtual id that did not fit, so that the profiler can count it. It is stored
    /// as [`Self::INVALID`].
    pub(crate) const OUT_OF_RANGE: StringId = StringId(u64::MAX);

    /// Returns the id with this number, as [`as_u64`](Self::as_u64) gave it.
    #[inline]
    pub fn new(id: impl Into<u64>) -> StringId {
        StringId(id.into())
    }

    /// Creates a virtual id. One above 100,000,000 cannot be stored: its events have no name, and
    /// are counted in [`RecordingStats::unnamed_events`](crate::RecordingStats::unnamed_events).
    #[inline]
    pub fn new_virtual(id: impl Into<u64>) -> StringId {
        match id.into() {
            id @ ..=MAX_USER_VIRTUAL_STRING_ID => StringId(id),
            _ => Self::OUT_OF_RANGE,
        }
    }

    /// Returns true if the id gets its string through a mapping.
    #[inline]
    pub fn is_virtual(self) -> bool {
        self.0 <= METADATA_STRING_ID
    }

    /// Returns the id's number.
    #[inline]
    pub const fn as_u64(self) -> u64 {
        self.0
    }

    /// Returns the concrete id of the string at `addr`.
    #[inline]
    pub fn from_addr(addr: Addr) -> StringId {
        StringId(addr.0.saturating_add(FIRST_REGULAR_STRING_ID))
    }

    /// Returns the address of a concrete id. Any other id gives 0, where no string can be.
    #[inline]
    pub fn to_addr(self) -> Addr {
        Addr(self.stored().0.saturating_sub(FIRST_REGULAR_STRING_ID))
    }

    /// Returns the id that stands for this one in a file.
    #[inline]
    pub(crate) fn stored(self) -> StringId {
        if self == Self::OUT_OF_RANGE { Self::INVALID } else { self }
    }
}

/// Names an event: a string that holds a label and any arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct EventId(StringId);

impl EventId {
    /// Names nothing, and reads as `<unknown>`.
    pub const INVALID: EventId = EventId(StringId::INVALID);

    /// Creates an event id without arguments.
    #[inline]
    pub fn from_label(label: StringId) -> EventId {
        EventId(label)
    }

    /// Creates an event id whose text is mapped later.
    #[inline]
    pub fn from_virtual(virtual_id: StringId) -> EventId {
        EventId(virtual_id)
    }

    /// Returns the id with this number, as [`as_u64`](Self::as_u64) gave it.
    #[inline]
    pub fn from_u64(raw_id: u64) -> EventId {
        EventId(StringId(raw_id))
    }

    /// Returns the string that holds the label and arguments.
    #[inline]
    pub fn to_string_id(self) -> StringId {
        self.0
    }

    /// Returns the id's number.
    #[inline]
    pub fn as_u64(self) -> u64 {
        self.0.0
    }

    /// Returns the id that represents this one in a file.
    #[inline]
    pub(crate) fn stored(self) -> EventId {
        EventId(self.0.stored())
    }
}
