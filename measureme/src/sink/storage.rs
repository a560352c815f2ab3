//! Writes pages, and keeps the first error.

use super::{RecordingStats, WriteError};
use crate::format::page::{PageRef, PageTag};
use crate::format::raw_event::EVENT_SIZE;
use std::fs::{self, File};
use std::io::{self, IoSlice, Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

enum Target {
    File(File),
    Writer(Box<dyn Write + Send>),
    Closed,
}

#[derive(Default)]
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

pub(crate) struct Storage {
    target: Target,
    path: Option<PathBuf>,
    /// Joins a header and its contents for targets that cannot gather them.
    joined: Vec<u8>,
    first_error: Option<Arc<io::Error>>,
    written: Tally,
    discarded: Tally,
}

impl Storage {
    /// Makes the file at `path`, and the folders above it.
    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        // Truncating an old profile would crash any reader that has it mapped. Unlinking leaves
        // the reader its bytes. If that is refused, the file is all we may write to.
        let names_a_descriptor = ["/proc", "/dev/fd", "/dev/stdout", "/dev/stderr"]
            .iter()
            .any(|start| path.starts_with(start));
        if path.is_file() && !names_a_descriptor {
            let _ = fs::canonicalize(path).and_then(fs::remove_file);
        }
        let mut storage = Self::file(File::create(path)?);
        storage.path = Some(path.to_owned());
        Ok(storage)
    }

    pub(crate) fn file(file: File) -> Self {
        Self::new(Target::File(file))
    }

    pub(crate) fn writer(writer: impl Write + Send + 'static) -> Self {
        Self::new(Target::Writer(Box::new(writer)))
    }

    fn new(target: Target) -> Self {
        Self {
            target,
            path: None,
            joined: Vec::new(),
            first_error: None,
            written: Tally::default(),
            discarded: Tally::default(),
        }
    }

    /// Writes `preamble`, which is the file header or nothing, and then `pages`. A file gets them
    /// in one system call, and a writer one call for each page.
    pub(super) fn write(&mut self, preamble: &[u8], pages: &[PageRef<'_>]) {
        let mut accepted = 0;
        if self.first_error.is_none() {
            let attempt = AssertUnwindSafe(|| self.send(preamble, pages, &mut accepted));
            self.first_error = catch_writer_panic(attempt).err().map(Arc::new);
        }

        let mut whole = if accepted >= preamble.len() { preamble.len() } else { 0 };
        self.written.bytes += whole as u64;
        let mut end = preamble.len();
        for &page in pages {
            end += page.stored_len();
            if end <= accepted {
                self.written.add(page);
                whole = end;
            } else {
                self.discarded.add(page);
            }
        }
        if accepted > whole {
            self.take_back((accepted - whole) as u64);
        }
    }

    fn send(
        &mut self,
        preamble: &[u8],
        pages: &[PageRef<'_>],
        accepted: &mut usize,
    ) -> io::Result<()> {
        let writer: &mut dyn Write = match &mut self.target {
            Target::Closed => return Ok(()),
            Target::File(file) if cfg!(all(unix, not(feature = "portable"))) => {
                let headers: Vec<_> = pages.iter().map(|page| page.header()).collect();
                let mut parts = vec![IoSlice::new(preamble)];
                for (header, page) in headers.iter().zip(pages) {
                    parts.extend([IoSlice::new(header), IoSlice::new(page.contents)]);
                }
                return write_fully(file, &mut parts, accepted);
            }
            Target::File(file) => file,
            Target::Writer(writer) => writer,
        };
        write_fully(writer, &mut [IoSlice::new(preamble)], accepted)?;
        for page in pages {
            self.joined.clear();
            self.joined.reserve_exact(page.stored_len());
            self.joined.extend_from_slice(&page.header());
            self.joined.extend_from_slice(page.contents);
            write_fully(writer, &mut [IoSlice::new(&self.joined)], accepted)?;
        }
        // A buffering writer would otherwise hold pages that a killed process should leave.
        loop {
            match writer.flush() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }

    /// Removes a torn page from the end of a file. A pipe or a writer has to keep it.
    fn take_back(&mut self, torn_bytes: u64) {
        if let Target::File(file) = &mut self.target
            && let Ok(position) = file.stream_position()
        {
            let _ = file.set_len(position.saturating_sub(torn_bytes));
        }
    }

    /// Lets go of the file or writer. Later pages are discarded.
    pub(super) fn close(&mut self) {
        let target = std::mem::replace(&mut self.target, Target::Closed);
        let release = AssertUnwindSafe(|| {
            drop(target);
            Ok(())
        });
        if let Err(error) = catch_writer_panic(release) {
            self.first_error.get_or_insert(Arc::new(error));
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self.target, Target::Closed)
    }

    /// Adds this storage's counts to `stats`.
    pub(super) fn outcome(&self, stats: RecordingStats) -> Result<RecordingStats, WriteError> {
        let stats = RecordingStats {
            events: self.written.events(),
            bytes: self.written.bytes,
            pages: self.written.pages,
            discarded_events: self.discarded.events(),
            discarded_bytes: self.discarded.bytes,
            ..stats
        };
        match self.first_error.clone() {
            None => Ok(stats),
            Some(cause) => {
                Err(WriteError { path: self.path.clone(), cause, stats: Box::new(stats) })
            }
        }
    }
}

fn catch_writer_panic(call: AssertUnwindSafe<impl FnOnce() -> io::Result<()>>) -> io::Result<()> {
    catch_unwind(call).unwrap_or_else(|_| Err(io::Error::other("the writer panicked")))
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
