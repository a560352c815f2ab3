//! The primitives that the recorder's threads synchronize with. The `loom` model swaps in its own.
//!
//! # The order of locks
//!
//! 1. A sink's *writer lock*, the right to write to its storage. Its holder does I/O, runs the
//!    user's writer and may allocate.
//! 2. The *producers' locks*: one shard of events, then the string index, then the string data.
//! 3. Locks under which no other is taken: a queue's state, a cache, the clock's calibration.
//!
//! Under a lock of the second or third kind, the recorder never sleeps for anything but a later
//! lock, never writes, and never calls the allocator. That keeps one thread's slow disk out of
//! another's measurements. It also lets an allocator record: whenever the recorder allocates, the
//! only thing that the nested call can find its own thread holding is a writer lock, and
//! [`Reentry`](crate::sink::Reentry) keeps it from waiting for that.
//!
//! Three locks are held across an allocation, and no such nested call can reach any: that of a
//! [`MemoryBuffer`](crate::MemoryBuffer), which grows only under a writer lock, the exit handler's
//! list, and the one under which the process-wide profiler closes, which comes before all others.
//!
//! # Atomics on a weakly ordered CPU
//!
//! Bytes pass between threads only under a lock, so most atomics publish no other data.
//!
//! | atomics | why their orderings are enough |
//! |---|---|
//! | `filled`, `admitted` and `strings_flushed` of the event buffers | Each says that a page is in the queue. It is stored with `Release` after the seal, and trusted only after an `Acquire`. The `loom` model runs them. |
//! | the times of `FlushSchedule` | `due` and `overdue` pass a finished flush on by `AcqRel`. A stale `next_check` only sends a caller to look at those, or is the one from before a flush that has ended. The model runs them too. |
//! | the clock's segment | A sequence lock with two fences, explained at `SharedSegment`. |
//! | a slot of an open interval | The claim's `Acquire` meets the `Release` that freed it, so two owners' fields never mix. The state is stored last, with `Release`. `top` and `is_free` are hints, which the claim checks. |
//! | the words of a buffer in the side file | `Release`, after the bytes that they describe. A dead program's stores have all landed. The reader of a live one fences each read, and checks a checksum and the count of releases. |
//! | the words of a ring | Each chunk and each cell is a sequence lock, explained in `format::ring` and `sink::ring`. The model runs them. |
//! | the kind of `scope` | `Release` after the string is in its buffer, and `Acquire` before an event names it. |
//! | `seals_in_progress` | `Acquire` and `Release` keep the send between them. It is read only once the other threads are gone. |
//! | the log of inherited strings | An entry's address is stored last, with `Release`, and a child reads the bytes only after it has seen that. |
//! | the background sink's flags and producers | `Relaxed`: they change only under the queue's lock, but for the number of cores, which is set once. |
//! | a signal's sleepers | The count rises under the state's lock, which whoever has something to tell takes afterwards. |
//! | the fork's generation | It changes only while the child has one thread. `IS_WATCHING` passes on the handler's registration. |
//! | statistics, ids, ranks, cached checks and flags that say "done once" | `Relaxed`: each is changed by one indivisible step, and nothing else depends on it. A total is exact for the calls that happened before it was asked for. |

mod monitor;
#[cfg_attr(all(test, measureme_loom), path = "modelled.rs")]
mod primitives;
mod thread_id;

pub(crate) use monitor::{Monitor, Signal};
pub(crate) use primitives::*;
pub use thread_id::current_thread_id;

/// A value that shares no cache line. It takes two, because CPUs fetch them in pairs.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Padded<T>(pub(crate) T);
