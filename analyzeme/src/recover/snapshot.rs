//! Takes a consistent snapshot of a side file, whose program may still be running.
//!
//! The reader cannot pause that program, so consistency depends on the order of the reads:
//!
//! 1. Read the slots, then the events, then the index, then the string data. Whatever a record
//!    refers to was stored before it, so a later read finds it, unless its buffer was released.
//! 2. The caller opens the profile, which contains every buffer that was released until then.
//! 3. [`Snapshot::confirm_events`] reads the event buffers' places again. Those that still have no
//!    address are not in that profile. If one was released meanwhile, the caller repeats step 2.
//! 4. Read the slots again. An interval that is still open is not among the copied events.

use crate::source::is_in_use;
use measureme::PageTag;
use measureme::format::Uptime;
use measureme::format::raw_event::EVENT_SIZE;
use measureme::format::side_file::{
    BadHeader, CONTROL_WORDS, FILL_WORD, FIRST_SLOT_WORD, Fill, HEADER_SIZE, ORIGIN_WORD,
    PLACE_WORD, Place, RELEASED_WORD, RELEASES_WORD, SLOT_WORDS, SideHeader, Slot, SlotState,
    Started, checksum, first_word_of_descriptor, time_since_origin, without_check,
};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::atomic::{Ordering::Acquire, fence};

/// The contents of a buffer, with a verified checksum.
pub(super) struct Buffer {
    number: usize,
    releases: u64,
    pub(super) place: Place,
    pub(super) bytes: Vec<u8>,
}

pub(super) struct Snapshot {
    file: File,
    pub(super) header: SideHeader,
    pub(super) is_running: bool,
    /// Whether any part was truncated or failed its check, and was therefore skipped.
    pub(super) is_damaged: bool,
    pub(super) buffers: Vec<Buffer>,
    /// The minimum length of a profile that the buffers can continue.
    pub(super) released_len: u64,
    slots: Vec<Option<Slot>>,
}

impl Snapshot {
    pub(super) fn take(mut file: File, path: &Path) -> Result<Self, BadHeader> {
        let mut header = [0; HEADER_SIZE];
        file.read_exact(&mut header).or(Err(BadHeader::Damaged))?;
        let header = SideHeader::parse(&header)?;
        let mut snapshot = Self {
            is_running: is_in_use(&file, path),
            is_damaged: !file.metadata().is_ok_and(|metadata| metadata.len() == header.file_len()),
            file,
            header,
            buffers: Vec::new(),
            released_len: 0,
            slots: Vec::new(),
        };
        snapshot.slots = snapshot.read_slots();
        for tag in [PageTag::Events, PageTag::StringIndex, PageTag::StringData] {
            for number in 0..header.buffers {
                match snapshot.read_buffer(number, tag) {
                    Ok(buffer) => snapshot.buffers.extend(buffer),
                    Err(_) => snapshot.record_failed_check(),
                }
            }
        }
        let released = snapshot.word(RELEASED_WORD).ok().and_then(without_check);
        snapshot.released_len = released.ok_or(BadHeader::Damaged)?;
        Ok(snapshot)
    }

    /// Returns the current profile time, if the program is running and this process has the same
    /// clock.
    pub(super) fn current_time(&self) -> Option<u64> {
        let words = [self.word(ORIGIN_WORD).ok()?, self.word(ORIGIN_WORD + 1).ok()?];
        time_since_origin(words, Uptime::now()?).filter(|_| self.is_running)
    }

    /// Returns the records in the buffers of the stream `tag`.
    pub(super) fn records<const SIZE: usize>(
        &self,
        tag: PageTag,
    ) -> impl Iterator<Item = &[u8; SIZE]> {
        let buffers = self.buffers.iter().filter(move |buffer| buffer.place.tag() == tag);
        buffers.flat_map(|buffer| buffer.bytes.as_chunks().0)
    }

    /// Marks the snapshot as damaged, unless the program is running: then a read may just have
    /// raced with a store.
    fn record_failed_check(&mut self) {
        self.is_damaged |= !self.is_running;
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        (&self.file).seek(SeekFrom::Start(offset))?;
        (&self.file).read_exact(bytes)?;
        // The kernel copies from the recorder's own pages, and on Arm a system call is not a memory
        // barrier.
        fence(Acquire);
        Ok(())
    }

