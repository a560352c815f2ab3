//! The queue, its two locks, and the [`Sink`] trait through which it is driven.

use super::losses::Losses;
use super::pool::{BufferPool, QUEUE_CAPACITY, Supply, backlog_limit, buffers_needed};
use super::writer::{Batch, Page, WriteEnd, WriterState};
use crate::format::page::{Addr, PageRef, PageTag};
use crate::format::raw_event::EVENT_SIZE;
use crate::os::exit::is_last_thread;
use crate::os::fork::Process;
use crate::os::mapping::SharedWords;
use crate::sink::buffer::{Buffer, Demand};
use crate::sink::reentry::{HeldRank, Reentry};
use crate::sink::stats::{RecordingStats, Refusal};
use crate::sink::storage::{Health, Report, Retry, Storage, Target};
use crate::sink::trace::{Activity, Trace};
use crate::sync::{Guard, Lock, Monitor, MutexGuard, Receiver, Sender, Signal, bounded};
use std::any::Any;
use std::io;
use std::panic::RefUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

/// The smallest page size. A page must hold more events than tracing its write adds.
pub(crate) const MIN_PAGE_SIZE: usize = if cfg!(measureme_loom) { 64 } else { 256 };
/// How long a waiting caller sleeps before it checks again, in case the thread that it waits for
/// has left its work to others.
const RECHECK_INTERVAL: Option<Duration> = Some(Duration::from_millis(50));

/// The behaviour that differs between sinks: who writes a full page, and where the buffers are.
///
/// The methods run for each page or for each recording, never for each event. Only
/// [`deliver`](Self::deliver) is required. The defaults suit a sink with private buffers and no
/// thread.
pub(crate) trait Sink: Any + Send + Sync + RefUnwindSafe {
    /// Disposes of the sealed pages, of which there is at least one. The caller holds no other
    /// lock. The sink must release `locked` before it waits, writes or allocates.
    fn deliver(&self, locked: LockedQueue<'_>, trace: &mut Trace<'_>);

    // For a sink that keeps its buffers in a file.

    /// Creates a buffer. In a profiler, each `number` below [`buffers_needed`] is created once.
    fn new_buffer(&self, _number: usize, page_size: usize, demand: Demand) -> io::Result<Buffer> {
        Buffer::new(page_size, demand)
    }

    /// Returns the memory in which the recorder is to keep its open intervals.
    fn interval_slots(&self) -> Option<SharedWords> {
        None
    }

    /// Runs before the first event. `wall_time` reads the recording's clock.
    fn recording_started(&self, _wall_time: &dyn Fn() -> Option<u64>) {}

    /// Runs when a page reaches `stage`. This may be under a producer's lock, so it must not wait,
    /// write or allocate.
    fn page_advanced(&self, _buffer: &Buffer, _stage: PageStage) {}

    /// Runs after a write, before its buffers are emptied. The length is `None` while writes fail.
    fn pages_written(&self, _profile_len: Option<u64>) {}

    /// Runs after the last write, while the profile is still locked, or if it could not be opened.
    fn close(&self) {}

    /// Corrects the counts, if the sink has written the profile itself, and returns its error.
    fn amend(&self, _stats: &mut RecordingStats) -> Option<Arc<io::Error>> {
        None
    }

    // For a sink that has a thread.

    /// Starts the thread, once the headers are written. Returns false if that failed, in which
    /// case the sink must behave as a blocking one.
    fn start(self: Arc<Self>, _queue: &Arc<PageQueue>, _flusher: Box<dyn Flusher>) -> bool {
        true
    }

    /// Returns true while the thread runs.
    fn has_thread(&self, _locked: &LockedQueue<'_>) -> bool {
        false
    }

