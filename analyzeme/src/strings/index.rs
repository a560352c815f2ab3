//! The string index, which maps virtual ids to addresses and holds the recorder's marks.

use crate::container::Stream;
use crate::format::Version;
use crate::ring_coverage::RingCoverage;
use foldhash::{HashMap, HashSet};
use measureme::format::ids::{FIRST_REGULAR_STRING_ID, METADATA_STRING_ID, StringId};
use measureme::format::index::{
    ALL_THREADS, CLOSE_MARK_ID, IndexEntry, LAST_TIME_MARK_ID, LOST_MARK_ID, OPEN_MARK_ID,
    PAUSE_MARK_ID, RECOVERED_MARK_ID, UNMEASURED_MARK_ID,
};
use measureme::format::wide_event::{MAX_TIME, Offsets};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

/// No string is at address 0, so the table can start out as untouched zero pages.
const UNMAPPED: usize = 0;
/// Replaces address 0 in an entry, so that it reads as damage and not as `UNMAPPED`.
const IN_HEADER: usize = 1;

/// Small enough to fit in the CPU cache, and large enough to be worth a job.
const ENTRIES_IN_BATCH: usize = 16 * 1024;

/// Splits the indices of all entries into batches.
pub(super) fn batches(stream: Stream<'_>) -> impl Iterator<Item = Range<usize>> + use<> {
    stream.records().ranges(ENTRIES_IN_BATCH)
}

#[inline(always)]
pub(super) fn for_each_in(
    stream: Stream<'_>,
    mut batch: Range<usize>,
    mut visit: impl FnMut(IndexEntry),
) {
    let entry_size = stream.version.index_entry_size();
    let mut records = stream.records();
    while !batch.is_empty() {
        let entries = records.leading(batch.clone());
        batch.start += entries.len() / entry_size;
        if stream.version == Version::V9 {
            for record in entries.as_chunks().0 {
                visit(IndexEntry::from_bytes(record));
            }
        } else {
            for record in entries.chunks_exact(entry_size) {
                visit(stream.version.read_index_entry(record));
            }
        }
    }
}

#[inline(always)]
pub(super) fn for_each_entry(stream: Stream<'_>, mut visit: impl FnMut(IndexEntry)) {
    let mut releaser = stream.releaser();
    for batch in batches(stream) {
        releaser.advance_to(batch.start * stream.version.index_entry_size());
        for_each_in(stream, batch, &mut visit);
    }
}

/// The parsed string index. rustc's ids are dense, and go in a table whose size is proportional to
/// the number of entries. Larger ids go in a hash map, so that one of them cannot cost hundreds of
/// megabytes.
#[derive(Default)]
pub(crate) struct StringIndex {
    /// Filled on first use. A summary reads its labels directly from the stream, and does not need
    /// this.
    dense: OnceLock<Vec<usize>>,
    pub(super) dense_len: usize,
    sparse: HashMap<u64, usize>,
    pub(crate) has_close_mark: bool,
    /// How many events came from a side file, if one was read.
    pub(crate) recovered_events: Option<u64>,
    /// The indices of the intervals that never ended.
    pub(crate) open_events: HashSet<usize>,
    /// How many events the recorder could not measure.
    pub(crate) unmeasured_events: u64,
    /// How many events the recorder could not store, if it lost anything.
    pub(crate) lost_events: Option<u64>,
    /// The time at which the recording ended. Set only for a ring, and for a finished profile that
    /// has spans.
    pub(crate) last_time: Option<u64>,
    pub(crate) had_pause: bool,
    pub(crate) ring_coverage: Option<RingCoverage>,
    pub(crate) offsets: AliasOffsets,
    /// The address of each thread's name, by thread id.
    pub(crate) thread_names: BTreeMap<u32, u64>,
}

/// The time offsets of late events, keyed by the alias that such an event has as its kind.
pub(crate) type AliasOffsets = HashMap<StringId, Offsets>;

/// Records `entry` in `offsets`, if it is the mark of an offset.
pub(crate) fn add_offset_mark(offsets: &mut AliasOffsets, entry: IndexEntry) {
    if let Some(alias) = Offsets::alias_in(entry) {
        offsets.entry(alias).or_default().apply(entry);
    }
}

fn addr_in(entry: IndexEntry) -> usize {
    entry.addr.as_usize().max(IN_HEADER)
}

impl StringIndex {
    /// Returns the address of any id's string, or `None` if it has none.
    #[inline]
    pub(super) fn resolve(&self, id: StringId, index_stream: Stream<'_>) -> Option<usize> {
        if id.is_virtual() {
            return self.addr_of(id.as_u64(), index_stream);
        }
        let addr = id.as_u64().checked_sub(FIRST_REGULAR_STRING_ID)?;
        Some(usize::try_from(addr).unwrap_or(usize::MAX))
    }

    pub(crate) fn read(stream: Stream<'_>) -> Self {
        let entries = stream.len() / stream.version.index_entry_size();
        let dense_len = entries.saturating_mul(4).min(METADATA_STRING_ID as usize);
        let mut index = Self { dense_len, ..Self::default() };
        for_each_entry(stream, |entry| {
            if entry.id.as_u64() >= dense_len as u64 {
                index.add_rare(entry);
            }
        });
        if let Some(coverage) = &mut index.ring_coverage {
            coverage.to = index.last_time.unwrap_or(0);
        }
        index
    }

    #[cold]
    fn add_rare(&mut self, entry: IndexEntry) {
        match entry.id.as_u64() {
            id @ ..=METADATA_STRING_ID => self.sparse.extend([(id, addr_in(entry))]),
            CLOSE_MARK_ID => self.has_close_mark = true,
            RECOVERED_MARK_ID => self.recovered_events = Some(entry.addr.0),
            OPEN_MARK_ID => self.open_events.extend([entry.addr.as_usize()]),
            UNMEASURED_MARK_ID => self.unmeasured_events = self.unmeasured_events.max(entry.addr.0),
            LOST_MARK_ID => self.lost_events = self.lost_events.max(Some(entry.addr.0)),
            LAST_TIME_MARK_ID => {
                self.last_time = self.last_time.max(Some(entry.addr.0.min(MAX_TIME)))
            }
            PAUSE_MARK_ID => self.had_pause = true,
            _ => {
                if let Some(thread_id) = entry.named_thread() {
                    self.thread_names.insert(thread_id, entry.addr.0);
                } else if let Some(thread_id) = entry.completed_thread() {
                    let coverage = self.ring_coverage.get_or_insert_default();
                    match thread_id {
                        ALL_THREADS => coverage.from = entry.addr.0,
                        _ => drop(coverage.threads.insert(thread_id, entry.addr.0)),
                    }
                } else {
                    add_offset_mark(&mut self.offsets, entry);
                }
            }
        }
    }

    /// Returns the address of the virtual `id`. `stream` must be the one that this index was read
    /// from.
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
