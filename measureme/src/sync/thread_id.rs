//! Numbers the threads of the process.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

super::primitives::thread_local! {
    static ID: Cell<u32> = const { Cell::new(0) };
}

/// Returns a number for the calling thread. Threads are numbered from 1, in the order in which they
/// first need a number.
///
/// [`Profiler::scope`](crate::Profiler::scope) records under this id. Pass it to the other methods
/// to mix them with scopes.
#[inline]
pub fn current_thread_id() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    let get_or_assign = |id: &Cell<u32>| {
        if id.get() == 0 {
            id.set(NEXT.fetch_add(1, Relaxed));
        }
        id.get()
    };
    ID.try_with(get_or_assign).unwrap_or(0)
}
