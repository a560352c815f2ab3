//! A mutex that neither a panic nor a fork can turn into a failure of the host.
//!
//! It is built on `std`'s mutex, which on Linux is one futex word. `parking_lot` unlocks through a
//! process-wide table, which a forked child may inherit locked.

use std::sync::{Mutex, PoisonError, TryLockError};

pub(crate) use std::sync::MutexGuard as Guard;

/// The process that created a recorder.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HomeProcess(u32);

impl HomeProcess {
    pub(crate) fn current() -> Self {
        Self(std::process::id())
    }

    /// Whether the caller runs in a forked child. This costs a system call.
    pub(crate) fn was_left(self) -> bool {
        std::process::id() != self.0
    }
}

/// Ignores poison: every user restores its invariants while unwinding.
#[derive(Debug, Default)]
pub(crate) struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    #[inline(always)]
    pub(crate) fn try_lock(&self) -> Option<Guard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// Waits for the lock, except in a forked child, where its holder does not exist.
    pub(crate) fn lock_in(&self, home: HomeProcess) -> Option<Guard<'_, T>> {
        self.try_lock().or_else(|| (!home.was_left()).then(|| self.lock()))
    }

    /// Waits for the lock. The caller has ruled out a fork.
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