    /// Runs when a producer has taken a buffer.
    fn buffer_taken(&self, _locked: LockedQueue<'_>) {}

    /// Runs when a thread has released the writer lock.
    fn writer_unlocked(&self, _locked: LockedQueue<'_>) {}

    /// Tells the thread to end, without waiting for it. Callers write from then on.
    fn stop(&self, _queue: &PageQueue) {}

    /// Waits for a stopped thread to end, unless that could deadlock.
    fn join(&self, _queue: &PageQueue) {}

    /// Ends the thread's sleep if that has a timeout, since time does not pass in the model.
    #[cfg(all(test, measureme_loom))]
    fn time_out(&self, _locked: LockedQueue<'_>) {}
}

/// The periodic flush that a sink's thread runs for the queue's owner.
pub(crate) trait Flusher: Send {
    /// Returns the time until the next flush, or `None` if there are none.
    fn time_until_due(&self) -> Option<Duration>;

    /// Runs `work`, and records the activities that it reports.
    fn traced(&self, work: &mut dyn FnMut(&mut Trace<'_>));

    /// Flushes if that is due. `is_running` is false in the last call before the thread ends.
    fn flush_if_due(&mut self, is_running: bool);
}

/// How much is known of a page's position in the file.
#[derive(Clone, Copy)]
pub(crate) enum PageStage {
    /// The page is about to take its first event.
    OpenEvents,
    /// The page of events is about to be queued.
    SealedEvents,
    /// The page has an address in its stream. Strings get theirs when the page is opened, and
    /// events just before it is written.
    Addressed(PageTag, Addr),
}

/// The page stays with its producer, which must release its lock, flush and try again.
#[derive(Debug)]
pub(crate) struct QueueFull;

pub(crate) struct PageQueue {
    pub(crate) sink: Arc<dyn Sink>,
    pub(crate) owner: Process,
    pub(crate) page_size: usize,
    pub(crate) reentry: Reentry,
    pub(crate) is_regular_file: bool,
    pub(crate) path: Option<PathBuf>,
    pub(crate) losses: Losses,
    backlog_limit: usize,
    // Nobody blocks on this channel: waking a sleeper would take a lock under the producer's.
    back: Sender<Page>,
    front: Receiver<Page>,
    /// Counts unfinished sends. The receiver would spin forever on one whose thread was stopped.
    seals_in_progress: AtomicUsize,
    state: Monitor<State>,
    /// Wakes callers when [`State::changes`] grows.
    progress: Signal,
}

pub(super) struct State {
    /// `None` while a thread holds the writer lock.
    writer: Option<Box<WriterState>>,
    /// The storage's report after its last write.
    pub(super) report: Report,
    /// How many pages have left the queue, and how many of those the storage has received in full.
    pages_taken: u64,
    pages_written: u64,
    /// Callers that need the writer lock itself take a ticket, and precede those that only help.
    tickets_issued: u64,
    tickets_served: u64,
    /// Grows whenever a page is written, a buffer is returned or the writer lock is released.
    changes: u64,
    pool: BufferPool,
    pub(super) waits: u64,
}

/// What a caller waits for.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// Its pages are in storage.
    Stored,
    /// There is room for more pages.
    Room,
}

impl PageQueue {
    pub(in crate::sink) fn new(
        sink: Arc<dyn Sink>,
        mut target: Target,
        path: Option<PathBuf>,
        page_size: usize,
    ) -> Self {
        let (back, front) = bounded(QUEUE_CAPACITY);
        let is_regular_file = target.is_regular_file();
        let storage = Storage::new(target);
        Self {
            sink,
            owner: Process::current(),
            page_size,
            reentry: Reentry::new(),
            is_regular_file,
            path,
            losses: Losses::default(),
            backlog_limit: backlog_limit(page_size),
            back,
            front,
            seals_in_progress: AtomicUsize::new(0),
            state: Monitor::new(State {
                writer: Some(Box::new(WriterState { storage, remainder: None })),
                report: Report::default(),
                pages_taken: 0,
                pages_written: 0,
                tickets_issued: 0,
                tickets_served: 0,
                changes: 0,
                pool: BufferPool::new(),
                waits: 0,
            }),
            progress: Signal::default(),
        }
    }

    /// Takes a lock that belongs to this recording, which a forked child must not touch.
    #[inline(always)]
    pub(crate) fn lock<'a, T>(&self, lock: &'a Lock<T>) -> Result<Guard<'a, T>, Refusal> {
        if self.owner.has_forked() {
            return Err(Refusal::Forked);
        }
        lock.lock(self.owner).ok_or_else(|| Refusal::unless_exiting(Refusal::Forked))
    }

    /// Fails if a fork or the exit may have removed a thread that was changing the state or the
    /// channel. Call this before locking the one or receiving from the other.
    pub(super) fn check_usable(&self) -> Result<(), Refusal> {
        if self.owner.has_forked_or_cloned() {
            return Err(Refusal::Forked);
        }
        if is_last_thread() && (self.state.is_locked() || self.seals_in_progress.load(Relaxed) > 0)
        {
            return Err(Refusal::Exiting);
        }
        Ok(())
    }

    /// Locks the queue's state, unless its holder may no longer exist.
    pub(crate) fn lock_state(&self) -> Result<LockedQueue<'_>, Refusal> {
        self.check_usable().map(|()| self.lock_state_unchecked())
    }

    /// Locks the queue's state, for a sink's own thread or a caller that has checked already.
    pub(in crate::sink) fn lock_state_unchecked(&self) -> LockedQueue<'_> {
        LockedQueue { queue: self, state: self.state.lock() }
    }

