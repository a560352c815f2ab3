//! Keeps a thread from waiting for a write that it is itself in the middle of.
//!
//! A thread that holds a sink's turn runs foreign code: the user's writer, and through it the
//! allocator. That code may record, in this sink or in another. So each sink has a rank, in order
//! of creation, and a thread that holds a turn may wait only for sinks of a lower rank. No chain of
//! waits can then close into a ring, and a writer can still rely on the older sink that it wraps.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const NONE: usize = usize::MAX;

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
        static NEXT_RANK: AtomicUsize = AtomicUsize::new(0);
        Self { rank: NEXT_RANK.fetch_add(1, Relaxed) }
    }

    pub(crate) fn may_wait(self) -> bool {
        self.rank < LOWEST_RANK_HELD.try_with(Cell::get).unwrap_or(NONE)
    }

    /// Notes that this thread holds the sink's turn, until the result is dropped.
    pub(super) fn hold_turn(self) -> HeldTurn {
        let note = |lowest: &Cell<usize>| lowest.replace(lowest.get().min(self.rank));
        HeldTurn { lowest_before: LOWEST_RANK_HELD.try_with(note).unwrap_or(NONE) }
    }

    pub(super) fn become_writer_thread(self) {
        let _ = WRITER_THREAD_OF.try_with(|rank| rank.set(self.rank));
    }

    pub(super) fn is_writer_thread(self) -> bool {
        WRITER_THREAD_OF.try_with(Cell::get).is_ok_and(|rank| rank == self.rank)
    }
}

pub(super) struct HeldTurn {
    lowest_before: usize,
}

impl Drop for HeldTurn {
    fn drop(&mut self) {
        let _ = LOWEST_RANK_HELD.try_with(|lowest| lowest.set(self.lowest_before));
    }
}
