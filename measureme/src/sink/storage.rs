//! Writes pages, and keeps the first error. Writing to a file never calls the allocator.

use super::RecordingStats;
use super::reservation::Reservation;
use crate::format::page::{MAX_PAGE_SIZE, PAGE_HEADER_SIZE, PageRef, PageTag};
use crate::format::raw_event::EVENT_SIZE;
use crate::system::exit::is_last_thread;
use std::fs::File;
use std::io::{self, IoSlice, Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Whether a file takes a header and its contents, from two places, in one system call.
const GATHERS: bool = cfg!(all(unix, not(measureme_portable)));
/// The most pages in one system call.
const GATHERED_PAGES: usize = 40;
/// How long writes are held off once the process has begun to exit, which would tear them.
const EXIT_PAUSE: Duration = Duration::from_millis(100);

enum Target {
    File { file: File, reservation: Reservation },
    Writer(Box<dyn Write + Send>),
    Closed,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    pages: u64,
    bytes: u64,
    event_bytes: u64,
}

impl Tally {
    fn add(&mut self, page: PageRef<'_>) {
        self.pages += 1;
        self.bytes += page.stored_len() as u64;
        if page.tag == PageTag::Events {
            self.event_bytes += page.contents.len() as u64;
        }
    }

    /// The stream's header is shorter than an event, so the division drops it.
    fn events(&self) -> u64 {
        self.event_bytes / EVENT_SIZE as u64
    }
}

/// What has become of the pages so far.
#[derive(Clone, Default)]
pub(super) struct Report {
    pub(super) first_error: Option<Arc<io::Error>>,
    pub(super) is_closed: bool,
    stored: Tally,
    discarded: Tally,
}

impl Report {
    pub(super) fn add_to(&self, stats: &mut RecordingStats) {
        stats.events += self.stored.events();
        stats.bytes += self.stored.bytes;
        stats.pages += self.stored.pages;
        stats.discarded_events += self.discarded.events();
        stats.discarded_bytes += self.discarded.bytes;
    }
}

pub(crate) struct Storage {
    target: Target,
    /// Joins a header and its contents for targets that cannot gather them.
    joined: Vec<u8>,
    paused_until: Option<Instant>,
    report: Report,
}

impl Storage {
    /// Makes the file at `path`, and the folders above it.
    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        super::path::create(path).map(Self::file)
    }

    pub(crate) fn file(file: File) -> Self {
        let joined = Vec::with_capacity(if GATHERS { 0 } else { PAGE_HEADER_SIZE + MAX_PAGE_SIZE });
        Self { joined, ..Self::new(Target::File { file, reservation: Reservation::NEW }) }
    }

    pub(crate) fn writer(writer: impl Write + Send + 'static) -> Self {
        Self::new(Target::Writer(Box::new(writer)))
    }

    fn new(target: Target) -> Self {
        Self { target, joined: Vec::new(), paused_until: None, report: Report::default() }
    }

    pub(super) fn is_regular_file(&self) -> bool {
        matches!(&self.target, Target::File { file, .. } if file.metadata().is_ok_and(|it| it.is_file()))
    }

    /// The length of the file, if it gains from aligned writes. Those that gain from reserving do.
    pub(super) fn end_to_align(&self) -> Option<u64> {
        match self.target {
            Target::File { reservation: Reservation::Held { end, .. }, .. } => Some(end),
            _ => None,
        }
    }

    /// The bytes in storage, unless a write has failed.
    pub(super) fn sound_len(&self) -> Option<u64> {
        self.report.first_error.is_none().then_some(self.report.stored.bytes)
    }

    pub(super) fn report(&self) -> Report {
        self.report.clone()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.report.is_closed
    }

    /// Writes `preamble`, which is the file header or nothing, and then `pages`. A file gets many
    /// in one system call, and a writer one call and one flush for each.
    pub(super) fn write<'p>(
        &mut self,
        mut preamble: &[u8],
        mut pages: impl Iterator<Item = PageRef<'p>>,
    ) {
        if let Some(end) = self.paused_until.take().filter(|_| !is_last_thread()) {
            std::thread::sleep(end.saturating_duration_since(Instant::now()));
        }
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
            self.write_group(std::mem::take(&mut preamble), &group[..count]);
        }
    }

    fn write_group(&mut self, preamble: &[u8], pages: &[PageRef<'_>]) {
        let mut stored = 0;
        if self.report.first_error.is_none() {
            let result = catch_writer_panic(|| self.send(preamble, pages, &mut stored));
            self.report.first_error = result.err().map(Arc::new);
        }

        let mut whole = if stored >= preamble.len() { preamble.len() } else { 0 };
        self.report.stored.bytes += whole as u64;
        let mut end = preamble.len();
        for &page in pages {
            end += page.stored_len();
            if end <= stored {
                self.report.stored.add(page);
                whole = end;
            } else {
                self.report.discarded.add(page);
            }
        }
        if stored > whole {
            self.cut_torn_page((stored - whole) as u64);
        }
    }

    /// Counts in `stored` the bytes that are known to have arrived.
    fn send(
        &mut self,
        preamble: &[u8],
        pages: &[PageRef<'_>],
        stored: &mut usize,
    ) -> io::Result<()> {
        match &mut self.target {
            Target::Closed => Ok(()),
            Target::File { file, reservation } => {
                let len =
                    preamble.len() + pages.iter().map(|page| page.stored_len()).sum::<usize>();
                reservation.cover(file, len as u64);
                if GATHERS {
                    return write_gathered(file, preamble, pages, stored);
                }
                write_fully(file, &mut [IoSlice::new(preamble)], stored)?;
                for &page in pages {
                    write_joined(file, page, &mut self.joined, stored)?;
                }
                Ok(())
            }
            Target::Writer(writer) => {
                let mut accepted = 0;
                write_fully(writer, &mut [IoSlice::new(preamble)], &mut accepted)?;
                for &page in pages {
                    write_joined(writer, page, &mut self.joined, &mut accepted)?;
                    // What a writer accepts may still be in its buffer, and never arrive.
                    flush(writer)?;
                    *stored = accepted;
                }
                Ok(())
            }
        }
    }

    /// Removes a torn page from the end of a file. A pipe or a writer has to keep it.
    fn cut_torn_page(&mut self, torn_bytes: u64) {
        if let Target::File { file, .. } = &mut self.target
            && let Ok(position) = file.stream_position()
        {
            let _ = file.set_len(position.saturating_sub(torn_bytes));
        }
    }

    fn give_back_reserved_space(&mut self) {
        if let Target::File { file, reservation } = &mut self.target {
            reservation.give_back(file);
        }
    }

    /// The storage stays open, since a later exit handler may still record and finish.
    pub(super) fn prepare_for_exit(&mut self) {
        self.give_back_reserved_space();
        self.paused_until = Some(Instant::now() + EXIT_PAUSE);
    }

    /// Lets go of the file or writer. Later pages are discarded.
    pub(super) fn close(&mut self) {
        self.give_back_reserved_space();
        self.report.is_closed = true;
        let target = std::mem::replace(&mut self.target, Target::Closed);
        let released = catch_writer_panic(|| {
            drop(target);
            Ok(())
        });
        if let Err(error) = released {
            self.report.first_error.get_or_insert(Arc::new(error));
        }
    }
}

fn catch_writer_panic(call: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(io::Error::other("the writer panicked")))
}

