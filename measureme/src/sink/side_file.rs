//! The mapped sink's side file: its creation, its buffers and its removal.
//!
//! A byte that a caller has been told is recorded is always in a buffer here, or in the profile. A
//! buffer is emptied only after its page is written, so for a moment the bytes are in both. Its
//! [`Place`] holds their address by then, and a reader leaves out what the profile already has.

use super::path::{self, Claim};
use crate::format::side_file::{
    CONTROL_WORDS, DESCRIPTOR_WORDS, EventPosition, FILL_WORD, Fill, HEADER_SIZE, MAGIC,
    ORIGIN_WORD, PLACE_WORD, Place, RELEASED_WORD, RELEASES_WORD, SideHeader,
    first_word_of_descriptor, origin_words, path_beside, with_check,
};
use crate::sync::Lock;
use crate::system::fork::Process;
use crate::system::mapping::{SharedWords, map_bytes};
use crate::system::own_file::OwnFile;
use crate::system::permissions;
use crate::system::reserve::allocate;
use crate::system::signals::without_write_signals;
use crate::system::uptime::Uptime;
use memmap2::MmapMut;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

pub(crate) struct SideFile {
    file: Lock<OwnFile>,
    /// Tells readers that the program runs. A mapping would carry a lock on `file` into a child.
    _in_use: OwnFile,
    home: Process,
    path: PathBuf,
    header: SideHeader,
    pub(crate) control: SharedWords,
    next_number: AtomicU64,
}

impl SideFile {
    /// Makes the side file of `profile`, with all its space, so that no store into it can fail.
    pub(crate) fn create(profile: &Claim, header: SideHeader) -> io::Result<Self> {
        let path = path_beside(profile.path())?;
        let file = permissions::make_private(File::options().read(true)).open(&path)?;
        // It holds what the profile will, so it is as private. After an error it is more so.
        let _ = permissions::copy(profile.file(), &file);
        let remove = |_: &io::Error| drop(path::remove(&path));
        let in_use = OwnFile::opened(File::open(&path).inspect_err(remove)?, &path).locked();
        let control = without_write_signals(|| prepare(&file, header)).inspect_err(remove)?;
        Ok(Self {
            file: Lock::new(OwnFile::opened(file, &path)),
            _in_use: in_use,
            home: Process::current(),
            path,
            header,
            control,
            next_number: AtomicU64::new(0),
        })
    }

    /// Removes what another run has left beside `profile`. Any other file of that name stays.
    pub(crate) fn remove_stale(profile: &Path) {
        // A run that was killed while it made the file left it empty, or all zeros.
        let is_ours =
            |start: Vec<u8>| start.starts_with(MAGIC) || start.iter().all(|&byte| byte == 0);
        if let Ok(path) = path_beside(profile)
            && path.is_file()
            && first_bytes(&path).is_ok_and(is_ours)
        {
            let _ = path::remove(&path);
        }
    }

    /// Lets the reader of a running program tell the time, given the time in the profile now.
    pub(crate) fn note_origin(&self, time: impl FnOnce() -> Option<u64>) {
        let Some((now, time)) = Uptime::now().zip(time()) else { return };
        let words = origin_words(Uptime { nanos: now.nanos.saturating_sub(time), ..now });
        for (place, word) in self.control[ORIGIN_WORD..].iter().zip(words) {
            place.store(word.to_le(), Release);
        }
    }

    /// Where there are no locks, another run may have taken the name in the meantime.
    pub(crate) fn remove(&self) {
        if first_bytes(&self.path).is_ok_and(|start| start == self.header.to_bytes()) {
            let _ = path::remove(&self.path);
        }
    }

    /// The memory of a buffer. Each is asked for once.
    pub(super) fn map_buffer(&self, buffer: usize) -> io::Result<MmapMut> {
        let mut file = self.file.lock(self.home).ok_or(io::ErrorKind::Deadlock)?;
        map_bytes(file.get()?, self.header.offset_of_buffer(buffer), self.header.page_size)
    }

    pub(super) fn descriptor(&self, buffer: usize) -> Descriptor {
        let first = first_word_of_descriptor(buffer);
        let words = self.control.part(first..first + DESCRIPTOR_WORDS);
        Descriptor { words, buffer, checksum: 0, releases: 0 }
    }

    /// Orders the pages of events that have no address yet.
    pub(super) fn next_number(&self) -> u64 {
        self.next_number.fetch_add(1, Relaxed)
    }

    /// Comes before buffers are emptied: their bytes are then only in a profile of this length.
    pub(super) fn note_released(&self, profile_len: u64) {
        self.control[RELEASED_WORD].store(with_check(profile_len).to_le(), Release);
    }
}

/// The header comes last, so a reader that finds it finds the rest in order.
fn prepare(mut file: &File, header: SideHeader) -> io::Result<SharedWords> {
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

fn first_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)?.take(HEADER_SIZE as u64).read_to_end(&mut start)?;
    Ok(start)
}

/// What a reader needs to know about one buffer. Only the buffer's owner changes it.
///
/// Every store is `Release`, so that neither the compiler nor the CPU lets it pass the bytes or
/// the words that it vouches for.
pub(super) struct Descriptor {
    words: SharedWords,
    buffer: usize,
    checksum: u32,
    releases: u64,
}

impl Descriptor {
    #[inline(always)]
    fn store(&self, word: usize, value: u64) {
        self.words[word].store(value.to_le(), Release);
    }

    /// Makes the buffer count up to `len`. `added` is the checksum of the bytes that are new.
    #[inline(always)]
    pub(super) fn commit(&mut self, added: u32, len: usize) {
        self.checksum ^= added;
        let fill = Fill { len: len as u32, checksum: self.checksum };
        self.store(FILL_WORD, fill.to_word());
    }

    #[inline(always)]
    pub(super) fn position(&self, offset: usize) -> EventPosition {
        EventPosition { buffer: self.buffer, offset }
    }

    pub(super) fn set_place(&self, place: Place) {
        self.store(PLACE_WORD, place.to_word());
    }

    /// The count tells a reader of a running program that the buffer changed hands under it.
    pub(super) fn release(&mut self) {
        self.checksum = 0;
        self.releases += 1;
        self.store(FILL_WORD, Fill::default().to_word());
        self.store(RELEASES_WORD, self.releases);
    }
}
