//! Entries of the string index, and the marks that are stored among them.

use super::ids::{Addr, StringId};
use byteorder::{ByteOrder, LittleEndian};

pub const INDEX_ENTRY_SIZE: usize = 16;

/// The id of the entry that ends a finished profile. Upstream skips ids above the virtual range.
pub const CLOSE_MARK_ID: u64 = u64::from_le_bytes(*b"FINISHED");
/// The id of an entry whose address is the number of events that a side file has added.
pub const RECOVERED_MARK_ID: u64 = u64::from_le_bytes(*b"RECOVERY");
/// The id of an entry whose address is the index of an event: an interval that never ended.
pub const OPEN_MARK_ID: u64 = u64::from_le_bytes(*b"NOTENDED");
/// The id of entries whose greatest address is the number of events that could not be measured.
pub const UNMEASURED_MARK_ID: u64 = u64::from_le_bytes(*b"NOTCOUNT");
/// The id of entries whose greatest address is the number of events that the profile lacks.
pub const LOST_MARK_ID: u64 = u64::from_le_bytes(*b"NOTSAVED");
/// The id of entries whose greatest address is the time at which the recording ended.
pub const LAST_TIME_MARK_ID: u64 = u64::from_le_bytes(*b"LASTTIME");
/// The id of an entry that says that the recording was paused for a while.
pub const PAUSE_MARK_ID: u64 = u64::from_le_bytes(*b"HADPAUSE");
pub const MARK_IDS: [u64; 7] = [
    PAUSE_MARK_ID,
    LAST_TIME_MARK_ID,
    CLOSE_MARK_ID,
    LOST_MARK_ID,
    RECOVERED_MARK_ID,
    OPEN_MARK_ID,
    UNMEASURED_MARK_ID,
];
/// The high half of the id of an entry whose address is that of a name. The low half is a thread
/// id.
const THREAD_NAME_TAG: u32 = u32::from_le_bytes(*b"NAME");
/// The same for an entry whose address is the time from which that thread has all its events.
const COMPLETE_FROM_TAG: u32 = u32::from_le_bytes(*b"FROM");
/// In such an entry, this stands for every thread, also those that have no event left.
pub const ALL_THREADS: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexEntry {
    pub id: StringId,
    pub addr: Addr,
}

impl IndexEntry {
    pub fn close_mark() -> Self {
        Self { id: StringId::new(CLOSE_MARK_ID), addr: Addr(0) }
    }

    pub fn recovered_mark(events: u64) -> Self {
        Self { id: StringId::new(RECOVERED_MARK_ID), addr: Addr(events) }
    }

    pub fn open_mark(event_index: u64) -> Self {
        Self { id: StringId::new(OPEN_MARK_ID), addr: Addr(event_index) }
    }

    pub fn unmeasured_mark(events: u64) -> Self {
        Self { id: StringId::new(UNMEASURED_MARK_ID), addr: Addr(events) }
    }

    pub fn lost_mark(events: u64) -> Self {
        Self { id: StringId::new(LOST_MARK_ID), addr: Addr(events) }
    }

    pub fn last_time_mark(time: u64) -> Self {
        Self { id: StringId::new(LAST_TIME_MARK_ID), addr: Addr(time) }
    }

    pub fn thread_name_mark(thread_id: u32, name: Addr) -> Self {
        let id = u64::from(THREAD_NAME_TAG) << 32 | u64::from(thread_id);
        Self { id: StringId::new(id), addr: name }
    }

    pub fn pause_mark() -> Self {
        Self { id: StringId::new(PAUSE_MARK_ID), addr: Addr(0) }
    }

    pub fn complete_from_mark(thread_id: u32, time: u64) -> Self {
        let id = u64::from(COMPLETE_FROM_TAG) << 32 | u64::from(thread_id);
        Self { id: StringId::new(id), addr: Addr(time) }
    }

    /// Returns the thread id, if this is the mark of the time from which it is complete.
    pub fn completed_thread(self) -> Option<u32> {
        let id = self.id.as_u64();
        (id >> 32 == u64::from(COMPLETE_FROM_TAG)).then_some(id as u32)
    }

    /// Returns the thread id, if this is the mark of its name.
    pub fn named_thread(self) -> Option<u32> {
        let id = self.id.as_u64();
        (id >> 32 == u64::from(THREAD_NAME_TAG)).then_some(id as u32)
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; INDEX_ENTRY_SIZE] {
        let mut bytes = [0; INDEX_ENTRY_SIZE];
        LittleEndian::write_u64(&mut bytes, self.id.as_u64());
        LittleEndian::write_u64(&mut bytes[8..], self.addr.0);
        bytes
    }

    #[inline]
    pub fn from_bytes(bytes: &[u8; INDEX_ENTRY_SIZE]) -> Self {
        Self {
            id: StringId::new(LittleEndian::read_u64(bytes)),
            addr: Addr(LittleEndian::read_u64(&bytes[8..])),
        }
    }
}
