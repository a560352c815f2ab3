//! The mapped sink: a blocking sink whose buffers and open intervals are in a side file.
//!
//! The side file is mapped into memory, so whatever is stored there outlives the process. Every
//! recorded byte is always in one of its buffers or in the profile. A buffer is emptied only after
//! its page is written, so for a moment the bytes are in both. By then the buffer's [`Place`] holds
//! their address, and a reader skips what the profile already has.

use super::blocking::Blocking;
use super::buffer::{Buffer, Demand};
use super::create_error::CreateError;
use super::descriptor::Descriptor;
use super::destination::{self, Destination};
use super::queue::{LockedQueue, PageQueue, PageStage, Sink, buffers_needed};
use super::storage::{self, Claim};
use super::trace::Trace;
use crate::format::side_file::{
    CONTROL_WORDS, FILL_WORD, FIRST_SLOT_WORD, Fill, ORIGIN_WORD, Place, RELEASED_AFTER_ERROR,
    RELEASED_WORD, SideHeader, first_word_of_descriptor, origin_words, path_beside, with_check,
};
use crate::os::fork::Process;
use crate::os::mapping::{SharedWords, map_bytes};
use crate::os::own_file::OwnFile;
use crate::os::permissions;
use crate::os::reserve::allocate;
use crate::os::signals::without_write_signals;
use crate::os::uptime::Uptime;
use crate::sync::Lock;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// Opens `destination`, which must be the path of a regular file, with a mapped sink.
///
/// The side file is created before an old profile is replaced, so a failure leaves that intact.
pub(super) fn open(
    destination: Destination<'_>,
    page_size: usize,
) -> Result<PageQueue, CreateError> {
    let buffers = buffers_needed(page_size);
    let (claim, sink) = destination.claim_and_create(
        |claim, run| Mapped::create(claim, SideHeader { run, page_size, buffers }),
        |path, cause| CreateError::Mapped { path, cause },
    )?;
    destination::open_claimed(claim, Arc::new(sink), page_size)
}

struct Mapped {
    file: Lock<OwnFile>,
    /// Holds the lock that tells readers that the program is running. A lock on `file` would be
    /// carried into a forked child by the mapping.
    _in_use: OwnFile,
    owner: Process,
    path: PathBuf,
    header: SideHeader,
    /// The words before the buffers: the header, the descriptors and the slots of open intervals.
    control: SharedWords,
    /// The next sequence number, which orders the pages of events that have no address yet.
    sequence: AtomicU64,
}

impl Mapped {
    /// Creates the side file of `profile` and allocates all its space, so that no store can fail.
    fn create(profile: &Claim, header: SideHeader) -> io::Result<Self> {
        let path = path_beside(profile.path())?;
        let file = permissions::make_private(File::options().read(true)).open(&path)?;
        // The side file holds the same data as the profile. If this fails, it stays private.
        let _ = permissions::copy(profile.file(), &file);
        let remove = |_: &io::Error| drop(storage::remove(&path));
        let in_use = OwnFile::opened(File::open(&path).inspect_err(remove)?, &path).locked();
        let control = without_write_signals(|| initialize(&file, header)).inspect_err(remove)?;
        Ok(Self {
            file: Lock::new(OwnFile::opened(file, &path)),
            _in_use: in_use,
            owner: Process::current(),
            path,
            header,
            control,
            sequence: AtomicU64::new(0),
        })
    }
}

/// Lays out an empty side file. The header is written last, so a reader that finds it can rely on
/// the rest.
fn initialize(mut file: &File, header: SideHeader) -> io::Result<SharedWords> {
    allocate(file, header.file_len())?;
    let control = SharedWords::map(file, CONTROL_WORDS)?;
    control[RELEASED_WORD].store(with_check(0).to_le(), Relaxed);
    for first in (0..header.buffers).map(first_word_of_descriptor) {
        control[first + FILL_WORD].store(Fill::default().to_word().to_le(), Relaxed);
    }
    io::Seek::rewind(&mut file)?;
    file.write_all(&header.to_bytes())?;
    Ok(control)
}

impl Sink for Mapped {
    fn deliver(&self, locked: LockedQueue<'_>, trace: &mut Trace<'_>) {
        Blocking.deliver(locked, trace);
    }

    fn new_buffer(&self, number: usize, page_size: usize, _: Demand) -> io::Result<Buffer> {
        let mut file = self.file.lock(self.owner).ok_or(io::ErrorKind::Deadlock)?;
        let memory = map_bytes(file.get()?, self.header.offset_of_buffer(number), page_size)?;
        Buffer::shared(memory, Descriptor::new(&self.control, number))
    }

    fn interval_slots(&self) -> Option<SharedWords> {
        Some(self.control.part(FIRST_SLOT_WORD..CONTROL_WORDS))
    }

    /// Stores the system's uptime at time 0, from which a reader computes the current time of a
    /// running program.
    fn recording_started(&self, wall_time: &dyn Fn() -> Option<u64>) {
        let Some(origin) = Uptime::at_time_zero(wall_time).map(origin_words) else { return };
        for (word, value) in self.control[ORIGIN_WORD..].iter().zip(origin) {
            word.store(value.to_le(), Release);
        }
    }

    /// Tells a reader where the buffer's bytes belong in the profile.
    fn page_advanced(&self, buffer: &Buffer, stage: PageStage) {
        let next_number = || self.sequence.fetch_add(1, Relaxed);
        buffer.set_place(match stage {
            PageStage::OpenEvents => Place::OpenEvents(next_number()),
            PageStage::SealedEvents => Place::SealedEvents(next_number()),
            PageStage::Addressed(tag, addr) => Place::At(tag, addr),
        });
    }

    /// Tells a reader how long the profile must be to hold the bytes of the emptied buffers.
    fn pages_written(&self, profile_len: Option<u64>) {
        let len = profile_len.unwrap_or(RELEASED_AFTER_ERROR);
        self.control[RELEASED_WORD].store(with_check(len).to_le(), Release);
    }

    /// Removes the side file, unless another run has taken its name, which can happen on a file
    /// system without locks.
    fn close(&self) {
        storage::remove_if(&self.path, |start| start == self.header.to_bytes());
    }
}
