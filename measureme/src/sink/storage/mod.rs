//! Writes pages, counts what becomes of them, and resumes after an error.

mod path;
mod reservation;
mod retry;
mod target;

pub(crate) use path::OldProfile;
pub(super) use path::{Claim, remove, remove_if};
pub(super) use target::Target;

use super::stats::RecordingStats;
use crate::format::page::{PageRef, PageTag};
use crate::format::raw_event::EVENT_SIZE;
use crate::os::exit::is_last_thread;
use crate::sync::Instant;
use retry::RetryQueue;
use std::io;
use std::sync::Arc;
use std::time::Duration;
use target::{Failure, GATHERED_PAGES, Progress};

/// How long writes are held off once the process has begun to exit, which would tear them.
const EXIT_PAUSE: Duration = Duration::from_millis(100);
/// A write can take long to fail, and callers wait for it. So the next try comes after a pause of
/// this many times as long, up to the limit.
const RETRY_PAUSE_FACTOR: u32 = 20;
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Default)]
struct Tally {
    pages: u64,
    bytes: u64,
    event_bytes: u64,
}

impl Tally {
    fn of(page: PageRef<'_>) -> Self {
        let event_bytes = if page.tag == PageTag::Events { page.contents.len() as u64 } else { 0 };
        Self { pages: 1, bytes: page.stored_len() as u64, event_bytes }
    }

    fn add(&mut self, other: Self) {
        self.pages += other.pages;
        self.bytes += other.bytes;
        self.event_bytes += other.event_bytes;
    }

    fn subtract(&mut self, other: Self) {
        self.pages -= other.pages;
        self.bytes -= other.bytes;
        self.event_bytes -= other.event_bytes;
    }

    /// Returns the number of events. The stream's header is shorter than an event, so the division
    /// drops it.
    fn events(&self) -> u64 {
        self.event_bytes / EVENT_SIZE as u64
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Health {
    #[default]
    Working,
    /// Pages wait in the retry queue.
    Failing,
    /// Nothing more will be written.
    Stopped,
}

/// A snapshot of a storage's state.
#[derive(Clone, Default)]
pub(super) struct Report {
    pub(super) health: Health,
    pub(super) is_closed: bool,
    pub(super) totals: Totals,
}

/// What has become of the pages so far.
#[derive(Clone, Default)]
pub(super) struct Totals {
    /// How often writes have begun to fail, and the latest error.
    pub(super) outages: u64,
    pub(super) error: Option<Arc<io::Error>>,
    /// Whether an outage that has ended cost any page.
    has_gap: bool,
    stored: Tally,
    waiting: Tally,
    discarded: Tally,
}

impl Report {
    pub(super) fn add_to(&self, stats: &mut RecordingStats) {
        let Totals { stored, waiting, discarded, .. } = self.totals;
        stats.events += stored.events();
        stats.bytes += stored.bytes;
        stats.pages += stored.pages;
        stats.discarded_events += discarded.events() + waiting.events();
        stats.discarded_bytes += discarded.bytes + waiting.bytes;
    }

    /// Returns the latest error, unless the storage has recovered from it without a loss.
    pub(super) fn error(&self) -> Option<Arc<io::Error>> {
        self.totals.error.clone().filter(|_| self.health != Health::Working || self.totals.has_gap)
    }
}

/// When to try again after an error.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Retry {
    IfDue,
    Now,
}

struct Outage {
    queue: RetryQueue,
    failed_at: Instant,
    pause: Duration,
}

impl Outage {
    /// Creates an outage after the failure of a write that began at `started`.
    fn new(queue: RetryQueue, started: Instant) -> Self {
        let pause = (started.elapsed() * RETRY_PAUSE_FACTOR).min(MAX_RETRY_PAUSE);
        Self { queue, failed_at: Instant::now(), pause }
    }
}

pub(super) struct Storage {
    target: Target,
    /// `Some` while writes fail and may work again.
    outage: Option<Outage>,
    is_stopped: bool,
    /// Whether this holds a profile, which stays valid without some pages. Other streams have the
    /// caller's layout, and cannot have a gap.
    is_profile: bool,
    exit_began: Option<Instant>,
    totals: Totals,
}

impl Storage {
    pub(super) fn new(target: Target) -> Self {
        Self {
            target,
            outage: None,
            is_stopped: false,
            is_profile: false,
            exit_began: None,
            totals: Totals::default(),
        }
    }

    fn health(&self) -> Health {
        match self.outage {
            Some(_) => Health::Failing,
            None if self.is_stopped => Health::Stopped,
            None => Health::Working,
        }
    }

    pub(super) fn end_to_align(&self) -> Option<u64> {
        self.target.end_to_align()
    }

    /// Returns the number of bytes in storage, or `None` while writes fail.
    pub(super) fn complete_len(&self) -> Option<u64> {
        (self.health() == Health::Working).then_some(self.totals.stored.bytes)
    }

    /// Returns the length of the event stream, once all pages that are held have been written.
    pub(super) fn event_stream_len(&self) -> u64 {
        self.totals.stored.event_bytes + self.totals.waiting.event_bytes
    }

    pub(super) fn report(&self) -> Report {
        Report { health: self.health(), is_closed: self.is_closed(), totals: self.totals.clone() }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.target.is_closed()
    }

