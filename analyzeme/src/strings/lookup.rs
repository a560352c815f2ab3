//! Computes one property of many strings, such as their label, and caches the results by string id.

use super::index::{batches, for_each_entry, for_each_in};
use super::{Strings, VirtualIdTable};
use crate::parallel::{Width, in_order};
use measureme::StringId;
use std::ops::Range;

/// Computes a property of a string as a number. The result must be 0 for an id that has no string.
pub(crate) trait Lookup<'a>: Send {
    fn new(strings: Strings<'a>) -> Self;

    fn compute(&mut self, id: StringId) -> u32;
}

/// A direct-mapped cache keyed by string id. A collision only causes a recomputation.
pub(crate) struct IdCache {
    slots: Vec<Slot>,
    shift: u32,
}

#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
struct Slot {
    id: StringId,
    value: u32,
}

impl IdCache {
    /// Creates a cache for a few strings that recur often, such as labels.
    pub(crate) fn few() -> Self {
        Self::with_slots(1 << 12)
    }

    /// Creates a cache for query keys, sized in proportion to the string data.
    pub(crate) fn many(strings: Strings<'_>) -> Self {
        Self::with_slots((strings.stream.len() / 256).clamp(1 << 8, 1 << 16).next_power_of_two())
    }

    fn with_slots(count: usize) -> Self {
        let empty = Slot { id: StringId::INVALID, value: 0 };
        Self { slots: vec![empty; count], shift: u64::BITS - count.ilog2() }
    }

    #[inline(always)]
    pub(crate) fn get_or(&mut self, id: StringId, find: impl FnOnce() -> u32) -> u32 {
        let position = id.as_u64().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> self.shift;
        let slot = &mut self.slots[position as usize];
        if { slot.id } != id {
            *slot = Slot { id, value: find() };
        }
        slot.value
    }
}

/// One thread's cached [`Lookup`].
pub(crate) struct CachedLookup<'a, Q> {
    by_virtual_id: &'a [u32],
    cache: IdCache,
    lookup: Q,
}

impl<'a, Q: Lookup<'a>> CachedLookup<'a, Q> {
    /// Creates the lookup. `known` is shared between threads, and must only be used with this `Q`.
    pub(crate) fn new(strings: Strings<'a>, known: &'a VirtualIdTable) -> Self {
        let by_virtual_id = known.get_or_init(|| Self::compute_virtual_ids(strings));
        Self { by_virtual_id, ..Self::without_table(strings) }
    }

    fn without_table(strings: Strings<'a>) -> Self {
        Self { by_virtual_id: &[], cache: IdCache::few(), lookup: Q::new(strings) }
    }

    #[inline(always)]
    pub(crate) fn of(&mut self, id: StringId) -> u32 {
        if id.as_u64() < self.by_virtual_id.len() as u64 {
            self.by_virtual_id[id.as_u64() as usize]
        } else {
            self.cache.get_or(id, || self.lookup.compute(id))
        }
    }

    /// Computes the results for all virtual ids. The index is in the order of the string data, and
    /// events are not, so this avoids a cache miss for each event and keeps only a window of the
    /// strings in memory.
    fn compute_virtual_ids(strings: Strings<'a>) -> Vec<u32> {
        let mut table = vec![0; strings.table.index.dense_len];
        let table_len = table.len() as u64;
        // Without query keys, all ids map to a few strings, and parallelism costs more than it
        // saves.
        if strings.stream.len() < strings.index_stream.len() {
            let mut lookup = Self::without_table(strings);
            for_each_entry(strings.index_stream, |entry| {
                if entry.id.as_u64() < table_len {
                    table[entry.id.as_u64() as usize] = lookup.of(StringId::from_addr(entry.addr));
                }
            });
            return table;
        }
        let compute_batch = |lookup: &mut Self, entries: Range<usize>| {
            let mut batch = Batch { computed: Vec::with_capacity(entries.len()), last_addr: 0 };
            for_each_in(strings.index_stream, entries, |entry| {
                if entry.id.as_u64() < table_len {
                    let value = lookup.of(StringId::from_addr(entry.addr));
                    batch.computed.push(Computed { id: entry.id.as_u64() as u32, value });
                    batch.last_addr = entry.addr.as_usize();
                }
            });
            batch
        };
        let mut releaser = strings.stream.releaser();
        let store = |batch: Batch| {
            for Computed { id, value } in batch.computed {
                table[id as usize] = value;
            }
            releaser.advance_to(batch.last_addr);
        };
        let new_lookup = || Self::without_table(strings);
        in_order(Width::PIECES, batches(strings.index_stream), new_lookup, compute_batch, store);
        table
    }
}

struct Computed {
    id: u32,
    value: u32,
}

struct Batch {
    computed: Vec<Computed>,
    last_addr: usize,
}
