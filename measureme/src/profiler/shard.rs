//! The buffers that events wait in.
//!
//! The thread id picks the buffer. That keeps each id's events in order even when guards move
//! between threads, needs no thread-local state, and lets any thread flush any buffer.

use crate::StringId;
use crate::format::raw_event::{EVENT_SIZE, RawEvent};

/// With pages of the largest size, this many buffers take 16 MiB.
const SHARD_COUNT: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct ShardIndex(usize);

#[inline(always)]
pub(super) fn shard_of(thread_id: u32) -> ShardIndex {
    ShardIndex(thread_id as usize % SHARD_COUNT)
}

// Two cache lines, because CPUs fetch them in pairs.
#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

/// One `T` for each shard, none sharing a cache line.
pub(super) struct PerShard<T>(Box<[Padded<T>; SHARD_COUNT]>);

impl<T: Default> Default for PerShard<T> {
    fn default() -> Self {
        Self(Box::new(std::array::from_fn(|_| Padded::default())))
    }
}

impl<T> PerShard<T> {
    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|padded| &padded.0)
    }
}

impl<T> std::ops::Index<ShardIndex> for PerShard<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: ShardIndex) -> &T {
        &self.0[index.0].0
    }
}

#[derive(Default)]
pub(super) struct Shard {
    /// Whole events. It has no capacity until the first event after a seal.
    pub(super) page: Vec<u8>,
    latest_thread_id: u32,
    latest_time: u64,
    /// The kinds of integer event last seen here, newest first.
    integer_kinds: [Option<StringId>; 4],
}

impl Shard {
    #[inline(always)]
    pub(super) fn has_room(&self) -> bool {
        self.page.capacity() - self.page.len() >= EVENT_SIZE
    }

    #[inline(always)]
    pub(super) fn push(&mut self, event: RawEvent) {
        self.page.extend_from_slice(&event.to_bytes());
    }

    /// The time before which the next event of `thread_id` must not end. Two cores that take turns
    /// with one id can read the clock a few ticks out of order.
    #[inline(always)]
    pub(super) fn earliest_end(&self, thread_id: u32) -> u64 {
        if thread_id == self.latest_thread_id { self.latest_time } else { 0 }
    }

    #[inline(always)]
    pub(super) fn note_end(&mut self, thread_id: u32, time: u64) {
        self.latest_thread_id = thread_id;
        self.latest_time = time;
    }

    #[inline(always)]
    pub(super) fn knows_integer_kind(&self, kind: StringId) -> bool {
        self.integer_kinds.contains(&Some(kind))
    }

    pub(super) fn learn_integer_kind(&mut self, kind: StringId) {
        self.integer_kinds.rotate_right(1);
        self.integer_kinds[0] = Some(kind);
    }
}
