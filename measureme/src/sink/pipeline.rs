//! The one queue through which every page reaches storage, in order.
//!
//! A producer queues a page under its own lock, which fixes the page's place in the file, and
//! calls [`Pipeline::settle`] after releasing it. Pages leave the queue only under the storage
//! lock, whose holder needs no other, so any thread may drain it.

use super::background::on_writer_thread;
use super::trace::{Activity, Span, note_span};
use super::{RecordingStats, Storage, WriteError};
use crate::format::page::{PageRef, PageTag};
use crate::lock::{Guard, HomeProcess, Lock};
use crossbeam_channel::{Receiver, Sender};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

/// With the open pages and the one being written, this keeps a single thread's recording under 2 MiB.
const QUEUE_BYTES: usize = 768 * 1024;
const MAX_QUEUED_PAGES: usize = 16;
/// Enough to write an event page together with the strings and index entries that it names. The
/// writer thread takes one page at a time, which frees its place in the queue sooner.
const BATCH_PAGES: usize = 3;
/// How often a waiting caller checks that there still is a writer thread.
const WRITER_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// How often a caller gives way to a lock's holder before it goes to sleep.
const YIELDS_BEFORE_SLEEP: usize = 16;

/// The profiler, as far as the sink needs it.
pub(crate) trait Owner: Send + Sync {
    /// Queues whatever has been buffered for too long.
    fn tick(&self);
    /// Reads the counter, for a span.
    fn now(&self) -> u64;
    /// Records this thread's spans: on `thread_id`, or without one on an id of the thread's own.
    fn record_spans(&self, thread_id: Option<u32>);
}

struct Page {
    tag: PageTag,
    contents: Vec<u8>,
}

pub(crate) struct Pipeline {
    pub(crate) home: HomeProcess,
    pub(crate) page_size: usize,
    queue_back: Sender<Page>,
    queue_front: Receiver<Page>,
    spare_buffers: Lock<Vec<Vec<u8>>>,
    /// Held while waiting for `storage`, so that a busy writer cannot take that back forever.
    storage_turn: Lock<()>,
    storage: Lock<Storage>,
    waits: AtomicU64,
    pub(super) writer: OnceLock<Thread>,
    pub(super) writer_is_on_duty: AtomicBool,
    pub(super) owner: OnceLock<Weak<dyn Owner>>,
    tracing: AtomicBool,
}

impl Pipeline {
    pub(super) fn new(storage: Storage, page_size: usize) -> Self {
        let capacity = (QUEUE_BYTES / page_size).min(MAX_QUEUED_PAGES);
        let (queue_back, queue_front) = crossbeam_channel::bounded(capacity);
        Self {
            home: HomeProcess::current(),
            page_size,
            queue_back,
            queue_front,
            spare_buffers: Lock::default(),
            storage_turn: Lock::default(),
            storage: Lock::new(storage),
            waits: AtomicU64::new(0),
            writer: OnceLock::new(),
            writer_is_on_duty: AtomicBool::new(false),
            owner: OnceLock::new(),
            tracing: AtomicBool::new(false),
        }
    }

    pub(crate) fn attach(&self, owner: Weak<dyn Owner>, tracing: bool) {
        let _ = self.owner.set(owner);
        self.tracing.store(tracing, Relaxed);
    }

