//! Appends strings and mappings to their two streams.

use super::serializable::{SerializableString, Shape};
use crate::format::ids::{FIRST_REGULAR_STRING_ID, StringId, TERMINATOR};
use crate::format::index::{INDEX_ENTRY_SIZE, IndexEntry};
use crate::sink::{Stream, Trace};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Mappings are gathered this many at a time, so that the caller's iterator runs under no lock.
const BATCH_ENTRIES: usize = 128;
/// Foreign strings up to this length are serialized on the stack.
const SMALL_STRING: usize = 128;

pub(crate) struct StringWriter {
    data: Arc<Stream>,
    index: Arc<Stream>,
    skipped_mappings: AtomicU64,
}

impl StringWriter {
    pub(crate) fn new(data: Arc<Stream>, index: Arc<Stream>) -> Self {
        Self { data, index, skipped_mappings: AtomicU64::new(0) }
    }

    /// Stores plain text on the fast path, which needs no trace. Returns `None` if that is not
    /// possible.
    #[inline(always)]
    pub(crate) fn try_alloc<STR: SerializableString + ?Sized>(
        &self,
        string: &STR,
    ) -> Option<StringId> {
        let Shape::Text(text) = string.__shape() else { return None };
        self.data.try_write_parts(text.as_bytes(), &[TERMINATOR]).map(StringId::from_addr)
    }

    #[inline]
    pub(crate) fn alloc<STR: SerializableString + ?Sized>(
        &self,
        string: &STR,
        trace: &mut Trace<'_>,
    ) -> StringId {
        let fill = |bytes: &mut [u8]| string.serialize(bytes);
        let addr = match string.__shape() {
            Shape::Text(text) => self.data.write_parts(text.as_bytes(), &[TERMINATOR], trace),
            Shape::Components => self.data.write_with(string.serialized_size(), fill, trace),
            Shape::Foreign => match string.serialized_size() {
                len @ ..=SMALL_STRING => {
                    let bytes = &mut [0; SMALL_STRING][..len];
                    fill(bytes);
                    self.data.write_bytes(bytes, trace)
                }
                len => self.data.write_with_copy(len, fill, trace),
            },
        };
        addr.map_or(StringId::INVALID, StringId::from_addr)
    }

    #[inline]
    pub(crate) fn map(&self, virtual_id: StringId, concrete_id: StringId, trace: &mut Trace<'_>) {
        if let Some(entry) = self.entry(virtual_id, concrete_id) {
            self.index.write_bytes(&entry, trace);
        }
    }

    /// Appends `marks` to the index as one write. Returns false if they were discarded.
    pub(crate) fn add_marks<const N: usize>(
        &self,
        marks: [IndexEntry; N],
        trace: &mut Trace<'_>,
    ) -> bool {
        self.index.write_bytes(marks.map(IndexEntry::to_bytes).as_flattened(), trace).is_some()
    }

    pub(crate) fn map_all(
        &self,
        virtual_ids: impl Iterator<Item = StringId>,
        concrete_id: StringId,
        trace: &mut Trace<'_>,
    ) {
        // Less than a page, which would be written through.
        let batch_len = BATCH_ENTRIES.min((self.index.page_size() - 1) / INDEX_ENTRY_SIZE);
        let mut batch = [[0; INDEX_ENTRY_SIZE]; BATCH_ENTRIES];
        let mut entries = virtual_ids.filter_map(|id| self.entry(id, concrete_id));
        loop {
            let mut filled = 0;
            for (place, entry) in batch[..batch_len].iter_mut().zip(&mut entries) {
                *place = entry;
                filled += 1;
            }
            self.index.write_bytes(batch[..filled].as_flattened(), trace);
            if filled < batch_len {
                return;
            }
        }
    }

    #[inline]
    fn entry(&self, id: StringId, concrete_id: StringId) -> Option<[u8; INDEX_ENTRY_SIZE]> {
        if id.is_virtual() && concrete_id.stored().as_u64() >= FIRST_REGULAR_STRING_ID {
            return Some(IndexEntry { id, addr: concrete_id.to_addr() }.to_bytes());
        }
        self.count_skipped_mapping();
        None
    }

    pub(crate) fn count_skipped_mapping(&self) {
        self.skipped_mappings.fetch_add(1, Relaxed);
    }

    pub(crate) fn skipped_mappings(&self) -> u64 {
        self.skipped_mappings.load(Relaxed)
    }
}
