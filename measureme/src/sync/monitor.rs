//! State that threads sleep on, for waits as long as a write.
//!
//! These are `std`'s primitives, which need neither a global table nor the allocator to sleep.
//! No code that can panic runs under them, so poison is ignored.

use super::primitives::{Condvar, Mutex, MutexGuard};
use crate::os::exit::is_last_thread;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{PoisonError, TryLockError};
use std::time::Duration;

pub(crate) struct Monitor<T>(Mutex<T>);

impl<T> Monitor<T> {
    pub(crate) fn new(state: T) -> Self {
        Self(Mutex::new(state))
    }

    pub(crate) fn is_locked(&self) -> bool {
        matches!(self.0.try_lock(), Err(TryLockError::WouldBlock))
    }

    /// Locks the state. The caller must have checked that no stopped thread holds it.
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(crate) struct Signal {
    condvar: Condvar,
    /// Waking nobody would still be a system call. A sleeper counts itself under the state's lock,
    /// so whoever changes the state afterwards sees it.
    sleepers: AtomicUsize,
}

impl Signal {
    pub(crate) fn wake_all(&self) {
        if self.sleepers.load(Relaxed) > 0 && !is_last_thread() {
            self.condvar.notify_all();
        }
    }

    #[cfg(all(test, measureme_loom))]
    pub(crate) fn time_out(&self) {
        self.condvar.time_out();
    }

    /// Releases `state` and sleeps, for at most `limit` if there is one. It may also wake
    /// spuriously.
    pub(crate) fn sleep<T>(&self, state: MutexGuard<'_, T>, limit: Option<Duration>) {
        self.sleepers.fetch_add(1, Relaxed);
        match limit {
            Some(limit) => drop(self.condvar.wait_timeout(state, limit)),
            None => drop(self.condvar.wait(state)),
        }
        self.sleepers.fetch_sub(1, Relaxed);
    }
}
