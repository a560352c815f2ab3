//! Everything through which the recorder's threads meet. The `loom` model swaps in its own.
//!
//! # The order of locks
//!
//! 1. A sink's *turn*, the right to write to its storage. Its holder does I/O, runs the user's
//!    writer and may allocate.
//! 2. The *producers' locks*: one shard of events, then the string index, then the string data.
//! 3. Locks under which no other is taken: a sink's state, a cache, the clock's calibration.
//!
//! Under a lock of the second or third kind, the recorder never sleeps for anything but a later
//! lock, never writes, and never calls the allocator. That keeps one thread's slow disk out of
//! another's measurements. It also lets an allocator record: whenever the recorder allocates, the
//! only thing that the nested call can find its own thread holding is a turn, and
//! [`Reentry`](crate::sink::Reentry) keeps it from waiting for that.
//!
//! Two locks are held across an allocation, and no such nested call can reach either: that of a
//! [`MemoryBuffer`](crate::MemoryBuffer), which grows only under a turn, and the exit handler's list.

#[cfg(not(all(test, measureme_loom)))]
mod lock;
#[cfg(all(test, measureme_loom))]
mod modelled;
mod monitor;

#[cfg(all(test, measureme_loom))]
pub(crate) use modelled::*;
pub(crate) use monitor::{Monitor, Signal, Woken};
#[cfg(not(all(test, measureme_loom)))]
pub(crate) use {
    crossbeam_channel::{Receiver, Sender, bounded},
    lock::{Guard, Lock},
    std::sync::atomic::AtomicU64,
    std::sync::{Condvar, Mutex, MutexGuard},
    std::time::Instant,
    std::{thread, thread_local},
};
