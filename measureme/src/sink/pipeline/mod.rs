//! The one list through which every page reaches storage, in order.
//!
//! A producer [seals](Pipeline::seal) a page under its own lock. That only puts the page on the
//! list, which fixes its place in the file. Once it holds no lock, it calls
//! [`deliver`](Pipeline::deliver), which writes the list or wakes the writer thread.
//!
//! Pages leave the list only in the hands of the thread that has the [`Turn`], so they are written
//! in order. Any thread may take a free turn, so nothing depends on the writer thread being alive.

mod buffers;
mod outcome;
mod producers;
mod turn;

pub(crate) use turn::{Ending, Turn};

use super::storage::{Health, Report};
use super::{Activity, Buffer, Reentry, Refusal, Retry, SideFile, Storage, Trace};
use crate::format::page::{PageRef, PageTag};
use crate::format::side_file::Place;
use crate::sync::{Guard, Instant, Lock, Monitor, Receiver, Sender, Signal, bounded};
use crate::system::exit::is_last_thread;
use crate::system::fork::Process;
use outcome::Losses;
use producers::Producers;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;
use turn::Outlet;

/// Producers wait while this much is on the list. With the open pages and those being written, it
/// keeps a single thread's recording at about 2 MiB.
const BACKLOG_BYTES: usize = 768 * 1024;
const MAX_BACKLOG_PAGES: usize = 16;
/// Above the backlog, each of the profiler's 66 buffers can be sealed without a wait.
const LIST_CAPACITY: usize = if cfg!(measureme_loom) { 3 } else { 96 };
/// How long a waiting caller sleeps before it looks again, in case the thread that it waits for has
/// left its work to others.
const PATIENCE: Option<Duration> = Some(Duration::from_millis(50));

fn backlog_limit(page_size: usize) -> usize {
    (BACKLOG_BYTES / page_size).min(MAX_BACKLOG_PAGES).min(LIST_CAPACITY / 2)
}

struct Page {
    tag: PageTag,
    contents: Buffer,
}

impl Page {
    fn borrowed(&self) -> PageRef<'_> {
        PageRef { tag: self.tag, contents: self.contents.bytes() }
    }
}

/// The page stays with its producer, which must let go of its lock, flush and try again.
#[derive(Debug)]
pub(crate) struct ListIsFull;

pub(crate) struct Pipeline {
    pub(crate) home: Process,
    pub(crate) page_size: usize,
    pub(crate) reentry: Reentry,
    pub(crate) is_regular_file: bool,
    pub(crate) side_file: Option<SideFile>,
    pub(crate) path: Option<PathBuf>,
    backlog_limit: usize,
    // Nobody blocks on this channel: waking a sleeper would take a lock under the producer's.
    list_back: Sender<Page>,
    list_front: Receiver<Page>,
    /// The list's reader would spin forever on a page that a stopped thread has half sent.
    seals_under_way: AtomicUsize,
    state: Monitor<State>,
    /// Wakes callers when [`State::changes`] grows.
    progress: Signal,
    /// Wakes the writer thread.
    work: Signal,
    losses: Losses,
}

struct State {
    /// Absent while a thread has the turn.
    outlet: Option<Box<Outlet>>,
    /// What the storage said after its last write.
    report: Report,
    /// How many pages have left the list, and how many of those the storage has had in full.
    pages_taken: u64,
    pages_written: u64,
    /// Callers that need the turn itself draw a ticket, and come before those who only help.
    tickets_drawn: u64,
    tickets_served: u64,
    /// Grows whenever a page is written, a buffer comes back or the turn is given up.
    changes: u64,
    has_writer_thread: bool,
    /// Whether the writer thread has a periodic flush to make, but sleeps until there is work.
    thread_lacks_timer: bool,
    /// The buffers that are open, on the list or being written, and when there last was none.
    buffers_in_use: usize,
    busy_since: Instant,
    producers: Producers,
    /// Never grows past its first capacity.
    spare_buffers: Vec<Buffer>,
    /// The numbers of the buffers that may still be made, as bits. Without it, there is no limit.
    unmade_buffers: Option<u128>,
    waits: u64,
}

impl State {
    fn is_idle(&self) -> bool {
        self.buffers_in_use == 0 && self.report.health != Health::Failing
    }
}

/// What a caller waits for.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// Its pages in storage.
    Stored,
    /// Room for more pages.
    Room,
}

