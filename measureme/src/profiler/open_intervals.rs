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

    pub(super) fn is_empty(&self) -> bool {
        self.0.iter().flat_map(|group| group.slots()).all(|slot| Slot(slot).is_free())
    }
}

/// The slots of some thread ids. They are used as a stack, so an outer interval has a lower one.
#[derive(Debug)]
#[repr(align(128))]
pub(super) struct Group {
    words: SharedWords,
    /// The slot that was claimed last. It only says where to start looking.
    top: AtomicUsize,
    home: Process,
}

impl Group {
    #[inline(always)]
    fn slots(&self) -> &[[AtomicU64; SLOT_WORDS]] {
        self.words.as_chunks().0
    }

    /// A forked child gets none.
    #[inline(always)]
    pub(super) fn claim(&self) -> Option<Slot<'_>> {
        if self.home.has_forked() {
            return None;
        }
        // Most often the interval that started last has ended, or else this one starts inside it.
        let top = self.top.load(Relaxed);
        let [Some(last), Some(next)] = [top, top + 1].map(|index| self.slots().get(index)) else {
            return self.search();
        };
        if !Slot(last).is_free() {
            self.top.store(top + 1, Relaxed);
            return Slot(next).try_claim().or_else(|| self.search());
        }
        if top > 0 && Slot(&self.slots()[top - 1]).is_free() {
            return self.search();
        }
        Slot(last).try_claim().or_else(|| self.search())
    }

    /// Steps down past the intervals that have ended. Those that end out of order leave holes in
    /// the stack, which are used last.
    #[inline(never)]
    fn search(&self) -> Option<Slot<'_>> {
        let slot = |index: usize| Slot(&self.slots()[index]);
        let mut top = self.top.load(Relaxed);
        while top > 0 && slot(top - 1).is_free() {
            top -= 1;
        }
        let claim = |&index: &usize| slot(index).is_free() && slot(index).try_claim().is_some();
        let index = (top..SLOTS_IN_GROUP).chain(0..top).find(claim)?;
        self.top.store(index, Relaxed);
        Some(slot(index))
    }

    fn index_of(&self, slot: Slot<'_>) -> usize {
        (slot.0.as_ptr().addr() - self.words.as_ptr().addr()) / size_of_val(slot.0)
    }
}

/// A slot that the caller has claimed.
#[derive(Clone, Copy)]
pub(super) struct Slot<'a>(&'a [AtomicU64; SLOT_WORDS]);

impl Slot<'_> {
    #[inline(always)]
    fn is_free(self) -> bool {
        self.0[0].load(Relaxed) == FREE
    }

    #[inline(always)]
    fn try_claim(self) -> Option<Self> {
        let claimed = SlotState::CLAIMED_WORD.to_le();
        self.0[0].compare_exchange(FREE, claimed, Acquire, Relaxed).ok().map(|_| self)
    }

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
    index: usize,
}

impl DetachedSlot {
    #[inline(always)]
    pub(super) fn new(group: Option<&Arc<Group>>, slot: Option<Slot<'_>>) -> Self {
        let index = group.zip(slot).map_or(0, |(group, slot)| group.index_of(slot));
        Self { group: ManuallyDrop::new(slot.and(group).cloned()), index }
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

/// Frees the slot unless `group` is `own`.
#[inline(never)]
fn hand_over(group: Arc<Group>, index: usize, own: Option<&Arc<Group>>) -> Option<Slot<'_>> {
    if let Some(own) = own.filter(|own| Arc::ptr_eq(own, &group)) {
        return Some(Slot(&own.slots()[index]));
    }
    if !group.home.has_forked() {
        Slot(&group.slots()[index]).free();
    }
    None
}
