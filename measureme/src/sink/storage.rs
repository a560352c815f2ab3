//! Writes pages, counts what becomes of them, and resumes after an error.

use super::RecordingStats;
use super::path::Claim;
use super::retry::RetryQueue;
use super::target::{Failure, GATHERED_PAGES, Progress, Target};
use crate::format::page::{PageRef, PageTag};
use crate::format::raw_event::EVENT_SIZE;
use crate::sync::Instant;
use crate::system::exit::is_last_thread;
use crate::system::own_file::OwnFile;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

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

    /// The stream's header is shorter than an event, so the division drops it.
    fn events(&self) -> u64 {
        self.event_bytes / EVENT_SIZE as u64
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Health {
    #[default]
    Sound,
    /// Pages wait in the retry queue.
    Failing,
    /// Nothing more will be written.
    Stopped,
}

/// What has become of the pages so far.
#[derive(Clone, Default)]
pub(super) struct Report {
    pub(super) health: Health,
    /// How often writes have begun to fail, and the error with which they last did.
    pub(super) outages: u64,
    pub(super) error: Option<Arc<io::Error>>,
    /// How many events the outages that are over have cost, if they have cost any page.
    pub(super) gap: Option<u64>,
    pub(super) is_closed: bool,
    stored: Tally,
    waiting: Tally,
    discarded: Tally,
}

impl Report {
    pub(super) fn add_to(&self, stats: &mut RecordingStats) {
        stats.events += self.stored.events();
        stats.bytes += self.stored.bytes;
        stats.pages += self.stored.pages;
        stats.discarded_events += self.discarded.events() + self.waiting.events();
        stats.discarded_bytes += self.discarded.bytes + self.waiting.bytes;
    }

    /// The error, unless the storage has recovered from it without a loss.
    pub(super) fn fault(&self) -> Option<Arc<io::Error>> {
        self.error.clone().filter(|_| self.health != Health::Sound || self.gap.is_some())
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
    /// After a write that began at `started` and has just failed.
    fn new(queue: RetryQueue, started: Instant) -> Self {
        let pause = (started.elapsed() * RETRY_PAUSE_FACTOR).min(MAX_RETRY_PAUSE);
        Self { queue, failed_at: Instant::now(), pause }
    }
}

pub(crate) struct Storage {
    target: Target,
    /// Present while the health is [`Health::Failing`].
    outage: Option<Outage>,
    /// Only a profile can do without some pages. Other streams have a layout that is not ours.
    is_profile: bool,
    exit_began: Option<Instant>,
    report: Report,
}

impl Storage {
    pub(crate) fn claimed(claim: Claim) -> io::Result<Self> {
        Ok(Self::new(Target::file(claim.into_empty_file()?)))
    }

    pub(crate) fn file(file: File) -> Self {
        Self::new(Target::file(OwnFile::given(file)))
    }

    pub(crate) fn writer(writer: impl Write + Send + 'static) -> Self {
        Self::new(Target::writer(writer))
    }

    fn new(target: Target) -> Self {
        let report = Report::default();
        Self { target, outage: None, is_profile: false, exit_began: None, report }
    }

    pub(super) fn is_regular_file(&self) -> bool {
        self.target.is_regular_file()
    }

    pub(super) fn end_to_align(&self) -> Option<u64> {
        self.target.end_to_align()
    }

    /// The bytes in storage, unless some pages are still to follow them.
    pub(super) fn sound_len(&self) -> Option<u64> {
        (self.report.health == Health::Sound).then_some(self.report.stored.bytes)
    }

    /// The length of the event stream, once all pages that are held have been written.
    pub(super) fn event_stream_len(&self) -> u64 {
        self.report.stored.event_bytes + self.report.waiting.event_bytes
    }

    pub(super) fn report(&self) -> Report {
        self.report.clone()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.report.is_closed
    }

    /// Writes the beginning of a profile. An error here is final, and is the constructor's to tell.
    pub(super) fn begin_profile<'p>(
        &mut self,
        file_header: &[u8],
        pages: impl Iterator<Item = PageRef<'p>>,
    ) {
        self.is_profile = true;
        self.write_after(file_header, pages);
        if self.report.health != Health::Sound {
            self.stop();
            self.report.outages = 0;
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
            if self.report.health == Health::Sound && !self.report.is_closed {
                rest = self.write_group(std::mem::take(&mut preamble), rest);
            }
            rest.iter().for_each(|&page| self.hold(page));
        }
    }

    /// Returns the pages that did not arrive.
    fn write_group<'g, 'p>(
        &mut self,
        preamble: &[u8],
        mut pages: &'g [PageRef<'p>],
    ) -> &'g [PageRef<'p>] {
        let (started, mut progress) = (self.wait_out_exit(), Progress::default());
        let result = self.target.write(preamble, pages, &mut progress);

        let mut whole = if progress.stored >= preamble.len() { preamble.len() } else { 0 };
        self.report.stored.bytes += whole as u64;
        while let [page, rest @ ..] = pages
            && preamble.len().max(whole) + page.stored_len() <= progress.stored
        {
            self.report.stored.add(Tally::of(*page));
            whole += page.stored_len();
            pages = rest;
        }
        if let Err(Failure { error, may_pass }) = result {
            let torn_bytes = self.target.remove_torn_page(progress.accepted - whole);
            let queue = if may_pass { RetryQueue::new(torn_bytes) } else { None };
            self.outage = queue.map(|queue| Outage::new(queue, started));
            self.report.health =
                if self.outage.is_some() { Health::Failing } else { Health::Stopped };
            self.report.error = Some(Arc::new(error));
            self.report.outages += 1;
        }
        pages
    }

    /// Returns the time at which a write may start.
    fn wait_out_exit(&mut self) -> Instant {
        if let Some(began) = self.exit_began.take().filter(|_| !is_last_thread()) {
            std::thread::sleep(EXIT_PAUSE.saturating_sub(began.elapsed()));
        }
        Instant::now()
    }

    fn hold(&mut self, page: PageRef<'_>) {
        if self.outage.as_mut().is_some_and(|outage| outage.queue.push(page)) {
            return self.report.waiting.add(Tally::of(page));
        }
        self.report.discarded.add(Tally::of(page));
        if !self.is_profile {
            self.stop();
        }
    }

    /// Gives up on the pages that are held, if there are any, and on all later ones.
    fn stop(&mut self) {
        if self.outage.take().is_some() {
            self.report.health = Health::Stopped;
        }
    }

    /// Writes the pages that an error has held back, as far as that works now. If that ends an
    /// outage, it returns any [gap](Report::gap).
    pub(super) fn retry(&mut self, when: Retry) -> Option<u64> {
        let is_due =
            |outage: &mut Outage| when == Retry::Now || outage.failed_at.elapsed() >= outage.pause;
        let Outage { mut queue, .. } = self.outage.take_if(is_due)?;
        let started = self.wait_out_exit();
        match self.drain(&mut queue) {
            Ok(()) => {
                let discarded = self.report.discarded;
                self.report.gap = (discarded.pages > 0).then_some(discarded.events());
                self.report.health = Health::Sound;
                self.target.reserve_again();
                return self.report.gap;
            }
            Err(failure) if failure.may_pass => {
                queue.accepted = self.target.remove_torn_page(queue.accepted);
                self.outage = Some(Outage::new(queue, started));
            }
            Err(_) => self.report.health = Health::Stopped,
        }
        None
    }

    fn drain(&mut self, queue: &mut RetryQueue) -> Result<(), Failure> {
        loop {
            if let Some(stand_ins) = queue.refill() {
                self.report.waiting.add(Tally::of(stand_ins));
            }
            let Ok(page) = PageRef::parse(queue.bytes()) else { return Ok(()) };
            let (tally, len, mut accepted) = (Tally::of(page), page.stored_len(), queue.accepted);
            let result = self.target.write_rest(&queue.bytes()[..len], &mut accepted);
            queue.accepted = accepted;
            result?;
            queue.pop(len);
            self.report.waiting.subtract(tally);
            self.report.stored.add(tally);
        }
    }

    /// The storage stays open, since a later exit handler may still record and finish.
    pub(super) fn prepare_for_exit(&mut self) {
        self.target.give_back_reserved_space();
        self.exit_began = Some(Instant::now());
    }

    /// Lets go of the file or writer. Later pages are discarded.
    pub(super) fn close(&mut self) {
        self.stop();
        self.report.is_closed = true;
        if let Err(Failure { error, .. }) = self.target.close()
            && self.report.health == Health::Sound
        {
            self.report.health = Health::Stopped;
            self.report.error = Some(Arc::new(error));
        }
    }
}