    pub(in crate::sink) fn is_empty(&self) -> bool {
        self.front.is_empty()
    }

    pub(in crate::sink) fn is_backlog_full(&self) -> bool {
        self.front.len() > self.backlog_limit
    }

    /// Returns true unless another thread writes for the caller, and false in a forked child.
    pub(crate) fn expects_caller_to_write(&self) -> bool {
        self.lock_state().is_ok_and(|locked| !locked.leaves_writing_to_thread())
    }

    /// Returns how long ago everything recorded was last in storage. Returns `None` if the sink has
    /// no thread, and while writes fail.
    pub(crate) fn time_since_idle(&self) -> Option<Duration> {
        let locked = self.lock_state().ok()?;
        (self.sink.has_thread(&locked) && !locked.is_failing())
            .then(|| locked.state.pool.busy_time())
    }

    /// Limits the buffers to what a profiler needs, however many threads ask at once.
    pub(crate) fn limit_buffers(&self) {
        self.state.lock().pool.set_limit(buffers_needed(self.page_size));
    }

    /// Returns an empty buffer for one page. A new one is created only while the backlog is within
    /// its limit, so that a few producers use only a few buffers.
    pub(crate) fn take_buffer(
        &self,
        demand: Demand,
        trace: &mut Trace<'_>,
    ) -> Result<Buffer, Refusal> {
        self.check_usable()?;
        // A caller that may not wait gets some slack before it has to discard what it records.
        let limit = self.backlog_limit * if self.reentry.may_wait() { 1 } else { 2 };
        let take = |state: &mut State| state.pool.take(|| self.front.len() <= limit);
        let buffer = match self.wait_until(take, Goal::Room, trace)? {
            Supply::Spare(spare) => spare,
            Supply::New(number) => {
                self.sink.new_buffer(number, self.page_size, demand).map_err(|_| {
                    self.state.lock().pool.cancel(number);
                    Refusal::OutOfMemory
                })?
            }
        };
        let mut locked = self.lock_state_unchecked();
        locked.state.pool.count_in_use();
        self.sink.buffer_taken(locked);
        Ok(buffer)
    }

    /// Takes back a buffer that was not needed after all, and wakes whoever waits for one.
    pub(crate) fn return_buffer(&self, buffer: Buffer) {
        self.recycle(buffer);
        self.lock_state_unchecked().notify_waiters();
    }

    fn recycle(&self, mut buffer: Buffer) {
        buffer.clear();
        let _surplus = self.state.lock().pool.put(buffer);
    }

