//! The side file, in which the mapped sink keeps its buffers and its open intervals.
//!
//! The recorder may be killed between any two stores. So whatever gives bytes their meaning is one
//! 64-bit word, stored after them. Each such word also carries a check, with which a reader tells
//! damage from data. `docs/formats.md` has the layout.

use super::ids::{EventId, StringId};
use super::page::{Addr, MAX_PAGE_SIZE, PageTag};
use super::wide_event::{MAX_TIME, Values, WideEvent};
use crate::os::uptime::Uptime;
use byteorder::{ByteOrder, LittleEndian};
use std::path::{Path, PathBuf};

pub const MAGIC: &[u8; 4] = b"MMSF";
pub const VERSION: u32 = 1;
/// Appended to the profile's name.
pub const SUFFIX: &str = ".buffers";

pub const HEADER_SIZE: usize = 32;
/// The word that holds how long the profile must be, for no bytes to lie between it and the
/// buffers.
pub const RELEASED_WORD: usize = 4;
/// The first of the two words of [`origin_words`]. Release 12.2.0 left them zero.
pub const ORIGIN_WORD: usize = 5;

/// Each buffer has a descriptor, and no two share a pair of cache lines.
pub const DESCRIPTOR_WORDS: usize = 16;
pub const MAX_BUFFERS: usize = 127;
/// The words of a descriptor: its [`Fill`], its [`Place`], and how often the buffer was released.
pub const FILL_WORD: usize = 0;
pub const PLACE_WORD: usize = 1;
pub const RELEASES_WORD: usize = 2;

/// A slot holds one open interval: a [`SlotState`], the kind, the event id and the start.
pub const SLOT_WORDS: usize = 4;
/// Thread ids that are equal modulo this share a group of slots.
pub const SLOT_GROUPS: usize = 64;
pub const SLOTS_IN_GROUP: usize = 256;
pub const FIRST_SLOT_WORD: usize = (1 + MAX_BUFFERS) * DESCRIPTOR_WORDS;

/// The words before the buffers.
pub const CONTROL_WORDS: usize = FIRST_SLOT_WORD + SLOT_GROUPS * SLOTS_IN_GROUP * SLOT_WORDS;
pub const CONTROL_SIZE: usize = CONTROL_WORDS * 8;

/// Returns the path of the side file of the existing file `profile`, after following symbolic
/// links.
pub fn path_beside(profile: &Path) -> std::io::Result<PathBuf> {
    let path =
        if profile.is_symlink() { profile.canonicalize() } else { std::path::absolute(profile) };
    let mut path = path?.into_os_string();
    path.push(SUFFIX);
    Ok(path.into())
}

pub fn first_word_of_descriptor(buffer: usize) -> usize {
    (1 + buffer) * DESCRIPTOR_WORDS
}

/// Encodes the uptime at time 0, for the reader of a running program.
pub fn origin_words(origin: Uptime) -> [u64; 2] {
    [origin.nanos, scramble(origin.nanos ^ origin.clock_id)]
}

/// Returns the time in the profile at `now`, unless `words` are damaged or from another clock.
pub fn time_since_origin(words: [u64; 2], now: Uptime) -> Option<u64> {
    let origin = Uptime { nanos: words[0], ..now };
    now.nanos.checked_sub(origin.nanos).filter(|_| origin_words(origin) == words)
}

/// Identifies a recording. The profile's metadata holds the same values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunId {
    pub start_time_nanos: u64,
    pub process_id: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SideHeader {
    pub run: RunId,
    pub page_size: usize,
    pub buffers: usize,
}

/// Why some bytes are not a header that this release reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadHeader {
    Damaged,
    OtherVersion,
}

impl SideHeader {
    pub fn to_bytes(self) -> [u8; HEADER_SIZE] {
        let mut bytes = [0; HEADER_SIZE];
        bytes[..4].copy_from_slice(MAGIC);
        LittleEndian::write_u32(&mut bytes[4..], VERSION);
        LittleEndian::write_u64(&mut bytes[8..], self.run.start_time_nanos);
        LittleEndian::write_u32(&mut bytes[16..], self.run.process_id);
        LittleEndian::write_u32(&mut bytes[20..], self.page_size as u32);
        LittleEndian::write_u32(&mut bytes[24..], self.buffers as u32);
        let check = checksum(&bytes, 0);
        LittleEndian::write_u32(&mut bytes[28..], check);
        bytes
    }

