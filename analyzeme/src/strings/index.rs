//! Virtual ids and their addresses.

use crate::container::Stream;
use measureme::format::ids::METADATA_STRING_ID;
use measureme::format::index::{
    CLOSE_MARK_ID, IndexEntry, OPEN_MARK_ID, RECOVERED_MARK_ID, UNMEASURED_MARK_ID,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::OnceLock;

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
    /// Filled on first use. A summary reads its labels straight from the stream, and never asks.
    dense: OnceLock<Vec<usize>>,
    pub(super) dense_len: usize,
    sparse: FxHashMap<u64, usize>,
    pub(crate) has_close_mark: bool,
    /// How many events came from a side file, if one was read.
    pub(crate) recovered_events: Option<u64>,
    /// The indices of the intervals that never ended.
    pub(crate) open_events: BTreeSet<usize>,
    /// How many events the recorder could not measure.
    pub(crate) unmeasured_events: u64,
}

fn addr_in(entry: IndexEntry) -> usize {
    entry.addr.as_usize().max(IN_HEADER)
}

impl StringIndex {
    pub(crate) fn read(stream: Stream<'_>) -> Self {
        let entries = stream.len() / stream.version.index_entry_size();
        let dense_len = entries.saturating_mul(4).min(METADATA_STRING_ID as usize);
        let (mut sparse, mut has_close_mark) = (FxHashMap::default(), false);
        let (mut recovered_events, mut open_events) = (None, BTreeSet::new());
        let mut unmeasured_events = 0;
        for_each_entry(stream, |entry| match entry.id.as_u64() {
            id if id < dense_len as u64 => {}
            id @ ..=METADATA_STRING_ID => sparse.extend([(id, addr_in(entry))]),
            CLOSE_MARK_ID => has_close_mark = true,
            RECOVERED_MARK_ID => recovered_events = Some(entry.addr.0),
            OPEN_MARK_ID => open_events.extend([entry.addr.as_usize()]),
            UNMEASURED_MARK_ID => unmeasured_events = entry.addr.0.max(unmeasured_events),
            _ => {}
        });
        Self {
            dense: OnceLock::new(),
            dense_len,
            sparse,
            has_close_mark,
            recovered_events,
            open_events,
            unmeasured_events,
        }
    }

    /// `id` must be virtual, and `stream` the one that this was read from.
    #[inline]
    pub(super) fn addr_of(&self, id: u64, stream: Stream<'_>) -> Option<usize> {
        if id >= self.dense_len as u64 {
            return self.sparse.get(&id).copied();
        }
        Some(self.dense.get_or_init(|| self.read_dense(stream))[id as usize])
            .filter(|&addr| addr != UNMAPPED)
    }

    fn read_dense(&self, stream: Stream<'_>) -> Vec<usize> {
        let mut dense = vec![UNMAPPED; self.dense_len];
        for_each_entry(stream, |entry| {
            if entry.id.as_u64() < self.dense_len as u64 {
                dense[entry.id.as_u64() as usize] = addr_in(entry);
            }
        });
        dense
    }
}