fn write_gathered(
    file: &mut File,
    preamble: &[u8],
    pages: &[PageRef<'_>],
    accepted: &mut usize,
) -> io::Result<()> {
    let mut headers = [[0; PAGE_HEADER_SIZE]; GATHERED_PAGES];
    let mut parts = [IoSlice::new(preamble); 1 + 2 * GATHERED_PAGES];
    for (number, (header, page)) in headers.iter_mut().zip(pages).enumerate() {
        *header = page.header();
        parts[1 + 2 * number] = IoSlice::new(header);
        parts[2 + 2 * number] = IoSlice::new(page.contents);
    }
    write_fully(file, &mut parts[..1 + 2 * pages.len()], accepted)
}

fn write_joined(
    writer: &mut dyn Write,
    page: PageRef<'_>,
    joined: &mut Vec<u8>,
    accepted: &mut usize,
) -> io::Result<()> {
    joined.clear();
    joined.try_reserve_exact(page.stored_len())?;
    joined.extend_from_slice(&page.header());
    joined.extend_from_slice(page.contents);
    write_fully(writer, &mut [IoSlice::new(joined)], accepted)
}

/// Retries short and interrupted writes, and counts in `accepted` the bytes that went through.
fn write_fully(
    writer: &mut dyn Write,
    mut parts: &mut [IoSlice<'_>],
    accepted: &mut usize,
) -> io::Result<()> {
    IoSlice::advance_slices(&mut parts, 0);
    while !parts.is_empty() {
        match writer.write_vectored(parts) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(count) => {
                IoSlice::advance_slices(&mut parts, count);
                *accepted += count;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn flush(writer: &mut dyn Write) -> io::Result<()> {
    loop {
        match writer.flush() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
