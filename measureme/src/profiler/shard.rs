//! The buffers that events wait in.
//!
//! The thread id picks the buffer. That keeps each id's events in order even when guards move
//! between threads, needs no thread-local state, and lets any thread seal any buffer.

use super::end_order::EndOrder;
use super::open_intervals::Slot;
use super::sweeps::Sweep;
use crate::format::raw_event::{EVENT_SIZE, RawEvent};
use crate::format::side_file::SLOT_GROUPS;
use crate::sink::Buffer;

/// With pages of the largest size, this many buffers take 16 MiB. Each has a bit in a `u64`.
const SHARD_COUNT: usize = SLOT_GROUPS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ShardIndex(usize);

impl ShardIndex {
    #[inline(always)]
    pub(super) fn of(thread_id: u32) -> Self {
        Self(thread_id as usize % SHARD_COUNT)
    }

    #[inline(always)]
    pub(super) fn get(self) -> usize {
        self.0
    }

    /// This shard in a set of shards.
    #[inline(always)]
    pub(super) fn bit(self) -> u64 {
        1 << self.0
    }

    pub(super) fn all_in(set: u64) -> impl Iterator<Item = Self> {
        (0..SHARD_COUNT).map(Self).filter(move |index| set & index.bit() != 0)
    }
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

impl<T> std::ops::Index<ShardIndex> for PerShard<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: ShardIndex) -> &T {
        &self.0[index.0].0
    }
}

#[derive(Default)]
pub(super) struct Shard {
    /// Whole events. It has no capacity from a seal until the next event.
    pub(super) page: Buffer,
    pub(super) order: EndOrder,
    /// The latest sweep for which the page was sealed.
    pub(super) swept: Sweep,
    /// Whether it refuses events, because its open intervals have been ended.
    pub(super) is_closed: bool,
}

impl Shard {
    #[inline(always)]
    pub(super) fn has_room_for(&self, events: usize) -> bool {
        self.page.room() >= events * EVENT_SIZE
    }

    /// `slot` is that of the interval which `event` ends.
    #[inline(always)]
    pub(super) fn push(&mut self, event: RawEvent, slot: Option<Slot<'_>>) {
        let Some(slot) = slot else { return self.page.append_event(event, |_| ()) };
        self.page.append_event(event, |position| slot.announce_end(event.thread_id, position));
        slot.free();
    }
}
