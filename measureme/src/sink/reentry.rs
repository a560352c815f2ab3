//! Keeps a thread from waiting for a write that it is itself in the middle of.
//!
//! A thread that holds a sink's writer lock runs foreign code: the user's writer, and through it
//! the allocator. That code may record, in this sink or in another. So each sink has a rank, in
//! order of creation, and a thread that holds a writer lock may wait only for sinks of a lower
//! rank. Waits then cannot form a cycle, and a writer can still rely on the older sink that it
//! wraps.

use crate::os::exit::is_last_thread;
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const NONE: usize = usize::MAX;
/// Below the rank of every sink.
const NO_WRITES: usize = 0;

// Without destructors, so that they also serve while a thread is being torn down.
crate::sync::thread_local! {
    static LOWEST_RANK_HELD: Cell<usize> = const { Cell::new(NONE) };
    static WRITER_THREAD_OF: Cell<usize> = const { Cell::new(NONE) };
}

/// What the calling thread is doing for one sink.
#[derive(Clone, Copy)]
pub(crate) struct Reentry {
    rank: usize,
}

impl Reentry {
    pub(super) fn new() -> Self {
        static NEXT_RANK: AtomicUsize = AtomicUsize::new(NO_WRITES + 1);
        Self { rank: NEXT_RANK.fetch_add(1, Relaxed) }
    }

    /// Returns true if this thread may wait for the sink. The last thread of an exiting process may
    /// not, since there is nobody to wait for.
    pub(crate) fn may_wait(self) -> bool {
        self.rank < lowest_rank_held() && !is_last_thread()
    }

    pub(super) fn may_write(self) -> bool {
        lowest_rank_held() != NO_WRITES
    }

    /// Marks this thread as holding the sink's writer lock, until the result is dropped.
    pub(super) fn hold_writer(self) -> HeldRank {
        HeldRank::new(self.rank)
    }

    /// Keeps whatever this thread records from waiting or writing, until the result is dropped.
    pub(crate) fn forbid_writes() -> HeldRank {
        HeldRank::new(NO_WRITES)
    }

    pub(super) fn become_writer_thread(self) {
        let _ = WRITER_THREAD_OF.try_with(|rank| rank.set(self.rank));
    }

    pub(super) fn is_writer_thread(self) -> bool {
        WRITER_THREAD_OF.try_with(Cell::get).is_ok_and(|rank| rank == self.rank)
    }
}

fn lowest_rank_held() -> usize {
    LOWEST_RANK_HELD.try_with(Cell::get).unwrap_or(NONE)
}

pub(crate) struct HeldRank {
    lowest_before: usize,
}

impl HeldRank {
    fn new(rank: usize) -> Self {
        let note = |lowest: &Cell<usize>| lowest.replace(lowest.get().min(rank));
        Self { lowest_before: LOWEST_RANK_HELD.try_with(note).unwrap_or(NONE) }
    }
}

impl Drop for HeldRank {
    fn drop(&mut self) {
        let _ = LOWEST_RANK_HELD.try_with(|lowest| lowest.set(self.lowest_before));
    }
}
