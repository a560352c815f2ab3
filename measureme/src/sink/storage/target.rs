//! The file or writer that takes the bytes. Writing to a file never calls the allocator.

use super::reservation::Reservation;
use crate::format::page::{MAX_PAGE_SIZE, PAGE_HEADER_SIZE, PageRef};
use crate::os::own_file::OwnFile;
use crate::os::signals::without_write_signals;
use std::fs::File;
use std::io::{self, IoSlice, Seek, SeekFrom, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Whether a file takes a header and its contents, from two places, in one system call.
const GATHERS: bool = cfg!(all(unix, not(measureme_portable)));
/// The most pages in one system call.
pub(super) const GATHERED_PAGES: usize = 40;

enum Output {
    File { file: OwnFile, reservation: Reservation },
    Writer(Box<dyn Write + Send>),
    Closed,
}

pub(crate) struct Target {
    output: Output,
    /// Joins a header and its contents for destinations that cannot gather them.
    joined: Vec<u8>,
}

/// How far a write has got, in bytes.
#[derive(Default)]
pub(super) struct Progress {
    pub(super) accepted: usize,
    /// What a writer accepts may still be in its buffer, and counts here only after a flush.
    pub(super) stored: usize,
}

pub(super) struct Failure {
    pub(super) error: io::Error,
    /// Whether another try could work.
    pub(super) is_transient: bool,
}

impl Target {
    pub(crate) fn file(file: OwnFile) -> Self {
        let joined = Vec::with_capacity(if GATHERS { 0 } else { PAGE_HEADER_SIZE + MAX_PAGE_SIZE });
        Self { output: Output::File { file, reservation: Reservation::NEW }, joined }
    }

    pub(crate) fn writer(writer: Box<dyn Write + Send>) -> Self {
        Self { output: Output::Writer(writer), joined: Vec::new() }
    }

    pub(crate) fn is_regular_file(&mut self) -> bool {
        let Output::File { file, .. } = &mut self.output else { return false };
        file.get().and_then(|file| file.metadata()).is_ok_and(|it| it.is_file())
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self.output, Output::Closed)
    }

    /// Returns the length of the file, if it gains from aligned writes. Those that gain from
    /// reserving do.
    pub(super) fn end_to_align(&self) -> Option<u64> {
        match self.output {
            Output::File { reservation: Reservation::Held { end, .. }, .. } => Some(end),
            _ => None,
        }
    }

    /// Writes `preamble` and then `pages`, which are at most [`GATHERED_PAGES`]. A file gets them
    /// in one system call, and a writer one call and one flush for each.
    pub(super) fn write(
        &mut self,
        preamble: &[u8],
        pages: &[PageRef<'_>],
        progress: &mut Progress,
    ) -> Result<(), Failure> {
        let Progress { accepted, stored } = progress;
        let joined = &mut self.joined;
        match &mut self.output {
            Output::Closed => Ok(()),
            Output::File { file, reservation } => {
                let file = file.get().map_err(Failure::permanent)?;
                let len = pages.iter().map(|page| page.stored_len()).sum::<usize>();
                reservation.cover(file, (preamble.len() + len) as u64);
                let result = guarded(|| {
                    if GATHERS {
                        return write_gathered(file, preamble, pages, accepted);
                    }
                    write_fully(file, &mut [IoSlice::new(preamble)], accepted)?;
                    pages.iter().try_for_each(|&page| write_joined(file, page, joined, accepted))
                });
                *stored = *accepted;
                result
            }
            Output::Writer(writer) => guarded(|| {
                write_fully(writer, &mut [IoSlice::new(preamble)], accepted)?;
                for &page in pages {
                    write_joined(writer, page, joined, accepted)?;
                    flush(writer)?;
                    *stored = *accepted;
                }
                Ok(())
            }),
        }
    }

    /// Writes `page`, header included, from byte `accepted` on, and advances that.
    pub(super) fn write_rest(&mut self, page: &[u8], accepted: &mut usize) -> Result<(), Failure> {
        let writer: &mut dyn Write = match &mut self.output {
            Output::Closed => return Ok(()),
            Output::File { file, .. } => file.get().map_err(Failure::permanent)?,
            Output::Writer(writer) => writer,
        };
        guarded(|| {
            write_fully(writer, &mut [IoSlice::new(&page[*accepted..])], accepted)?;
            flush(writer)
        })
    }

    /// Removes a torn page from the end of a file, and returns how many of its bytes remain. A pipe
    /// or a writer has to keep them all.
    pub(super) fn remove_torn_page(&mut self, torn_bytes: usize) -> usize {
        self.release_reserved_space();
        if let Output::File { file, .. } = &mut self.output
            && torn_bytes > 0
            && let Ok(file) = file.get()
            && let Ok(position) = file.stream_position()
            && let Some(end) = position.checked_sub(torn_bytes as u64)
            && file.set_len(end).is_ok()
            && file.seek(SeekFrom::Start(end)).is_ok()
        {
            return 0;
        }
        torn_bytes
    }

    pub(super) fn release_reserved_space(&mut self) {
        if let Output::File { file, reservation } = &mut self.output
            && let Ok(file) = file.get()
        {
            reservation.release(file);
        }
    }

    pub(super) fn reserve_again(&mut self) {
        if let Output::File { reservation, .. } = &mut self.output {
            *reservation = Reservation::NEW;
        }
    }

    pub(super) fn close(&mut self) -> Result<(), Failure> {
        self.release_reserved_space();
        let output = std::mem::replace(&mut self.output, Output::Closed);
        catch_unwind(AssertUnwindSafe(|| drop(output))).map_err(|_| Failure::panic())
    }
}

impl Failure {
    /// Returns the failure for a writer that panicked. It is permanent, since how much of its page
    /// the writer took is unknown.
    fn panic() -> Self {
        Self::permanent(io::Error::other("the writer panicked"))
    }

    fn permanent(error: io::Error) -> Self {
        Self { error, is_transient: false }
    }
}

/// Runs `write`, and turns a signal or a panic into an error.
fn guarded(write: impl FnOnce() -> io::Result<()>) -> Result<(), Failure> {
    match catch_unwind(AssertUnwindSafe(|| without_write_signals(write))) {
        // A pipe's next reader would get a profile without its beginning.
        Ok(result) => result.map_err(|error| Failure {
            is_transient: error.kind() != io::ErrorKind::BrokenPipe,
            error,
        }),
        Err(_) => Err(Failure::panic()),
    }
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
