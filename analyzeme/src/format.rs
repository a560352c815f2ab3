//! The format versions, which differ only in the width of ids and in one marker.

use crate::error::{Origin, ReadError};
use measureme::file_header::{FILE_HEADER_SIZE, FILE_MAGIC_TOP_LEVEL, Header};
use measureme::format::field;
use measureme::format::index::IndexEntry;
use measureme::{Addr, EventId, MAX_INTERVAL_VALUE, PageTag, RawEvent, StringId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    V7 = 7,
    V8 = 8,
    V9 = 9,
}

impl Version {
    /// Reads the version from the start of a file, or explains why it is not a readable profile.
    pub(crate) fn of_file(bytes: &[u8], origin: &Origin) -> Result<Self, ReadError> {
        let origin = origin.clone();
        let magic = &bytes[..bytes.len().min(FILE_MAGIC_TOP_LEVEL.len())];
        if PageTag::ALL.iter().any(|tag| tag.magic() == magic) {
            return Err(ReadError::ThreeFileFormat { origin });
        }
        if !FILE_MAGIC_TOP_LEVEL.starts_with(magic) {
            let start = bytes[..bytes.len().min(FILE_HEADER_SIZE)].to_vec();
            return Err(ReadError::NotAProfile { origin, start });
        }
        match Header::parse(bytes).map(|header| header.version) {
            None => Err(ReadError::Empty { origin }),
            Some(version @ ..7) => Err(ReadError::OlderVersion { origin, version }),
            Some(7) => Ok(Self::V7),
            Some(8) => Ok(Self::V8),
            Some(9) => Ok(Self::V9),
            Some(version) => Err(ReadError::NewerVersion { origin, version }),
        }
    }

    /// Returns the size of an id or an address in bytes.
    #[inline(always)]
    pub(crate) fn id_size(self) -> usize {
        if self == Self::V9 { 8 } else { 4 }
    }

    #[inline(always)]
    pub(crate) fn event_size(self) -> usize {
        2 * self.id_size() + 16
    }

    pub(crate) fn index_entry_size(self) -> usize {
        2 * self.id_size()
    }

    #[inline]
    pub(crate) fn record_size(self, tag: PageTag) -> usize {
        match tag {
            PageTag::Events => self.event_size(),
            PageTag::StringData => 1,
            PageTag::StringIndex => self.index_entry_size(),
        }
    }

    #[inline(always)]
    pub(crate) fn read_id(self, bytes: &[u8], offset: usize) -> u64 {
        match self {
            Self::V9 => u64::from_le_bytes(field(bytes, offset)),
            _ => u32::from_le_bytes(field(bytes, offset)).into(),
        }
    }

    #[inline(always)]
    pub(crate) fn read_index_entry(self, record: &[u8]) -> IndexEntry {
        match record.first_chunk() {
            Some(record) if self == Self::V9 => IndexEntry::from_bytes(record),
            _ => IndexEntry {
                id: StringId::new(self.read_id(record, 0)),
                addr: Addr(self.read_id(record, 4)),
            },
        }
    }

    /// Decodes `record`, which has [`Self::event_size`] bytes, without adjusting for the version.
    #[inline(always)]
    pub(crate) fn read_event_as_stored(self, record: &[u8]) -> RawEvent {
        if self == Self::V9 {
            return RawEvent::deserialize(record);
        }
        let word = |offset| u32::from_le_bytes(field(record, offset));
        RawEvent {
            event_kind: StringId::new(word(0)),
            event_id: EventId::from_u64(word(4).into()),
            thread_id: word(8),
            payload1_lower: word(12),
            payload2_lower: word(16),
            payloads_upper: word(20),
        }
    }

    #[inline(always)]
    pub(crate) fn read_event(self, record: &[u8]) -> RawEvent {
        let event = self.read_event_as_stored(record);
        // Version 7 has no integers, so their marker is an end time there, one past today's
        // maximum.
        if self == Self::V7 && event.is_integer() {
            return RawEvent { payload2_lower: MAX_INTERVAL_VALUE as u32, ..event };
        }
        event
    }

    /// Converts an event or index entry from version 9 to this version, and appends it. Both start
    /// with two ids.
    #[cfg(feature = "zstd")]
    #[inline(always)]
    pub(crate) fn append_record<const N: usize>(self, record: &[u8; N], output: &mut Vec<u8>) {
        if self == Self::V9 {
            return output.extend_from_slice(record);
        }
        for part in [&record[..4], &record[8..12], &record[16..]] {
            output.extend_from_slice(part);
        }
    }
}
