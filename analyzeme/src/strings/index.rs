//! Virtual ids and their addresses.

use crate::container::Stream;
use measureme::format::ids::METADATA_STRING_ID;
use measureme::format::index::{CLOSE_MARK_ID, IndexEntry};
use rustc_hash::FxHashMap;

/// No string is at address 0, so the table can start out as untouched zero pages.
const UNMAPPED: usize = 0;
/// Stands for an entry that gives address 0, which is damage rather than no entry.
const IN_HEADER: usize = 1;

#[inline(always)]
pub(super) fn for_each_entry(stream: Stream<'_>, mut visit: impl FnMut(IndexEntry)) {
    let entry_size = stream.version.index_entry_size();
    let mut records = stream.records(entry_size);
    let mut next = 0;
    while next < records.len() {
        let block = records.block(next);
        next += block.bytes.len() / entry_size;
        for record in block.bytes.chunks_exact(entry_size) {
            visit(stream.version.read_index_entry(record));
        }
    }
}

/// rustc's ids are dense, and go in a table. The table's size follows the number of entries, so
/// that one large id costs a hash map entry and not hundreds of megabytes.
pub(crate) struct StringIndex {
    dense: Vec<usize>,
    sparse: FxHashMap<u64, usize>,
    pub(crate) has_close_mark: bool,
}

impl StringIndex {
    pub(crate) fn read(stream: Stream<'_>) -> Self {
        let entries = stream.len() / stream.version.index_entry_size();
        let dense_len = entries.saturating_mul(4).min(METADATA_STRING_ID as usize);
        let mut index = Self {
            dense: vec![UNMAPPED; dense_len],
            sparse: FxHashMap::default(),
            has_close_mark: false,
        };

        for_each_entry(stream, |entry| match entry.id.as_u64() {
            id if id < dense_len as u64 => {
                index.dense[id as usize] = entry.addr.as_usize().max(IN_HEADER)
            }
            id @ ..=METADATA_STRING_ID => {
                index.sparse.insert(id, entry.addr.as_usize().max(IN_HEADER));
            }
            id => index.has_close_mark |= id == CLOSE_MARK_ID,
        });
        index
    }

    pub(super) fn dense_len(&self) -> usize {
        self.dense.len()
    }

    /// `id` must be virtual.
    #[inline]
    pub(super) fn addr_of(&self, id: u64) -> Option<usize> {
        self.dense
            .get(id as usize)
            .or_else(|| self.sparse.get(&id))
            .copied()
            .filter(|&addr| addr != UNMAPPED)
    }
}