    /// Moves `page`, which must not be empty, to the end of the queue.
    pub(crate) fn seal(&self, tag: PageTag, page: &mut Buffer) -> Result<(), QueueFull> {
        if tag == PageTag::Events {
            self.sink.page_advanced(page, PageStage::SealedEvents);
        }
        let contents = std::mem::replace(page, page.placeholder());
        self.seals_in_progress.fetch_add(1, Acquire);
        let sent = self.back.try_send(Page { tag, contents, written: 0 });
        self.seals_in_progress.fetch_sub(1, Release);
        sent.map_err(|refused| {
            *page = refused.into_inner().contents;
            QueueFull
        })
    }

    /// Passes the sealed pages to the sink. The caller holds no lock.
    pub(crate) fn deliver(&self, trace: &mut Trace<'_>) {
        if !self.is_empty()
            && let Ok(locked) = self.lock_state()
        {
            self.sink.deliver(locked, trace);
        }
    }

    /// Writes or waits until at most the backlog remains of the first `sealed` pages.
    pub(in crate::sink) fn wait_for_room(&self, sealed: u64, trace: &mut Trace<'_>) {
        let has_room = |state: &mut State| {
            (state.pages_taken + self.backlog_limit as u64 >= sealed).then_some(())
        };
        // A caller that may not wait is held back when it asks for its next buffer.
        let _ = self.wait_until(has_room, Goal::Room, trace);
    }

    /// Returns once every page sealed before the call is in storage.
    pub(crate) fn flush(&self, trace: &mut Trace<'_>) -> Result<(), Refusal> {
        let sealed = self.lock_state()?.pages_sealed();
        let is_written = |state: &mut State| (state.pages_written >= sealed).then_some(());
        self.wait_until(is_written, Goal::Stored, trace)
    }

    /// Tries to write the pages that an error has held back.
    pub(crate) fn retry(&self, when: Retry, trace: &mut Trace<'_>) {
        if self.lock_state().is_ok_and(|locked| locked.is_failing())
            && let Ok(mut writer) = self.lock_writer(trace)
        {
            writer.retry(when);
        }
    }

    /// Writes, or waits for others to write, until `check` returns a value.
    fn wait_until<T>(
        &self,
        mut check: impl FnMut(&mut State) -> Option<T>,
        goal: Goal,
        trace: &mut Trace<'_>,
    ) -> Result<T, Refusal> {
        let may_wait = self.reentry.may_wait();
        let end = if goal == Goal::Stored { WriteEnd::Whole } else { WriteEnd::Aligned };
        let mut has_waited = false;
        loop {
            let mut locked = self.lock_state_unchecked();
            if let Some(value) = check(&mut locked.state) {
                return Ok(value);
            }
            if goal == Goal::Stored || !self.is_empty() {
                match locked.try_lock_writer() {
                    Ok(mut writer) => {
                        writer.write_queued(end, trace);
                        continue;
                    }
                    Err(still_locked) => locked = still_locked,
                }
            }
            if !may_wait {
                return Err(Refusal::unless_exiting(Refusal::InsideWriter));
            }
            locked.state.waits += u64::from(!has_waited && !self.reentry.is_writer_thread());
            has_waited = true;
            let changes = locked.state.changes;
            let waits_for_queue = goal == Goal::Room && locked.leaves_writing_to_thread();
            drop(locked);
            let activity =
                if waits_for_queue { Activity::WaitForQueue } else { Activity::WaitForStorage };
            trace.time(activity, |_| {
                let state = self.state.lock();
                if state.changes == changes {
                    self.progress.sleep(state, RECHECK_INTERVAL);
                }
            });
        }
    }