    /// Takes a lock under which pages are queued. `None` means that this is a forked child, and
    /// that the caller should drop what it meant to record.
    #[inline(always)]
    pub(crate) fn lock<'a, T>(&self, lock: &'a Lock<T>) -> Option<Guard<'a, T>> {
        lock.try_lock().or_else(|| self.lock_contended(lock))
    }

    #[cold]
    fn lock_contended<'a, T>(&self, lock: &'a Lock<T>) -> Option<Guard<'a, T>> {
        if self.home.was_left() {
            return None;
        }
        // Staying away lets the holder make many writes with the cache line to itself.
        let is_writer = on_writer_thread();
        let mut yields = 0;
        while is_writer || yields < YIELDS_BEFORE_SLEEP {
            if is_writer {
                // The holder may be waiting for this very thread to make room in the queue.
                self.drain();
            }
            thread::yield_now();
            yields = yields.saturating_add(1);
            if let Some(guard) = lock.try_lock() {
                return Some(guard);
            }
        }
        Some(lock.lock())
    }

    /// An empty buffer with room for one page.
    pub(crate) fn new_buffer(&self) -> Vec<u8> {
        let spare = self.spare_buffers.lock_in(self.home).and_then(|mut spare| spare.pop());
        spare.unwrap_or_else(|| Vec::with_capacity(self.page_size))
    }

    /// Queues `contents`, which must not be empty, and waits if there is no room.
    pub(crate) fn submit(&self, tag: PageTag, contents: Vec<u8>) {
        if self.home.was_left() {
            return;
        }
        let mut page = Page { tag, contents };
        while let Err(full) = self.queue_back.try_send(page) {
            page = full.into_inner();
            if self.is_background() && !on_writer_thread() {
                match self.wait_for_room(page) {
                    Some(unsent) => page = unsent,
                    None => break,
                }
            }
            self.drain();
        }
        if let Some(writer) = self.writer.get() {
            writer.unpark();
        }
    }

    /// Gives the page back if the writer thread stops first.
    fn wait_for_room(&self, mut page: Page) -> Option<Page> {
        self.waits.fetch_add(1, Relaxed);
        self.timed(Activity::WaitForQueue, || {
            while self.is_background() {
                page =
                    self.queue_back.send_timeout(page, WRITER_CHECK_INTERVAL).err()?.into_inner();
            }
            Some(page)
        })
    }

    pub(super) fn is_background(&self) -> bool {
        self.writer_is_on_duty.load(Relaxed)
    }

    pub(super) fn has_queued_pages(&self) -> bool {
        !self.queue_front.is_empty()
    }

    /// Ends a call that may have queued pages. The caller holds no lock; `thread_id` is that of
    /// the event it recorded, if any.
    pub(crate) fn settle(&self, thread_id: Option<u32>) {
        self.drain_if_blocking();
        if self.tracing.load(Relaxed)
            && let Some(owner) = self.owner.get().and_then(Weak::upgrade)
        {
            owner.record_spans(thread_id);
        }
    }

    pub(crate) fn drain_if_blocking(&self) {
        if !self.is_background() && self.has_queued_pages() {
            self.drain();
        }
    }

    /// Returns once every page queued before the call is in storage.
    pub(crate) fn drain(&self) {
        drop(self.drained_storage());
    }

    fn drained_storage(&self) -> Option<Guard<'_, Storage>> {
        let mut storage = self.lock_storage()?;
        // Pages queued from now on are their producers' to write.
        let mut due = self.queue_front.len();
        while due > 0 {
            let count = due.min(if self.is_background() { 1 } else { BATCH_PAGES });
            due -= count;
            let batch: Vec<Page> = self.queue_front.try_iter().take(count).collect();
            let pages =
                batch.iter().map(|page| PageRef { tag: page.tag, contents: &page.contents });
            self.timed(Activity::WritePages, || storage.write(&[], &pages.collect::<Vec<_>>()));
            self.recycle(batch);
        }
        Some(storage)
    }

    fn lock_storage(&self) -> Option<Guard<'_, Storage>> {
        if self.home.was_left() {
            return None;
        }
        let uncontended = self.storage_turn.try_lock().and_then(|_turn| self.storage.try_lock());
        uncontended.or_else(|| {
            self.waits.fetch_add(u64::from(!on_writer_thread()), Relaxed);
            self.timed(Activity::WaitForStorage, || {
                let _turn = self.storage_turn.lock();
                Some(self.storage.lock())
            })
        })
    }

    /// Buffers are made only when none is spare, so their number never exceeds the most that
    /// were in use at once.
    fn recycle(&self, batch: Vec<Page>) {
        self.spare_buffers.lock().extend(batch.into_iter().map(|mut page| {
            page.contents.clear();
            page.contents
        }));
    }

    /// Whether the caller of a write this long would have to write it, or to wait until most of it
    /// is written. Copying it into pages would then gain nothing.
    pub(super) fn is_better_written_through(&self, len: usize) -> bool {
        if self.is_background() { len > QUEUE_BYTES } else { len >= self.page_size }
    }

    /// Writes `pages` from where they are, after everything queued. `held` is the lock that orders
    /// their stream, and is released as soon as nothing can overtake them.
    pub(crate) fn write_through<T>(&self, preamble: &[u8], pages: &[PageRef<'_>], held: T) {
        if let Some(mut storage) = self.drained_storage() {
            drop(held);
            self.timed(Activity::WritePages, || storage.write(preamble, pages));
        }
    }

    /// Writes `last_pages` in one untraced write, and lets go of the storage.
    pub(crate) fn close(&self, last_pages: &[PageRef<'_>]) {
        if let Some(mut storage) = self.lock_storage().filter(|storage| !storage.is_closed()) {
            storage.write(&[], last_pages);
            storage.close();
        }
    }

    /// Adds the sink's counts to `stats`, or gives the first error. A forked child wrote nothing.
    pub(crate) fn outcome(&self, stats: RecordingStats) -> Result<RecordingStats, WriteError> {
        let waits = self.waits.load(Relaxed);
        match self.lock_storage() {
            Some(storage) => storage.outcome(RecordingStats { waits, ..stats }),
            None => Ok(RecordingStats::default()),
        }
    }

    pub(crate) fn timed<R>(&self, activity: Activity, work: impl FnOnce() -> R) -> R {
        let tracer = self.owner.get().filter(|_| self.tracing.load(Relaxed));
        let Some(owner) = tracer.and_then(Weak::upgrade) else {
            return work();
        };
        let start = owner.now();
        let result = work();
        note_span(Span { activity, start, end: owner.now() });
        result
    }

    pub(crate) fn stop_tracing(&self) {
        self.tracing.store(false, Relaxed);
    }
}
