//! Shards: the state that is kept once for each group of thread ids.
//!
//! The thread id picks the buffer. That keeps each id's events in order even when guards move
//! between threads, needs no thread-local state, and lets any thread seal any buffer.

use crate::format::side_file::SLOT_GROUPS;
use crate::sync::Padded;

/// With pages of the largest size, this many buffers take 16 MiB. Each has a bit in a `u64`.
const SHARD_COUNT: usize = SLOT_GROUPS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ShardIndex(usize);

impl ShardIndex {
    #[inline(always)]
    pub(crate) fn of(thread_id: u32) -> Self {
        Self(thread_id as usize % SHARD_COUNT)
    }

    #[inline(always)]
    pub(super) fn get(self) -> usize {
        self.0
    }

    /// Returns this shard's bit in a set of shards.
    #[inline(always)]
    pub(super) fn bit(self) -> u64 {
        1 << self.0
    }

    pub(super) fn all_in(set: u64) -> impl Iterator<Item = Self> {
        (0..SHARD_COUNT).map(Self).filter(move |index| set & index.bit() != 0)
    }
}

/// One `T` for each shard, none sharing a cache line.
pub(crate) struct PerShard<T>(Box<[Padded<T>; SHARD_COUNT]>);

impl<T: Default> Default for PerShard<T> {
    fn default() -> Self {
        Self(Box::new(std::array::from_fn(|_| Padded::default())))
    }
}

impl<T> std::ops::Index<ShardIndex> for PerShard<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: ShardIndex) -> &T {
        &self.0[index.0].0
    }
}