    /// Waits for the writer lock. Callers get it in the order in which they ask.
    pub(crate) fn lock_writer(&self, trace: &mut Trace<'_>) -> Result<WriterGuard<'_>, Refusal> {
        let mut locked = match self.lock_state()?.try_lock_writer() {
            Ok(writer) => return Ok(writer),
            Err(locked) => locked,
        };
        if !self.reentry.may_wait() {
            return Err(Refusal::unless_exiting(Refusal::InsideWriter));
        }
        locked.state.waits += 1;
        drop(locked);
        // The ticket is taken after the meter is read, which may allocate. An allocator that
        // recorded while this thread held a ticket would wait behind it.
        Ok(trace.time(Activity::WaitForStorage, |_| {
            let mut state = self.state.lock();
            let ticket = state.tickets_issued;
            state.tickets_issued += 1;
            loop {
                if state.tickets_served == ticket
                    && let Some(writer) = state.writer.take()
                {
                    state.tickets_served += 1;
                    return WriterGuard::new(self, writer);
                }
                self.progress.sleep(state, RECHECK_INTERVAL);
                state = self.state.lock();
            }
        }))
    }

    /// Takes up to `count` pages from the queue, and subtracts their number from it. A page's worth
    /// of bytes ends the batch, since a producer may be waiting for the buffer.
    fn take_batch(&self, count: &mut usize) -> Batch {
        let (mut batch, mut bytes) = (Batch::default(), 0);
        let mut state = self.state.lock();
        for page in &mut batch {
            if *count > 0 && bytes < self.page_size {
                *page = self.front.try_recv().ok();
                bytes += page.as_ref().map_or(0, |page| page.contents.len());
                state.pages_taken += 1;
                *count -= 1;
            }
        }
        batch
    }
}

/// Holds the lock on a queue's state. The holder must not wait, write or allocate.
pub(crate) struct LockedQueue<'a> {
    pub(in crate::sink) queue: &'a PageQueue,
    pub(super) state: MutexGuard<'a, State>,
}

impl<'a> LockedQueue<'a> {
    /// Returns how many pages have ever been sealed.
    pub(in crate::sink) fn pages_sealed(&self) -> u64 {
        self.state.pages_taken + self.queue.front.len() as u64
    }

    /// Returns true if everything recorded is in storage, or has been discarded.
    pub(in crate::sink) fn is_idle(&self) -> bool {
        self.state.pool.is_unused() && !self.is_failing()
    }

    fn is_failing(&self) -> bool {
        self.state.report.health == Health::Failing
    }

    /// Returns true if the sink has a thread that can write in place of the caller.
    ///
    /// On Windows, callers write a regular file themselves. `process::exit` stops the writer thread
    /// wherever it is, and if that were inside a write, nothing more could be saved.
    pub(in crate::sink) fn leaves_writing_to_thread(&self) -> bool {
        let queue = self.queue;
        let may_stop_in_write = cfg!(windows) && queue.is_regular_file;
        queue.sink.has_thread(self)
            && !may_stop_in_write
            && !queue.reentry.is_writer_thread()
            && !is_last_thread()
    }

    /// Exchanges this lock for the writer lock, if that is free and nobody waits for it.
    pub(in crate::sink) fn try_lock_writer(mut self) -> Result<WriterGuard<'a>, Self> {
        let is_next = self.state.tickets_served == self.state.tickets_issued;
        match self.state.writer.take_if(|_| is_next && self.queue.reentry.may_write()) {
            Some(writer) => Ok(WriterGuard::new(self.queue, writer)),
            None => Err(self),
        }
    }

    /// Releases the lock, and makes the waiting callers check their conditions again.
    pub(in crate::sink) fn notify_waiters(mut self) {
        self.state.changes += 1;
        drop(self.state);
        self.queue.progress.wake_all();
    }

    /// Releases the lock, and sleeps until `signal` is raised or `timeout` passes.
    pub(in crate::sink) fn sleep(self, signal: &Signal, timeout: Option<Duration>) {
        signal.sleep(self.state, timeout);
    }
}

/// Holds the writer lock: the right to write to a queue's storage.
pub(crate) struct WriterGuard<'a> {
    queue: &'a PageQueue,
    /// `Some` until the guard is dropped.
    writer: Option<Box<WriterState>>,
    _rank: HeldRank,
}

impl<'a> WriterGuard<'a> {
    fn new(queue: &'a PageQueue, writer: Box<WriterState>) -> Self {
        Self { queue, writer: Some(writer), _rank: queue.reentry.hold_writer() }
    }