    /// Writes the beginning of a profile. An error here is final, and the constructor reports it.
    pub(super) fn begin_profile<'p>(
        &mut self,
        file_header: &[u8],
        pages: impl Iterator<Item = PageRef<'p>>,
    ) {
        self.is_profile = true;
        self.write_after(file_header, pages);
        if self.health() != Health::Working {
            self.stop();
            self.totals.outages = 0;
        }
    }

    pub(super) fn write<'p>(&mut self, pages: impl Iterator<Item = PageRef<'p>>) {
        self.write_after(&[], pages);
    }

    fn write_after<'p>(
        &mut self,
        mut preamble: &[u8],
        mut pages: impl Iterator<Item = PageRef<'p>>,
    ) {
        loop {
            let mut group = [PageRef { tag: PageTag::Events, contents: &[] }; GATHERED_PAGES];
            let mut count = 0;
            for page in pages.by_ref().take(GATHERED_PAGES) {
                group[count] = page;
                count += 1;
            }
            if count == 0 {
                return;
            }
            let mut rest = &group[..count];
            if self.health() == Health::Working && !self.is_closed() {
                rest = self.write_group(std::mem::take(&mut preamble), rest);
            }
            rest.iter().for_each(|&page| self.hold(page));
        }
    }

    /// Writes one group of pages, and returns those that were not stored.
    fn write_group<'g, 'p>(
        &mut self,
        preamble: &[u8],
        mut pages: &'g [PageRef<'p>],
    ) -> &'g [PageRef<'p>] {
        let (started, mut progress) = (self.pause_for_exit(), Progress::default());
        let result = self.target.write(preamble, pages, &mut progress);

        let mut whole = if progress.stored >= preamble.len() { preamble.len() } else { 0 };
        self.totals.stored.bytes += whole as u64;
        while let [page, rest @ ..] = pages
            && preamble.len().max(whole) + page.stored_len() <= progress.stored
        {
            self.totals.stored.add(Tally::of(*page));
            whole += page.stored_len();
            pages = rest;
        }
        if let Err(Failure { error, is_transient }) = result {
            let torn_bytes = self.target.remove_torn_page(progress.accepted - whole);
            let queue = if is_transient { RetryQueue::new(torn_bytes) } else { None };
            self.outage = queue.map(|queue| Outage::new(queue, started));
            self.is_stopped = self.outage.is_none();
            self.totals.error = Some(Arc::new(error));
            self.totals.outages += 1;
        }
        pages
    }

    /// Sleeps if the process has just begun to exit, and returns the time at which the write
    /// starts.
    fn pause_for_exit(&mut self) -> Instant {
        if let Some(began) = self.exit_began.take().filter(|_| !is_last_thread()) {
            std::thread::sleep(EXIT_PAUSE.saturating_sub(began.elapsed()));
        }
        Instant::now()
    }

    fn hold(&mut self, page: PageRef<'_>) {
        if self.outage.as_mut().is_some_and(|outage| outage.queue.push(page)) {
            return self.totals.waiting.add(Tally::of(page));
        }
        self.totals.discarded.add(Tally::of(page));
        if !self.is_profile {
            self.stop();
        }
    }

    /// Gives up on the pages that are held, if there are any, and on all later ones.
    fn stop(&mut self) {
        self.is_stopped |= self.outage.take().is_some();
    }

    /// Tries to write the pages that an error has held back. If that ends an outage and any pages
    /// have been lost, it returns the number of lost events.
    pub(super) fn retry(&mut self, when: Retry) -> Option<u64> {
        let is_due =
            |outage: &mut Outage| when == Retry::Now || outage.failed_at.elapsed() >= outage.pause;
        let Outage { mut queue, .. } = self.outage.take_if(is_due)?;
        let started = self.pause_for_exit();
        match self.drain(&mut queue) {
            Ok(()) => {
                self.totals.has_gap = self.totals.discarded.pages > 0;
                self.target.reserve_again();
                return self.totals.has_gap.then_some(self.totals.discarded.events());
            }
            Err(failure) if failure.is_transient => {
                queue.accepted = self.target.remove_torn_page(queue.accepted);
                self.outage = Some(Outage::new(queue, started));
            }
            Err(_) => self.is_stopped = true,
        }
        None
    }

    fn drain(&mut self, queue: &mut RetryQueue) -> Result<(), Failure> {
        loop {
            if let Some(padding) = queue.refill() {
                self.totals.waiting.add(Tally::of(padding));
            }
            let Ok(page) = PageRef::parse(queue.bytes()) else { return Ok(()) };
            let (tally, len, mut accepted) = (Tally::of(page), page.stored_len(), queue.accepted);
            let result = self.target.write_rest(&queue.bytes()[..len], &mut accepted);
            queue.accepted = accepted;
            result?;
            queue.pop(len);
            self.totals.waiting.subtract(tally);
            self.totals.stored.add(tally);
        }
    }

    /// Releases the reserved space and delays the next write. The storage stays open, since a later
    /// exit handler may still record and finish.
    pub(super) fn prepare_for_exit(&mut self) {
        self.target.release_reserved_space();
        self.exit_began = Some(Instant::now());
    }

    /// Releases the file or writer. Later pages are discarded.
    pub(super) fn close(&mut self) {
        self.stop();
        if let Err(Failure { error, .. }) = self.target.close()
            && self.health() == Health::Working
        {
            self.is_stopped = true;
            self.totals.error = Some(Arc::new(error));
        }
    }
}
