//! The intervals that have started and not ended. The mapped sink and the ring keep them in a file,
//! and the process-wide profiler ends them at the exit.
//!
//! An interval claims a slot when it starts and carries it along, so it may end on any thread and
//! in any order. One that finds no free slot is recorded as usual, but is lost if it never ends.
//! The process-wide profiler adds slots in memory as it needs them.

use super::shard::ShardIndex;
use crate::format::side_file::{
    EventPosition, SLOT_GROUPS, SLOT_WORDS, SLOTS_IN_GROUP, SlotState, Started,
};
use crate::os::fork::Process;
use crate::os::mapping::SharedWords;
use crate::sink::PageQueue;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

const FREE: u64 = 0;
const OVERFLOW_SLOTS: usize = 4096;

/// The slots of every shard. The array is not boxed, since each start of an interval would wait for
/// one more load.
pub(super) struct OpenIntervals([Arc<Group>; SLOT_GROUPS]);

impl OpenIntervals {
    /// Returns `None` if the sink has no slots and `must_hold_all` is false, or if there is no
    /// memory.
    pub(super) fn new(queue: &PageQueue, must_hold_all: bool) -> Option<Self> {
        let words = match queue.sink.interval_slots() {
            Some(words) => words,
            None if must_hold_all => {
                SharedWords::anonymous(SLOT_GROUPS * SLOTS_IN_GROUP * SLOT_WORDS).ok()?
            }
            None => return None,
        };
        let group_words = words.len() / SLOT_GROUPS;
        Some(Self(std::array::from_fn(|number| {
            let words = words.part(number * group_words..(number + 1) * group_words);
            Arc::new(Group::new(words, queue.owner, must_hold_all))
        })))
    }

    #[inline(always)]
    pub(super) fn group_of(&self, shard: ShardIndex) -> &Arc<Group> {
        &self.0[shard.get()]
    }
}

/// The slots of one shard's thread ids. They are used as a stack, so an outer interval has a lower
/// one.
#[derive(Debug)]
#[repr(align(128))]
pub(super) struct Group {
    words: SharedWords,
    /// The slot that was claimed last. It only says where to start looking.
    top: AtomicUsize,
    owner: Process,
    can_grow: bool,
    /// The slots above these.
    overflow: OnceLock<Box<Group>>,
}

impl Group {
    fn new(words: SharedWords, owner: Process, can_grow: bool) -> Self {
        Self { words, top: AtomicUsize::new(0), owner, can_grow, overflow: OnceLock::new() }
    }

    #[inline(always)]
    fn slots(&self) -> &[[AtomicU64; SLOT_WORDS]] {
        self.words.as_chunks().0
    }

    fn with_overflow(&self) -> impl Iterator<Item = &Group> {
        std::iter::successors(Some(self), |group| group.overflow.get().map(|next| &**next))
    }

    pub(super) fn capacity(&self) -> usize {
        self.with_overflow().map(|group| group.slots().len()).sum()
    }

    /// Returns the open intervals, in the order of their slots.
    pub(super) fn open_intervals(&self) -> impl Iterator<Item = Started> {
        let slots = self.with_overflow().flat_map(Group::slots);
        let load = |word: &AtomicU64| u64::from_le(word.load(Acquire));
        slots.filter_map(move |slot| Started::if_open(slot.each_ref().map(load)))
    }

    /// Returns a slot that was free just now. Most often the interval that started last has ended,
    /// or else this one starts inside it.
    #[inline(always)]
    pub(super) fn find_free(&self) -> Option<Slot<'_>> {
        let top = self.top.load(Relaxed);
        let free = |index: usize| self.slots().get(index).map(Slot).filter(|slot| slot.is_free());
        if let Some(last) = free(top) {
            if free(top.wrapping_sub(1)).is_none() {
                return Some(last);
            }
        } else if let Some(next) = free(top + 1) {
            self.top.store(top + 1, Relaxed);
            return Some(next);
        }
        self.search()
    }

    /// Finds a free slot by stepping down past the intervals that have ended. Those that end out of
    /// order leave holes in the stack, which are used last, and not at all while there is an
    /// overflow to use.
    #[inline(never)]
    fn search(&self) -> Option<Slot<'_>> {
        let mut group = self;
        while group.can_grow && !Slot(group.slots().last()?).is_free() {
            group = group.overflow()?;
        }
        let slot = |index: usize| Slot(&group.slots()[index]);
        let mut top = group.top.load(Relaxed);
        while top > 0 && slot(top - 1).is_free() {
            top -= 1;
        }
        let Some(index) = (top..group.slots().len()).chain(0..top).find(|&it| slot(it).is_free())
        else {
            return group.overflow()?.search();
        };
        group.top.store(index, Relaxed);
        Some(slot(index))
    }

    fn overflow(&self) -> Option<&Group> {
        if self.can_grow && self.overflow.get().is_none() {
            let words = SharedWords::anonymous(OVERFLOW_SLOTS * SLOT_WORDS).ok()?;
            let _ = self.overflow.set(Box::new(Group::new(words, self.owner, true)));
        }
        self.overflow.get().map(|next| &**next)
    }

    /// Returns the index of `slot`, counting through the overflow too.
    #[inline(always)]
    fn index_of(&self, slot: Slot<'_>) -> Option<usize> {
        let mut before = 0;
        self.with_overflow().find_map(|group| {
            let offset = slot.0.as_ptr().addr().wrapping_sub(group.words.as_ptr().addr());
            let (index, len) = (offset / size_of_val(slot.0), group.slots().len());
            before += len;
            (index < len).then(|| before - len + index)
        })
    }

    fn slot_at(&self, mut index: usize) -> Option<Slot<'_>> {
        self.with_overflow().find_map(|group| {
            let slot = group.slots().get(index).map(Slot);
            index = index.wrapping_sub(group.slots().len());
            slot
        })
    }
}