    fn word(&self, index: usize) -> io::Result<u64> {
        let mut word = [0; 8];
        self.read_at(index as u64 * 8, &mut word)?;
        Ok(u64::from_le_bytes(word))
    }

    fn descriptor_word(&self, buffer: usize, word: usize) -> io::Result<u64> {
        self.word(first_word_of_descriptor(buffer) + word)
    }

    /// Reads a buffer. Returns `None` if it is empty, belongs to another stream, or was released
    /// during the read.
    fn read_buffer(&self, number: usize, tag: PageTag) -> io::Result<Option<Buffer>> {
        let releases = self.descriptor_word(number, RELEASES_WORD)?;
        let fill = Fill::from_word(self.descriptor_word(number, FILL_WORD)?);
        if fill == Fill::default() {
            return Ok(None);
        }
        let place = Place::from_word(self.descriptor_word(number, PLACE_WORD)?);
        let place = place.ok_or(io::ErrorKind::InvalidData)?;
        if place.tag() != tag {
            return Ok(None);
        }
        let mut bytes = vec![0; self.header.page_size.min(fill.len as usize)];
        self.read_at(self.header.offset_of_buffer(number), &mut bytes)?;
        if self.descriptor_word(number, RELEASES_WORD)? != releases {
            return Ok(None);
        }
        let found = Fill { len: bytes.len() as u32, checksum: checksum(&bytes, 0) };
        if found != fill || !bytes.len().is_multiple_of(tag.record_size()) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(Some(Buffer { number, releases, place, bytes }))
    }

    fn read_slots(&mut self) -> Vec<Option<Slot>> {
        let mut bytes = vec![0; (CONTROL_WORDS - FIRST_SLOT_WORD) * 8];
        if self.read_at(FIRST_SLOT_WORD as u64 * 8, &mut bytes).is_err() {
            return Vec::new();
        }
        let slots = bytes.as_chunks::<8>().0.as_chunks::<SLOT_WORDS>().0.iter();
        let slots: Vec<_> =
            slots.map(|words| SlotState::parse(words.map(u64::from_le_bytes))).collect();
        if slots.contains(&None) {
            self.record_failed_check();
        }
        slots
    }

    /// Drops the copied event buffers that have since been released. Returns true if there were
    /// none.
    pub(super) fn confirm_events(&mut self) -> bool {
        let copied = std::mem::take(&mut self.buffers);
        let count = copied.len();
        for mut buffer in copied {
            if buffer.place.tag() == PageTag::Events {
                let Some(place) = self.current_place(&buffer) else { continue };
                buffer.place = place;
            }
            self.buffers.push(buffer);
        }
        self.buffers.len() == count
    }

    /// Returns the open intervals, in slot order.
    pub(super) fn open_intervals(&mut self) -> Vec<Started> {
        let mut open = Vec::new();
        for (before, now) in std::mem::take(&mut self.slots).into_iter().zip(self.read_slots()) {
            if let Some(slot) = before.filter(|_| before == now)
                && self.is_open(slot.state)
            {
                open.push(slot.interval);
            }
        }
        open
    }

    fn current_place(&self, buffer: &Buffer) -> Option<Place> {
        let place = Place::from_word(self.descriptor_word(buffer.number, PLACE_WORD).ok()?)?;
        let releases = self.descriptor_word(buffer.number, RELEASES_WORD).ok()?;
        (releases == buffer.releases).then_some(place)
    }

    fn is_open(&mut self, state: SlotState) -> bool {
        let SlotState::Ending(position) = state else {
            return state == SlotState::Open;
        };
        let fill = self.descriptor_word(position.buffer, FILL_WORD).map(Fill::from_word);
        match fill.map(|fill| (fill.len as usize).checked_sub(position.offset)) {
            Ok(Some(added @ (0 | EVENT_SIZE))) if position.buffer < self.header.buffers => {
                added == 0
            }
            _ => {
                self.record_failed_check();
                false
            }
        }
    }
}
