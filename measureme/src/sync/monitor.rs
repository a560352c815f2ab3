//! State that threads sleep on, for waits as long as a write.
//!
//! These are `std`'s primitives, which need neither a global table nor the allocator to sleep.
//! No code that can panic runs under them, so poison is ignored.

use super::{Condvar, Mutex, MutexGuard};
use crate::system::exit::is_last_thread;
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

    /// The caller has ruled out that a thread which is gone holds it.
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(crate) struct Signal(Condvar);

impl Signal {
    pub(crate) fn wake_all(&self) {
        if !is_last_thread() {
            self.0.notify_all();
        }
    }

    /// Lets go of `state` and sleeps, for at most `limit`. It may also wake for no reason.
    pub(crate) fn sleep<T>(&self, state: MutexGuard<'_, T>, limit: Duration) -> Woken {
        let (state, result) =
            self.0.wait_timeout(state, limit).unwrap_or_else(PoisonError::into_inner);
        drop(state);
        Woken { by_timeout: result.timed_out() }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Woken {
    pub(crate) by_timeout: bool,
}