/// The storage of one open interval.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'a>(&'a [AtomicU64; SLOT_WORDS]);

impl Slot<'_> {
    #[inline(always)]
    fn is_free(self) -> bool {
        self.0[0].load(Relaxed) == FREE
    }

    /// Stores `interval` in the slot. Returns false if another thread has taken it.
    #[inline(always)]
    pub(super) fn try_open(self, interval: Started) -> bool {
        let [state, kind, id, start] = self.0;
        if state.compare_exchange(FREE, SlotState::CLAIMED_WORD.to_le(), Acquire, Relaxed).is_err()
        {
            return false;
        }
        kind.store(interval.kind.as_u64().to_le(), Relaxed);
        id.store(interval.id.as_u64().to_le(), Relaxed);
        start.store(interval.start.to_le(), Relaxed);
        state.store(SlotState::open_word(interval).to_le(), Release);
        true
    }

    /// Records where the interval's event is about to be added. The slot is freed afterwards.
    ///
    /// No one store can both add the event and free the slot. So the slot first says where the
    /// event will be: a reader counts it as open exactly if the event is not there. The caller
    /// holds the buffer's lock throughout, so that nothing else can take that position.
    #[inline(always)]
    pub(super) fn announce_end(self, thread_id: u32, position: EventPosition) {
        self.0[0].store(SlotState::ending_word(thread_id, position).to_le(), Release);
    }

    #[inline(always)]
    pub(super) fn free(self) {
        self.0[0].store(FREE, Release);
    }
}

/// The slot of a detached timing, which may be dropped unfinished, even after its profiler.
///
/// Its methods pass the fields on by value. Were its address taken, every timing would be built in
/// memory and copied from there, which costs the other sinks several nanoseconds.
#[derive(Debug)]
pub(crate) struct DetachedSlot {
    group: ManuallyDrop<Option<Arc<Group>>>,
    index: u32,
    /// The generation of the process in which the interval started.
    generation: u32,
}

impl DetachedSlot {
    #[inline(always)]
    pub(super) fn new(group: Option<&Arc<Group>>, slot: Option<Slot<'_>>, owner: Process) -> Self {
        let index = group.zip(slot).and_then(|(group, slot)| group.index_of(slot));
        let group = ManuallyDrop::new(index.and(group).cloned());
        Self { group, index: index.unwrap_or(0) as u32, generation: owner.generation() }
    }

    #[inline(always)]
    pub(super) fn is_from(&self, process: Process) -> bool {
        self.generation == process.generation()
    }

    /// Hands the slot to the caller, unless it is another profiler's.
    #[inline(always)]
    pub(super) fn into_slot_in(mut self, own: Option<&Arc<Group>>) -> Option<Slot<'_>> {
        hand_over(self.group.take()?, self.index, own)
    }
}

impl Drop for DetachedSlot {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(group) = self.group.take() {
            hand_over(group, self.index, None);
        }
    }
}

/// Returns the slot if `group` is `own`, and frees it otherwise.
#[inline(never)]
fn hand_over(group: Arc<Group>, index: u32, own: Option<&Arc<Group>>) -> Option<Slot<'_>> {
    if let Some(own) = own.filter(|own| Arc::ptr_eq(own, &group)) {
        return own.slot_at(index as usize);
    }
    if !group.owner.has_forked() {
        group.slot_at(index as usize)?.free();
    }
    None
}
