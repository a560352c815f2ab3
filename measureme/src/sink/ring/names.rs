//! The names of threads and of virtual ids: the ring's index.

use super::heap::Heap;
use crate::format::ring::Word;
use crate::sync::AtomicU64;
use std::sync::atomic::Ordering::Acquire;

const WAYS: usize = 8;

/// A hash table of the ids of strings that start with their key. The first half of each bucket
/// keeps the first keys permanently, and the second half holds the latest.
pub(super) struct Names<'a>(pub(super) &'a [AtomicU64]);

impl Names<'_> {
    /// Returns the ids of the strings, starting with the permanent entries.
    pub(super) fn ids(&self) -> impl Iterator<Item = u64> {
        let way = |way| self.0.iter().skip(way).step_by(WAYS).map(|it| it.get(Acquire));
        (0..WAYS).flat_map(way).filter(|&id| id != 0)
    }

    /// Sets the string of `key`. Returns true if that evicted another key.
    pub(super) fn insert(&self, key: u64, id: u64, heap: &Heap) -> bool {
        let buckets = self.0.as_chunks::<WAYS>().0;
        // Keys count up, so this spreads them evenly.
        let bucket = &buckets[(key % buckets.len() as u64) as usize];
        let has_key = |other: u64| {
            let mut is_same = false;
            heap.read(other, |piece| {
                is_same = piece.starts_with(&key.to_le_bytes());
                false
            });
            is_same
        };
        let take =
            |entry: &AtomicU64| entry.change(|other| (other == 0 || has_key(other)).then_some(id));
        if bucket.iter().find_map(take).is_some() {
            return false;
        }
        let oldest = bucket[WAYS / 2..].iter().min_by_key(|it| it.get(Acquire));
        oldest.and_then(|entry| entry.change(|_| Some(id))).is_some()
    }
}
