//! The intervals that have started and not ended, which the mapped sink keeps in its side file.
//!
//! An interval claims a slot when it starts and carries it along, so it may end on any thread and
//! in any order. One that finds no free slot is recorded as usual, but is lost if it never ends.

use crate::format::side_file::{
    EventPosition, FIRST_SLOT_WORD, SLOT_GROUPS, SLOT_WORDS, SLOTS_IN_GROUP, SlotState, Started,
};
use crate::system::fork::Process;
use crate::system::mapping::SharedWords;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

const FREE: u64 = 0;

pub(super) struct OpenIntervals(Box<[Arc<Group>; SLOT_GROUPS]>);

impl OpenIntervals {
    pub(super) fn new(control: &SharedWords, home: Process) -> Self {
        const GROUP_WORDS: usize = SLOTS_IN_GROUP * SLOT_WORDS;
        Self(Box::new(std::array::from_fn(|number| {
            let first = FIRST_SLOT_WORD + number * GROUP_WORDS;
            let words = control.part(first..first + GROUP_WORDS);
            Arc::new(Group { words, top: AtomicUsize::new(0), home })
        })))
    }

    #[inline(always)]
    pub(super) fn group(&self, thread_id: u32) -> &Arc<Group> {
        &self.0[thread_id as usize % SLOT_GROUPS]
    }
}

/// The slots of some thread ids. They are used as a stack, so an outer interval has a lower one.
#[derive(Debug)]
#[repr(align(128))]
pub(super) struct Group {
    words: SharedWords,
    /// Just above the slot that was claimed last. It only says where to start looking.
    top: AtomicUsize,
    home: Process,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SlotIndex(u8);

impl Group {
    #[inline(always)]
    fn slots(&self) -> &[[AtomicU64; SLOT_WORDS]] {
        self.words.as_chunks().0
    }

    #[inline(always)]
    pub(super) fn slot(&self, index: SlotIndex) -> Slot<'_> {
        Slot(&self.slots()[usize::from(index.0)])
    }

    /// A forked child gets none.
    #[inline(always)]
    pub(super) fn claim(&self) -> Option<SlotIndex> {
        if self.home.has_forked() {
            return None;
        }
        let slots = self.slots();
        let mut top = self.top.load(Relaxed);
        while top > 0 && slots[top - 1][0].load(Relaxed) == FREE {
            top -= 1;
        }
        let index = if self.try_claim(top) { top } else { self.claim_any(top)? };
        self.top.store(index + 1, Relaxed);
        Some(SlotIndex(index as u8))
    }

    #[inline(always)]
    fn try_claim(&self, index: usize) -> bool {
        let claim = |[state, ..]: &[AtomicU64; SLOT_WORDS]| {
            state.compare_exchange(FREE, SlotState::CLAIMED_WORD.to_le(), Acquire, Relaxed).is_ok()
        };
        self.slots().get(index).is_some_and(claim)
    }

    /// Intervals that end out of order leave holes in the stack.
    #[cold]
    fn claim_any(&self, top: usize) -> Option<usize> {
        let is_free = |index: usize| self.slots()[index][0].load(Relaxed) == FREE;
        (top..SLOTS_IN_GROUP).chain(0..top).find(|&index| is_free(index) && self.try_claim(index))
    }
}

/// A slot that the caller has claimed.
#[derive(Clone, Copy)]
pub(super) struct Slot<'a>(&'a [AtomicU64; SLOT_WORDS]);

impl Slot<'_> {
    #[inline(always)]
    pub(super) fn open(self, interval: Started) {
        let [state, kind, id, start] = self.0;
        kind.store(interval.kind.as_u64().to_le(), Relaxed);
        id.store(interval.id.as_u64().to_le(), Relaxed);
        start.store(interval.start.to_le(), Relaxed);
        state.store(SlotState::open_word(interval).to_le(), Release);
    }

    /// Runs `store`, which puts the interval's event at `position`, and frees the slot.
    ///
    /// No one store can both add the event and free the slot. So the slot first says where the
    /// event will be: a reader counts it as open exactly if the event is not there. The caller
    /// holds the buffer's lock throughout, so that nothing else can take that position.
    #[inline(always)]
    pub(super) fn end(self, thread_id: u32, position: EventPosition, store: impl FnOnce()) {
        self.0[0].store(SlotState::ending_word(thread_id, position).to_le(), Release);
        store();
        self.free();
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
pub(super) struct DetachedSlot {
    group: ManuallyDrop<Option<Arc<Group>>>,
    index: SlotIndex,
}

impl DetachedSlot {
    #[inline(always)]
    pub(super) fn new(group: Option<&Arc<Group>>, index: Option<SlotIndex>) -> Self {
        let group = ManuallyDrop::new(index.and(group).cloned());
        Self { group, index: index.unwrap_or(SlotIndex(0)) }
    }

    /// Hands the slot to the caller, unless it is another profiler's.
    #[inline(always)]
    pub(super) fn into_index_in(mut self, own: Option<&Arc<Group>>) -> Option<SlotIndex> {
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

/// Frees the slot unless `group` is `own`.
#[inline(never)]
fn hand_over(group: Arc<Group>, index: SlotIndex, own: Option<&Arc<Group>>) -> Option<SlotIndex> {
    if own.is_some_and(|own| Arc::ptr_eq(own, &group)) {
        return Some(index);
    }
    if !group.home.has_forked() {
        group.slot(index).free();
    }
    None
}
