//! A map of bounded size that never calls the allocator under its lock.

use crate::sink::PageQueue;
use crate::sync::Lock;
use rustc_hash::FxHasher;
use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hash, Hasher};

/// The capacity of a table with 4,096 buckets. A full cache is cleared.
const MAX_ENTRIES: usize = 3584;

pub(super) type Map<K, V> = HashMap<K, V, BuildHasherDefault<MixedHasher>>;

pub(crate) struct Cache<K, V>(Lock<Map<K, V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Lock::default())
    }
}

impl<K: Copy + Eq + Hash, V: Copy> Cache<K, V> {
    #[inline]
    pub(crate) fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q, queue: &PageQueue) -> Option<V>
    where
        K: Borrow<Q>,
    {
        queue.lock(&self.0).ok()?.get(key).copied()
    }

    /// Inserts an entry, unless there is no memory to grow.
    pub(crate) fn insert(&self, key: K, value: V, queue: &PageQueue) {
        // Declared first, so that the table it ends up with is freed after the lock is released.
        let mut other_table = Map::default();
        while let Ok(mut map) = queue.lock(&self.0) {
            let Some(wanted) = make_room(&mut map, &mut other_table) else {
                map.insert(key, value);
                return;
            };
            drop(map);
            if other_table.try_reserve(wanted).is_err() {
                return;
            }
        }
    }
}

/// Makes room for one more entry in `map` without the allocator, by moving to `spare` if that is
/// larger. If it cannot, it returns the capacity that `spare` needs.
pub(super) fn make_room<K: Copy + Eq + Hash, V: Copy>(
    map: &mut Map<K, V>,
    spare: &mut Map<K, V>,
) -> Option<usize> {
    if map.len() >= MAX_ENTRIES {
        map.clear();
    }
    if map.len() == map.capacity() && map.len() < spare.capacity() {
        std::mem::swap(map, spare);
        map.extend(spare.drain());
    }
    (map.len() == map.capacity()).then(|| (2 * map.len()).clamp(14, MAX_ENTRIES))
}

/// A hasher that mixes the high bits of `FxHasher` into the low ones. The table picks a bucket by
/// the low bits, which would depend only on a key's first bytes, so labels such as `l0`, `l1`, …
/// would collide.
#[derive(Default)]
pub(super) struct MixedHasher(FxHasher);

impl Hasher for MixedHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.write(bytes);
    }

    #[inline]
    fn finish(&self) -> u64 {
        const GOLDEN_RATIO: u128 = 0x9E37_79B9_7F4A_7C15;
        let product = u128::from(self.0.finish()) * GOLDEN_RATIO;
        (product >> 64) as u64 ^ product as u64
    }
}

#[cfg(all(test, not(measureme_loom)))]
mod tests {
    use super::*;
    use crate::sink::{Destination, SinkOptions};
    use std::collections::HashSet;
    use std::hash::BuildHasher;

    #[test]
    fn numbered_labels_spread_over_the_table() {
        for prefix in ["l", "lab", "label_", "a rather longer label "] {
            let hash =
                |number| Map::<(), ()>::default().hasher().hash_one(format!("{prefix}{number}"));
            let places: HashSet<_> = (100_000..103_000).map(|number| hash(number) % 4096).collect();
            assert!(places.len() > 1900, "{prefix}: {}", places.len());
        }
    }

    #[test]
    fn it_keeps_what_fits_and_never_grows_past_that() {
        let queue =
            &SinkOptions::default().open(Destination::Writer(Box::new(std::io::sink()))).unwrap();
        let cache = Cache::default();
        (0..MAX_ENTRIES).for_each(|key| cache.insert(key, key + 1, queue));
        assert!((0..MAX_ENTRIES).all(|key| cache.get(&key, queue) == Some(key + 1)));
        (MAX_ENTRIES..50_000).for_each(|key| cache.insert(key, key + 1, queue));
        assert_eq!(cache.get(&49_999, queue), Some(50_000));
        assert_eq!(cache.0.try_lock().unwrap().capacity(), MAX_ENTRIES);
    }
}
