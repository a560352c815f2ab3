//! The same primitives on `loom`, which runs their users in every order.
//!
//! No sleep times out here unless a test says so, so a lost wake-up shows as a deadlock.

use crate::os::fork::Process;
use crossbeam_channel::TrySendError;
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

pub(crate) use loom::sync::atomic::{AtomicU64, fence};
pub(crate) use loom::sync::{Mutex, MutexGuard, MutexGuard as Guard};
pub(crate) use loom::thread;

/// `loom`'s macro does not know `const`.
macro_rules! modelled_thread_local {
    ($(static $name:ident: $type:ty = const $value:block;)*) => {
        $(loom::thread_local!(static $name: $type = $value);)*
    };
}
pub(crate) use modelled_thread_local as thread_local;

/// Stands in for the words of a shared mapping.
#[derive(Clone)]
pub(crate) struct Words(Arc<[AtomicU64]>);

impl Words {
    pub(crate) fn zeros(len: usize) -> Self {
        Self((0..len).map(|_| AtomicU64::new(0)).collect())
    }
}

impl From<crate::os::mapping::SharedWords> for Words {
    fn from(words: crate::os::mapping::SharedWords) -> Self {
        Self::zeros(words.len())
    }
}

impl std::ops::Deref for Words {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        &self.0
    }
}

#[derive(Debug, Default)]
pub(crate) struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn try_lock(&self) -> Option<Guard<'_, T>> {
        self.0.try_lock().ok()
    }

    pub(crate) fn lock(&self, _home: Process) -> Option<Guard<'_, T>> {
        self.0.lock().ok()
    }
}

#[derive(Default)]
pub(crate) struct Condvar {
    inner: loom::sync::Condvar,
    sleepers_without_limit: AtomicUsize,
}

impl Condvar {
    pub(crate) fn notify_all(&self) {
        self.inner.notify_all();
    }

    pub(crate) fn wait<T>(&self, guard: Guard<'_, T>) -> impl Sized {
        self.sleepers_without_limit.fetch_add(1, Relaxed);
        let woken = self.inner.wait(guard);
        self.sleepers_without_limit.fetch_sub(1, Relaxed);
        woken
    }

    pub(crate) fn wait_timeout<T>(&self, guard: Guard<'_, T>, _limit: Duration) -> impl Sized {
        self.inner.wait(guard)
    }

    /// Ends the sleep of the only sleeper, if that has a limit.
    pub(super) fn time_out(&self) {
        if self.sleepers_without_limit.load(Relaxed) == 0 {
            self.inner.notify_all();
        }
    }
}

pub(crate) struct Thread(thread::JoinHandle<()>);

impl Thread {
    pub(crate) fn spawn(
        _name: &std::ffi::CStr,
        work: impl FnOnce() + Send + 'static,
    ) -> std::io::Result<Self> {
        thread::Builder::new().stack_size(1 << 16).spawn(work).map(Self)
    }

    pub(crate) fn join(self) {
        self.0.join().unwrap();
    }
}

pub(crate) struct Channel<T> {
    items: Mutex<VecDeque<T>>,
    capacity: usize,
}

pub(crate) type Sender<T> = Arc<Channel<T>>;
pub(crate) type Receiver<T> = Arc<Channel<T>>;

pub(crate) fn bounded<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let channel = Arc::new(Channel { items: Mutex::default(), capacity });
    (Arc::clone(&channel), channel)
}

impl<T> Channel<T> {
    pub(crate) fn try_send(&self, item: T) -> Result<(), TrySendError<T>> {
        let mut items = self.items.lock().unwrap();
        if items.len() == self.capacity {
            return Err(TrySendError::Full(item));
        }
        items.push_back(item);
        Ok(())
    }

    pub(crate) fn try_recv(&self) -> Result<T, ()> {
        self.items.lock().unwrap().pop_front().ok_or(())
    }

    pub(crate) fn len(&self) -> usize {
        self.items.lock().unwrap().len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

// `loom` runs all its threads on one of the system's.
std::thread_local! {
    static NOW: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// A clock that moves only when it is read or told to, so that each order can be replayed.
#[derive(Clone, Copy)]
pub(crate) struct Instant(Duration);

impl Instant {
    pub(crate) fn now() -> Self {
        Self(NOW.get())
    }

    pub(crate) fn elapsed(self) -> Duration {
        Self::advance(Duration::from_nanos(1));
        NOW.get() - self.0
    }

    pub(crate) fn advance(by: Duration) {
        NOW.set(NOW.get() + by);
    }
}