    pub fn parse(bytes: &[u8; HEADER_SIZE]) -> Result<Self, BadHeader> {
        if bytes.starts_with(MAGIC) && LittleEndian::read_u32(&bytes[4..]) != VERSION {
            return Err(BadHeader::OtherVersion);
        }
        let header = Self {
            run: RunId {
                start_time_nanos: LittleEndian::read_u64(&bytes[8..]),
                process_id: LittleEndian::read_u32(&bytes[16..]),
            },
            page_size: LittleEndian::read_u32(&bytes[20..]) as usize,
            buffers: LittleEndian::read_u32(&bytes[24..]) as usize,
        };
        let is_in_range = header.page_size <= MAX_PAGE_SIZE && header.buffers <= MAX_BUFFERS;
        if is_in_range && header.to_bytes() == *bytes {
            Ok(header)
        } else {
            Err(BadHeader::Damaged)
        }
    }

    pub fn offset_of_buffer(self, buffer: usize) -> u64 {
        (CONTROL_SIZE + buffer * self.page_size) as u64
    }

    pub fn file_len(self) -> u64 {
        self.offset_of_buffer(self.buffers)
    }
}

/// Returns the contribution of `bytes` at `offset` to a buffer's checksum, which is the exclusive
/// or of its 32-bit words. The checksum can therefore be updated with each append.
#[inline(always)]
pub fn checksum(bytes: &[u8], offset: usize) -> u32 {
    let (words, tail) = bytes.as_chunks::<8>();
    let mut sum = words.iter().fold(0, |sum, word| sum ^ LittleEndian::read_u64(word));
    sum ^= match bytes.last_chunk::<8>() {
        _ if tail.is_empty() => 0,
        Some(last) => LittleEndian::read_u64(last) >> (8 * (8 - tail.len())),
        None => tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    (sum as u32 ^ (sum >> 32) as u32).rotate_left(8 * (offset % 4) as u32)
}

/// Returns a hash whose high bits depend on every bit of `value`, and are not zero for zero.
#[inline(always)]
fn scramble(value: u64) -> u64 {
    (!value).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

const VALUE_MASK: u64 = (1 << 48) - 1;

/// Returns a word with the low 48 bits of `value`, and a check of them in the high bits.
pub fn with_check(value: u64) -> u64 {
    value & VALUE_MASK | scramble(value & VALUE_MASK) & !VALUE_MASK
}

pub fn without_check(word: u64) -> Option<u64> {
    (with_check(word) == word).then_some(word & VALUE_MASK)
}

/// The released length after a write error, which no profile reaches.
pub const RELEASED_AFTER_ERROR: u64 = VALUE_MASK;

/// The length and checksum of the valid bytes in a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fill {
    pub len: u32,
    pub checksum: u32,
}

impl Fill {
    /// Encodes the fill. The length is mixed into the checksum, so that a word of zeros is not an
    /// empty buffer.
    #[inline(always)]
    pub fn to_word(self) -> u64 {
        u64::from(self.checksum ^ !self.len) << 32 | u64::from(self.len)
    }

    pub fn from_word(word: u64) -> Self {
        Self { len: word as u32, checksum: (word >> 32) as u32 ^ !(word as u32) }
    }
}

/// Where a buffer's bytes belong. It means nothing while the buffer is empty.
///
/// Strings have their address from the start. Events get theirs just before they are written, so
/// those without one are not in the profile. The order of the variants is that of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    At(PageTag, Addr),
    /// Events that were sealed, with a number that grows from one seal or opening to the next.
    SealedEvents(u64),
    OpenEvents(u64),
}

impl Place {
    pub fn to_word(self) -> u64 {
        with_check(match self {
            Self::At(tag, addr) => addr.0 << 3 | tag as u64,
            Self::SealedEvents(number) => number << 3 | 3,
            Self::OpenEvents(number) => number << 3 | 4,
        })
    }

    pub fn from_word(word: u64) -> Option<Self> {
        let value = without_check(word)?;
        match value & 7 {
            3 => Some(Self::SealedEvents(value >> 3)),
            4 => Some(Self::OpenEvents(value >> 3)),
            tag => Some(Self::At(*PageTag::ALL.get(tag as usize)?, Addr(value >> 3))),
        }
    }

