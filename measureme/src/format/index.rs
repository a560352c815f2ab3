//! Entries of the string index, and the mark of a clean close that hides among them.

use super::field;
use super::ids::StringId;
use super::page::Addr;

pub const INDEX_ENTRY_SIZE: usize = 16;

/// The id of the entry that ends a finished profile. Upstream skips ids above the virtual range.
pub const CLOSE_MARK_ID: u64 = u64::from_le_bytes(*b"FINISHED");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexEntry {
    pub id: StringId,
    pub addr: Addr,
}

impl IndexEntry {
    pub fn close_mark() -> Self {
        Self { id: StringId::new(CLOSE_MARK_ID), addr: Addr(0) }
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; INDEX_ENTRY_SIZE] {
        (u128::from(self.addr.0) << 64 | u128::from(self.id.as_u64())).to_le_bytes()
    }

    #[inline]
    pub fn from_bytes(bytes: &[u8; INDEX_ENTRY_SIZE]) -> Self {
        Self {
            id: StringId::new(u64::from_le_bytes(field(bytes, 0))),
            addr: Addr(u64::from_le_bytes(field(bytes, 8))),
        }
    }
}
