//! The background sink: a writer thread writes the full pages.
//!
//! The thread also runs the periodic flush, which saves the last events of an idle program. Nothing
//! depends on the thread making progress: a producer writes as under the blocking sink if the
//! thread is behind, has no core to run on, or could not start.

mod producers;

use super::blocking::Blocking;
use super::create_error::CreateError;
use super::destination::Destination;
use super::queue::{Flusher, LockedQueue, PageQueue, Sink, WriteEnd};
use super::trace::Trace;
use crate::os::library::keep_code_loaded;
use crate::sync::{Lock, Signal, Thread};
use producers::Producers;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// Opens `destination` with a background sink. Its thread starts with [`Sink::start`].
pub(super) fn open(
    destination: Destination<'_>,
    page_size: usize,
) -> Result<PageQueue, CreateError> {
    destination.open(Arc::<Background>::default(), page_size)
}

/// The atomics change only under the queue's lock, which the thread also holds when it decides to
/// sleep. A wake-up therefore cannot be lost.
#[derive(Default)]
struct Background {
    thread: Lock<Option<Thread>>,
    wake_up: Signal,
    is_running: AtomicBool,
    /// Set while the thread has a periodic flush to run, but sleeps without a timeout because
    /// everything is written.
    needs_timer: AtomicBool,
    producers: Producers,
}

impl Sink for Background {
    /// Wakes the writer thread, or writes on the calling thread if that is faster.
    fn deliver(&self, locked: LockedQueue<'_>, trace: &mut Trace<'_>) {
        self.producers.count_page();
        if !self.should_hand_over(&locked) || locked.queue.is_backlog_full() {
            return Blocking.deliver(locked, trace);
        }
        let (queue, sealed) = (locked.queue, locked.pages_sealed());
        drop(locked);
        self.wake_up.wake_all();
        queue.wait_for_room(sealed, trace);
    }

    fn start(self: Arc<Self>, queue: &Arc<PageQueue>, flusher: Box<dyn Flusher>) -> bool {
        keep_code_loaded();
        let (sink, shared) = (Arc::clone(&self), Arc::clone(queue));
        let run = move || sink.run(&shared, flusher);
        self.start_with(queue, || Thread::spawn(c"measureme-writer", run))
    }

    fn has_thread(&self, _: &LockedQueue<'_>) -> bool {
        self.is_running.load(Relaxed)
    }

    /// Restarts the timer of the periodic flush. A sealed page leaves its producer without a
    /// buffer, so the first write after an idle period always comes through here.
    fn buffer_taken(&self, locked: LockedQueue<'_>) {
        let needs_timer = self.needs_timer.swap(false, Relaxed);
        self.wake_if(needs_timer, locked);
    }

    /// Wakes the thread if pages were queued during another thread's write, or if that write failed
    /// and the thread needs its timer to retry.
    fn writer_unlocked(&self, locked: LockedQueue<'_>) {
        let has_work = (self.should_hand_over(&locked) && !locked.queue.is_empty())
            || (!locked.is_idle() && self.needs_timer.swap(false, Relaxed));
        self.wake_if(has_work, locked);
    }

    fn stop(&self, queue: &PageQueue) {
        self.set_running(queue, false);
    }

    fn join(&self, queue: &PageQueue) {
        // The thread could be waiting for the caller, be the caller, or belong to the parent.
        let PageQueue { reentry, owner, .. } = *queue;
        if !reentry.may_wait() || reentry.is_writer_thread() || owner.has_forked_or_cloned() {
            return;
        }
        if let Some(thread) = queue.lock(&self.thread).ok().and_then(|mut thread| thread.take()) {
            thread.join();
        }
    }

    #[cfg(all(test, measureme_loom))]
    fn time_out(&self, _: LockedQueue<'_>) {
        self.wake_up.time_out();
    }
}

impl Background {
    fn start_with(&self, queue: &PageQueue, spawn: impl FnOnce() -> io::Result<Thread>) -> bool {
        self.set_running(queue, true);
        let Ok(thread) = spawn() else {
            self.set_running(queue, false);
            return false;
        };
        if let Ok(mut handle) = queue.lock(&self.thread) {
            *handle = Some(thread);
        }
        true
    }

    fn set_running(&self, queue: &PageQueue, is_running: bool) {
        if let Ok(locked) = queue.lock_state()
            && self.is_running.swap(is_running, Relaxed) != is_running
        {
            locked.notify_waiters();
            self.wake_up.wake_all();
        }
    }

    /// Returns true if the writer thread, and not the caller, should write the next pages.
    fn should_hand_over(&self, locked: &LockedQueue<'_>) -> bool {
        locked.leaves_writing_to_thread() && !self.producers.occupy_every_core()
    }

    fn wake_if(&self, condition: bool, locked: LockedQueue<'_>) {
        drop(locked);
        if condition {
            self.wake_up.wake_all();
        }
    }

    /// Runs the writer thread until it is stopped.
    fn run(&self, queue: &PageQueue, mut flusher: Box<dyn Flusher>) {
        queue.reentry.become_writer_thread();
        let mut is_running = true;
        while is_running {
            let timeout = flusher.time_until_due();
            flusher.traced(&mut |trace| is_running = self.write_or_sleep(queue, timeout, trace));
            flusher.flush_if_due(is_running);
        }
    }

    /// Writes the queued pages, or sleeps until there is work. `timeout` applies only while
    /// something is unwritten. Returns false once the thread has been stopped.
    fn write_or_sleep(
        &self,
        queue: &PageQueue,
        timeout: Option<Duration>,
        trace: &mut Trace<'_>,
    ) -> bool {
        let mut locked = queue.lock_state_unchecked();
        if !self.is_running.load(Relaxed) {
            return false;
        }
        if !queue.is_empty() {
            if !self.producers.knows_cores() {
                drop(locked);
                self.producers.count_cores();
                return true;
            }
            match locked.try_lock_writer() {
                Ok(mut writer) => {
                    writer.write_queued(WriteEnd::Aligned, trace);
                    return true;
                }
                Err(still_locked) => locked = still_locked,
            }
        }
        // Spinning here instead gains little on an idle machine, and loses much on a busy one.
        let is_idle = locked.is_idle();
        self.needs_timer.store(timeout.is_some() && is_idle, Relaxed);
        locked.sleep(&self.wake_up, timeout.filter(|_| !is_idle));
        true
    }
}

#[cfg(all(test, not(measureme_loom)))]
mod tests {
    use super::*;
    use crate::sink::Stream;
    use crate::{MemoryBuffer, PageTag};

    /// Seals 100 pages, and returns how many were written.
    fn pages_written(spawn: impl FnOnce() -> io::Result<Thread>, starts: bool) -> usize {
        let (memory, sink) = (MemoryBuffer::new(), Arc::<Background>::default());
        let queue = Destination::Writer(Box::new(memory.clone())).open(sink.clone(), 256).unwrap();
        assert_eq!(sink.start_with(&queue, spawn), starts);
        let stream = Stream::new(PageTag::Events, Arc::new(queue), None, 0);
        for _ in 0..101 {
            stream.write_bytes(&[7; 200], &mut Trace::default());
        }
        memory.to_vec().len() / 205
    }

    #[test]
    fn a_thread_that_cannot_start_leaves_a_blocking_sink() {
        assert_eq!(pages_written(|| Err(io::ErrorKind::WouldBlock.into()), false), 100);
    }

    #[test]
    fn callers_write_for_a_thread_that_makes_no_progress() {
        let written = pages_written(|| Thread::spawn(c"idle", || ()), true);
        assert!(written >= 100 - 16, "{written}");
    }
}