    pub fn tag(self) -> PageTag {
        match self {
            Self::At(tag, _) => tag,
            _ => PageTag::Events,
        }
    }
}

/// An interval that has started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Started {
    pub kind: StringId,
    pub id: EventId,
    pub thread_id: u32,
    pub start: u64,
}

impl Started {
    /// Returns the interval in a slot's words, if it is open.
    pub(crate) fn if_open(words: [u64; SLOT_WORDS]) -> Option<Self> {
        let Slot { state, interval } = SlotState::parse(words)?;
        (state == SlotState::Open).then_some(interval)
    }

    /// Sorts intervals that are in the order of their slots by thread, with outer ones first. Of
    /// two that start together, the one in the lower slot is the outer one.
    pub fn sort_outer_first(intervals: &mut [Self]) {
        intervals.sort_by_key(|interval| (interval.thread_id, interval.start));
    }

    /// Returns the start, unless the thread could not read its counter then.
    pub fn measured_start(self) -> Option<u64> {
        (self.start <= MAX_TIME).then_some(self.start)
    }

    /// Returns the event for an interval that never ended, given the last time known on its thread.
    pub fn ended_at(self, end: u64) -> WideEvent {
        let Self { kind, id, thread_id, start } = self;
        WideEvent { kind, id, thread_id, values: Values::Interval { start: start.min(end), end } }
    }
}

/// The place in the side file at which an event is about to be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventPosition {
    pub buffer: usize,
    pub offset: usize,
}

/// The first word of a slot. The thread id is its high half, and its two low bits say what it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotState {
    Free,
    /// Its other words are being filled in.
    Claimed,
    Open,
    /// It counts as open unless the buffer's fill has passed this position.
    Ending(EventPosition),
}

impl SlotState {
    pub const CLAIMED_WORD: u64 = 1;
    /// The bits that a position leaves unused hold a pattern, so that damage seldom makes this
    /// state.
    const ENDING_MASK: u64 = 0xF000_7C03;
    const ENDING_BITS: u64 = 0xA000_5803;

    #[inline(always)]
    pub fn open_word(Started { kind, id, thread_id, start }: Started) -> u64 {
        let thread = u64::from(thread_id) << 32;
        let all = kind.as_u64() ^ id.as_u64().rotate_left(21) ^ start.rotate_left(42) ^ thread;
        thread | scramble(all) >> 34 << 2 | 2
    }

    #[inline(always)]
    pub fn ending_word(thread_id: u32, EventPosition { buffer, offset }: EventPosition) -> u64 {
        u64::from(thread_id) << 32
            | (offset as u64) << 10
            | (buffer as u64) << 2
            | Self::ENDING_BITS
    }

    /// Reads a whole slot. `None` means that it is damaged.
    pub fn parse([word, kind, id, start]: [u64; SLOT_WORDS]) -> Option<Slot> {
        let (kind, id) = (StringId::new(kind), EventId::from_u64(id));
        let interval = Started { kind, id, thread_id: (word >> 32) as u32, start };
        let low = (word & !Self::ENDING_MASK) as u32 as usize;
        let state = match word {
            0 => Self::Free,
            Self::CLAIMED_WORD => Self::Claimed,
            _ if word == Self::open_word(interval) => Self::Open,
            _ if word & Self::ENDING_MASK == Self::ENDING_BITS => {
                Self::Ending(EventPosition { buffer: low >> 2 & 0xFF, offset: low >> 10 })
            }
            _ => return None,
        };
        Some(Slot { state, interval })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub state: SlotState,
    pub interval: Started,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checksum_does_not_depend_on_how_the_bytes_were_appended() {
        let bytes: Vec<u8> = (0..200_u32).map(|number| (number * number + 7) as u8).collect();
        for step in 1..40 {
            let parts = bytes.chunks(step).zip((0..).step_by(step));
            let sum = parts.fold(0, |sum, (part, offset)| sum ^ checksum(part, offset));
            assert_eq!(sum, checksum(&bytes, 0));
        }
    }

    #[test]
    fn a_word_of_zeros_is_neither_a_fill_nor_a_place() {
        assert_ne!(Fill::from_word(0), Fill::default());
        assert_eq!(Place::from_word(0), None);
    }
}