    /// Returns the number of queued pages, which can only grow while the guard is held.
    pub(crate) fn queued_pages(&self) -> usize {
        self.queue.front.len()
    }

    /// Writes the pages that are queued now. Later ones are delivered by their producers.
    pub(crate) fn write_queued(&mut self, end: WriteEnd, trace: &mut Trace<'_>) {
        self.write_first(self.queued_pages(), end, trace);
    }

    /// Writes the first `count` pages of the queue.
    pub(crate) fn write_first(&mut self, mut count: usize, end: WriteEnd, trace: &mut Trace<'_>) {
        self.retry(Retry::IfDue);
        let (queue, Some(writer)) = (self.queue, &mut self.writer) else { return };
        while count > 0 || (end == WriteEnd::Whole && writer.remainder.is_some()) {
            let batch = queue.take_batch(&mut count);
            for (buffer, addr) in writer.event_addresses(&batch) {
                queue.sink.page_advanced(buffer, PageStage::Addressed(PageTag::Events, addr));
            }
            let written = trace.time(Activity::WritePages, |_| writer.write(batch, end));
            queue.sink.pages_written(writer.storage.complete_len());
            written.for_each(|page| queue.recycle(page.contents));

            let mut locked = queue.lock_state_unchecked();
            let state = &mut *locked.state;
            state.pages_written = state.pages_taken - u64::from(writer.remainder.is_some());
            state.report = writer.storage.report();
            locked.notify_waiters();
        }
    }

    fn retry(&mut self, when: Retry) {
        if let Some(writer) = &mut self.writer {
            if let Some(events) = writer.storage.retry(when) {
                self.queue.losses.set_gap(events);
            }
            self.queue.sink.pages_written(writer.storage.complete_len());
        }
    }

    /// Writes `file_header`, if this starts a profile, and then `pages`, ahead of the queue. No
    /// page may be written in part.
    pub(crate) fn write_directly<'p>(
        &mut self,
        file_header: Option<&[u8]>,
        pages: impl Iterator<Item = PageRef<'p>>,
        trace: &mut Trace<'_>,
    ) {
        let Some(writer) = &mut self.writer else { return };
        trace.time(Activity::WritePages, |_| match file_header {
            Some(header) => writer.storage.begin_profile(header, pages),
            None => writer.storage.write(pages),
        });
    }

    /// Writes the whole queue, and returns the storage unless it is closed.
    fn drain(&mut self) -> Option<&mut Storage> {
        self.write_queued(WriteEnd::Whole, &mut Trace::default());
        self.writer.as_mut().map(|writer| &mut writer.storage).filter(|it| !it.is_closed())
    }

    /// Writes the whole queue, and returns how many events the profile then has.
    pub(crate) fn write_all_and_count_events(&mut self) -> u64 {
        self.drain().map_or(0, |storage| storage.event_stream_len() / EVENT_SIZE as u64)
    }

    /// Writes the queue and then `last_page`, and closes the sink and the storage.
    pub(crate) fn close(mut self, last_page: Option<PageRef<'_>>) {
        let sink = &self.queue.sink;
        if let Some(storage) = self.drain() {
            storage.write(last_page.into_iter());
            sink.close();
            storage.close();
        }
    }

    /// Writes the queue, and prepares the storage for the end of the process.
    pub(crate) fn prepare_for_exit(mut self) {
        if let Some(storage) = self.drain() {
            storage.prepare_for_exit();
        }
    }
}

impl Drop for WriterGuard<'_> {
    fn drop(&mut self) {
        let (queue, Some(writer)) = (self.queue, self.writer.take()) else { return };
        let report = writer.storage.report();
        let mut locked = queue.lock_state_unchecked();
        locked.state.report = report.clone();
        locked.state.writer = Some(writer);
        locked.state.changes += 1;
        queue.sink.writer_unlocked(locked);
        queue.progress.wake_all();
        queue.losses.warn_of_outages(&report, queue.path.as_deref());
    }
}
