//! The primitives of a normal build. `modelled.rs` replaces this file under `loom`.

use crate::os::exit::is_last_thread;
use crate::os::fork::Process;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::thread;
use std::time::Duration;

pub(crate) use crate::os::mapping::SharedWords as Words;
pub(crate) use crate::os::thread::Thread;
pub(crate) use crossbeam_channel::{Receiver, Sender, bounded};
pub(crate) use parking_lot::MutexGuard as Guard;
pub(crate) use std::sync::atomic::{AtomicU64, fence};
pub(crate) use std::sync::{Condvar, Mutex, MutexGuard};
pub(crate) use std::thread_local;
pub(crate) use std::time::Instant;

/// How often a caller gives way to the holder before it starts to sleep between tries.
const YIELDS_BEFORE_SLEEP: u32 = 16;
const SLEEP: Duration = Duration::from_micros(100);

/// `parking_lot`'s mutex, on which no thread ever parks.
///
/// Parking, and unlocking a mutex with parked threads, go through one table for the whole process.
/// `parking_lot` calls the allocator while it has all of that table locked, and a forked child can
/// inherit it locked. An allocator that records, or a new profiler in the child, would then hang.
/// This lock is held only briefly, so a caller that finds it taken can simply try again.
#[derive(Debug, Default)]
pub(crate) struct Lock<T>(parking_lot::Mutex<T>);

// A panic in the caller's code under the lock leaves the data as it was.
impl<T> UnwindSafe for Lock<T> {}
impl<T> RefUnwindSafe for Lock<T> {}

impl<T> Lock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(parking_lot::Mutex::new(value))
    }

    #[inline(always)]
    pub(crate) fn try_lock(&self) -> Option<Guard<'_, T>> {
        self.0.try_lock()
    }

    /// Waits for the lock, unless its holder is gone: in a forked child of `owner`, or at the exit.
    #[inline(always)]
    pub(crate) fn lock(&self, owner: Process) -> Option<Guard<'_, T>> {
        self.try_lock().or_else(|| self.lock_contended(owner))
    }

    #[cold]
    fn lock_contended(&self, owner: Process) -> Option<Guard<'_, T>> {
        if owner.has_forked_or_cloned() || is_last_thread() {
            return None;
        }
        let mut yields = 0;
        loop {
            // Spinning would take the cache line from a holder that has many short writes to make.
            if yields < YIELDS_BEFORE_SLEEP {
                yields += 1;
                thread::yield_now();
            } else {
                thread::sleep(SLEEP);
            }
            if let Some(guard) = self.try_lock() {
                return Some(guard);
            }
        }
    }
}