impl Pipeline {
    pub(crate) fn new(
        storage: Storage,
        path: Option<PathBuf>,
        side_file: Option<SideFile>,
        page_size: usize,
    ) -> Self {
        let (list_back, list_front) = bounded(LIST_CAPACITY);
        Self {
            home: Process::current(),
            page_size,
            reentry: Reentry::new(),
            is_regular_file: storage.is_regular_file(),
            side_file,
            path,
            backlog_limit: backlog_limit(page_size),
            list_back,
            list_front,
            seals_under_way: AtomicUsize::new(0),
            state: Monitor::new(State {
                outlet: Some(Box::new(Outlet::new(storage))),
                report: Report::default(),
                pages_taken: 0,
                pages_written: 0,
                tickets_drawn: 0,
                tickets_served: 0,
                changes: 0,
                has_writer_thread: false,
                thread_lacks_timer: false,
                buffers_in_use: 0,
                busy_since: Instant::now(),
                producers: Producers::default(),
                spare_buffers: Vec::with_capacity(LIST_CAPACITY),
                unmade_buffers: None,
                waits: 0,
            }),
            progress: Signal::default(),
            work: Signal::default(),
            losses: Losses::default(),
        }
    }

    /// Takes a lock that belongs to this recording, which a forked child must not touch.
    #[inline(always)]
    pub(crate) fn lock<'a, T>(&self, lock: &'a Lock<T>) -> Result<Guard<'a, T>, Refusal> {
        if self.home.has_forked() {
            return Err(Refusal::Forked);
        }
        lock.lock(self.home).ok_or_else(|| Refusal::to_wait(Refusal::Forked))
    }

    /// Comes before the state is locked, or the list is read. A thread that is gone may have left
    /// either half changed.
    fn rule_out_lost_threads(&self) -> Result<(), Refusal> {
        if self.home.has_forked_by_any_means() {
            return Err(Refusal::Forked);
        }
        if is_last_thread() && (self.state.is_locked() || self.seals_under_way.load(Relaxed) > 0) {
            return Err(Refusal::Exiting);
        }
        Ok(())
    }

    /// Moves `page`, which must not be empty, to the end of the list.
    pub(crate) fn seal(&self, tag: PageTag, page: &mut Buffer) -> Result<(), ListIsFull> {
        if let Some(side_file) = self.side_file.as_ref().filter(|_| tag == PageTag::Events) {
            page.set_place(Place::SealedEvents(side_file.next_number()));
        }
        let contents = std::mem::replace(page, page.placeholder());
        self.seals_under_way.fetch_add(1, Acquire);
        let sent = self.list_back.try_send(Page { tag, contents });
        self.seals_under_way.fetch_sub(1, Release);
        sent.map_err(|refused| {
            *page = refused.into_inner().contents;
            ListIsFull
        })
    }

    /// How many pages have ever been sealed. Pages leave the list only under the state's lock.
    fn pages_sealed(&self, state: &State) -> u64 {
        state.pages_taken + self.list_front.len() as u64
    }

    /// Sends sealed pages on their way, and waits if too many are ahead of them.
    ///
    /// The caller writes them if there is no writer thread, or if that is behind or has no core. If another thread
    /// is writing, the caller leaves its page for the next write.
    pub(crate) fn deliver(&self, trace: &mut Trace<'_>) {
        if self.list_front.is_empty() || self.rule_out_lost_threads().is_err() {
            return;
        }
        let mut state = self.state.lock();
        let sealed = self.pages_sealed(&state);
        state.producers.note_page();
        if self.hands_pages_to_thread(&state) && self.list_front.len() <= self.backlog_limit {
            drop(state);
            self.work.wake_all();
        } else if let Some(outlet) = self.take_free_outlet(&mut state) {
            drop(state);
            return Turn::new(self, outlet).write_list(Ending::Aligned, trace);
        } else {
            drop(state);
        }
        let has_room = |state: &mut State| {
            (state.pages_taken + self.backlog_limit as u64 >= sealed).then_some(())
        };
        // A caller that may not wait is held back when it asks for its next buffer.
        let _ = self.wait_until(has_room, Goal::Room, trace);
    }

    /// Returns once every page sealed before the call is in storage.
    pub(crate) fn flush(&self, trace: &mut Trace<'_>) -> Result<(), Refusal> {
        self.rule_out_lost_threads()?;
        let sealed = self.pages_sealed(&self.state.lock());
        let is_written = |state: &mut State| (state.pages_written >= sealed).then_some(());
        self.wait_until(is_written, Goal::Stored, trace)
    }

    /// Writes the pages that an error has held back, as far as that works now.
    pub(crate) fn retry(&self, when: Retry, trace: &mut Trace<'_>) {
        if self.rule_out_lost_threads().is_ok()
            && self.state.lock().report.health == Health::Failing
            && let Ok(mut turn) = self.take_turn(trace)
        {
            turn.retry(when);
        }
    }

    fn hands_pages_to_thread(&self, state: &State) -> bool {
        self.leaves_writing_to_thread(state) && !state.producers.take_every_core()
    }

    fn take_free_outlet(&self, state: &mut State) -> Option<Box<Outlet>> {
        let is_next = state.tickets_served == state.tickets_drawn;
        state.outlet.take_if(|_| is_next && self.reentry.may_write())
    }

    fn leaves_writing_to_thread(&self, state: &State) -> bool {
        state.has_writer_thread && !self.reentry.is_writer_thread() && !is_last_thread()
    }

    /// Writes, or waits for others to write, until `check` gives a value.
    fn wait_until<T>(
        &self,
        mut check: impl FnMut(&mut State) -> Option<T>,
        goal: Goal,
        trace: &mut Trace<'_>,
    ) -> Result<T, Refusal> {
        let may_wait = self.reentry.may_wait();
        let ending = if goal == Goal::Stored { Ending::Whole } else { Ending::Aligned };
        let mut has_waited = false;
        loop {
            let mut state = self.state.lock();
            if let Some(value) = check(&mut state) {
                return Ok(value);
            }
            let has_pages = goal == Goal::Stored || !self.list_front.is_empty();
            if has_pages && let Some(outlet) = self.take_free_outlet(&mut state) {
                drop(state);
                Turn::new(self, outlet).write_list(ending, trace);
                continue;
            }
            if !may_wait {
                return Err(Refusal::to_wait(Refusal::InsideWriter));
            }
            state.waits += u64::from(!has_waited && !self.reentry.is_writer_thread());
            has_waited = true;
            let changes = state.changes;
            let waits_for_queue = goal == Goal::Room && self.leaves_writing_to_thread(&state);
            drop(state);
            let activity =
                if waits_for_queue { Activity::WaitForQueue } else { Activity::WaitForStorage };
            trace.time(activity, |_| self.sleep_until_change(changes));
        }
    }

    /// Waits for the turn, first come, first served.
    pub(crate) fn take_turn(&self, trace: &mut Trace<'_>) -> Result<Turn<'_>, Refusal> {
        self.rule_out_lost_threads()?;
        let mut state = self.state.lock();
        if let Some(outlet) = self.take_free_outlet(&mut state) {
            return Ok(Turn::new(self, outlet));
        }
        if !self.reentry.may_wait() {
            return Err(Refusal::to_wait(Refusal::InsideWriter));
        }
        state.waits += 1;
        drop(state);
        // The ticket is drawn after the stopwatch is read, which may allocate. An allocator that
        // recorded with the ticket in hand would wait behind it.
        Ok(trace.time(Activity::WaitForStorage, |_| {
            let mut state = self.state.lock();
            let ticket = state.tickets_drawn;
            state.tickets_drawn += 1;
            loop {
                if state.tickets_served == ticket
                    && let Some(outlet) = state.outlet.take()
                {
                    state.tickets_served += 1;
                    return Turn::new(self, outlet);
                }
                self.progress.sleep(state, PATIENCE);
                state = self.state.lock();
            }
        }))
    }

    fn sleep_until_change(&self, changes_seen: u64) {
        let state = self.state.lock();
        if state.changes == changes_seen {
            self.progress.sleep(state, PATIENCE);
        }
    }

    /// Whether the calling thread is the writer thread, or there is none. Never in a forked child.
    pub(crate) fn expects_caller_to_write(&self) -> bool {
        self.rule_out_lost_threads().is_ok() && !self.leaves_writing_to_thread(&self.state.lock())
    }

    pub(super) fn has_writer_thread(&self) -> bool {
        self.rule_out_lost_threads().is_ok() && self.state.lock().has_writer_thread
    }

    /// The caller has ruled out lost threads.
    pub(super) fn set_writer_thread(&self, is_on_duty: bool) {
        let mut state = self.state.lock();
        state.has_writer_thread = is_on_duty;
        state.changes += 1;
        drop(state);
        self.work.wake_all();
        self.progress.wake_all();
    }

    #[cfg(all(test, measureme_loom))]
    pub(crate) fn time_out_writer_thread(&self) {
        let _state = self.state.lock();
        self.work.time_out();
    }

    /// One step of the writer thread: it writes the list, or sleeps. Any `limit` on the sleep holds
    /// only while something is unwritten. Returns whether the thread is still on duty.
    pub(crate) fn write_or_sleep(&self, limit: Option<Duration>, trace: &mut Trace<'_>) -> bool {
        let mut state = self.state.lock();
        if !state.has_writer_thread {
            return false;
        }
        if state.producers.cores.is_none() && !self.list_front.is_empty() {
            drop(state);
            let cores = Producers::count_cores();
            self.state.lock().producers.cores = Some(cores);
        } else if !self.list_front.is_empty()
            && let Some(outlet) = self.take_free_outlet(&mut state)
        {
            drop(state);
            Turn::new(self, outlet).write_list(Ending::Aligned, trace);
        } else {
            // Spinning here instead gains little on an idle machine, and loses much on a busy one.
            state.thread_lacks_timer = limit.is_some() && state.is_idle();
            let limit = limit.filter(|_| !state.thread_lacks_timer);
            self.work.sleep(state, limit);
        }
        true
    }
}
