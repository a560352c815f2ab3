//! Where everything is in a ring. The file is an array of little-endian 64-bit words.

use crate::format::ids::FIRST_REGULAR_STRING_ID;
use crate::format::side_file::{SLOT_GROUPS, SLOT_WORDS};
use std::io;
use std::ops::Range;

pub const MAGIC: &[u8; 4] = b"MMRG";
const VERSION: u32 = 1;
pub const MIN_SIZE: u64 = 1 << 20;
pub const MAX_SIZE: u64 = 16 << 30;
/// The magic and the version, the size, and the size with its bits inverted.
pub const HEADER_WORDS: usize = 3;

pub const METADATA_LEN_WORD: usize = 3;
/// Two words, as in the [side file](crate::format::side_file::origin_words).
pub const ORIGIN_WORD: usize = 4;
/// When the latest pause ended: 0 if there was none, and all ones during one.
pub const RESUMED_WORD: usize = 6;
/// Nonzero once a name has been evicted.
pub const EVICTED_WORD: usize = 7;
/// The number of *turns*: attempts to open a chunk, each of which tries the next one.
pub const TURNS_WORD: usize = 16;
pub const CONTROL_WORDS: usize = 32;

/// A thread id's lane is the id modulo this.
pub const LANES: usize = if cfg!(all(test, measureme_loom)) { 2 } else { 64 };
pub const LANE_WORDS: usize = 16;
/// The latest time in the lane.
pub const LANE_LATEST: usize = 0;
/// One more than the latest time that the lane's thread ids may have lost, or 0.
pub const LANE_COMPLETE_FROM: usize = 8;
/// How many events of the lane's thread ids could not be recorded, and the time of the last.
pub const LANE_LOST: usize = 9;
pub const LANE_LAST_LOSS: usize = 10;

pub const CHUNK_HEADER_WORDS: usize = 8;
/// `(turn + 1) << 1` for the turn that opened the chunk, or 0. The low bit is [`HELD`].
pub const CHUNK_STATE: usize = 0;
/// The index of the word after its last record.
pub const CHUNK_FILL: usize = 1;
/// An upper bound on its records' times. All ones until the chunk is full.
pub const CHUNK_LATEST: usize = 2;
/// A bit for the lane of each thread id that has a record in it.
pub const CHUNK_LANES: usize = 3;
/// Set while a lane is using the chunk, so that no other may take it.
pub const HELD: u64 = 1;

/// The kind, the id, the thread id above the [`Sort`], the start or the value, and the time.
pub const RECORD_WORDS: usize = 5;

/// The type of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Interval = 1,
    Instant = 2,
    Integer = 3,
    Span = 4,
}

/// A span's slot has its state, its provisional end, its id and its start.
pub const SPAN_WORDS: usize = 4;
pub const SPAN_CLAIMED: u64 = 1;
/// The state of an open span has this bit, the number of its provisional ends above that, and the
/// thread id as its high half.
pub const SPAN_OPEN: u64 = 2;
pub const SPAN_HOLD: u64 = 4;

/// A cell has its [state](CellState), a link and a piece of a string. The link is the id of the
/// next cell, or in a string's last cell the length of the piece.
pub const CELL_WORDS: usize = 8;
pub const PIECE_LEN: usize = 48;
const CELL_BITS: u32 = 24;
pub const LAP_BITS: u32 = 30;
/// The string of a name starts with the id of its index entry.
pub const KEY_LEN: usize = 8;

/// How a cell has been used, which decides how long it is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Free = 0,
    BeingWritten = 1,
    /// An argument, or an id with arguments, that has been used.
    Used = 2,
    /// An id with arguments that no event has used yet.
    Unused = 3,
    Label = 4,
    Permanent = 5,
    /// An argument that has been used more than once.
    Reused = 6,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellState {
    pub lap: u32,
    /// The epoch in which it was last used, modulo 2^30.
    pub stamp: u32,
    pub class: Class,
}

impl CellState {
    #[inline]
    pub fn from_word(word: u64) -> Self {
        use Class::*;
        let class =
            [Free, BeingWritten, Used, Unused, Label, Permanent, Reused, Free][word as usize % 8];
        Self { lap: (word >> 34) as u32, stamp: (word >> 4) as u32 % (1 << 30), class }
    }

    #[inline]
    pub fn to_word(self) -> u64 {
        u64::from(self.lap) << 34 | u64::from(self.stamp % (1 << 30)) << 4 | self.class as u64
    }

    /// Returns true if the cell has the whole piece that was stored in `lap`.
    #[inline]
    pub fn is_of(self, lap: u32) -> bool {
        self.lap == lap && !matches!(self.class, Class::Free | Class::BeingWritten)
    }
}

/// A decoded string id. Ids are never reused. Permanent cells have lap 0.
#[derive(Clone, Copy, Debug)]
pub struct CellId {
    pub lap: u32,
    pub index: usize,
}

impl CellId {
    #[inline]
    pub fn of(id: u64) -> Option<Self> {
        let number = id.checked_sub(FIRST_REGULAR_STRING_ID)?;
        let lap = u32::try_from(number >> CELL_BITS).ok()?;
        Some(Self { lap, index: (number % (1 << CELL_BITS)) as usize })
    }

    #[inline]
    pub fn to_id(self) -> u64 {
        FIRST_REGULAR_STRING_ID + (u64::from(self.lap) << CELL_BITS | self.index as u64)
    }
}

/// The words of each part, in the order of the file.
#[derive(Clone, Debug)]
pub struct Layout {
    pub lanes: Range<usize>,
    pub metadata: Range<usize>,
    /// The slots of open intervals, as in the side file.
    pub slots: Range<usize>,
    pub spans: Range<usize>,
    /// The ids of the strings that name virtual ids and threads.
    pub names: Range<usize>,
    pub cells: Range<usize>,
    pub chunks: Range<usize>,
    pub chunk_words: usize,
}

impl Layout {
    /// Returns the layout of a ring of `size` bytes, from [`MIN_SIZE`] to [`MAX_SIZE`].
    pub fn of_size(size: u64) -> Self {
        let words = (size / 8) as usize;
        let mut end = CONTROL_WORDS;
        let mut take = |len: usize| {
            let start = end;
            end += len / 16 * 16;
            start..end
        };
        let group_words = SLOT_GROUPS * SLOT_WORDS;
        let (lanes, metadata) = (take(LANES * LANE_WORDS), take(4096));
        let slots = take((words / 16 / group_words).clamp(64, 256) * group_words);
        let (spans, names) = (take(words / 32), take(words / 128));
        let cells = take((words / 3).min(CELL_WORDS << CELL_BITS));
        let chunk_words = (words / 1024).clamp(256, 8192) / 16 * 16;
        let chunks = cells.end..cells.end + (words - cells.end) / chunk_words * chunk_words;
        Self { lanes, metadata, slots, spans, names, cells, chunks, chunk_words }
    }

    pub fn header(size: u64) -> [u64; HEADER_WORDS] {
        [u64::from(VERSION) << 32 | u64::from(u32::from_le_bytes(*MAGIC)), size, !size]
    }

    /// Returns the layout of a file of `len` bytes that starts with `header`.
    pub fn parse(header: [u64; HEADER_WORDS], len: u64) -> io::Result<Self> {
        let (version, size) = ((header[0] >> 32) as u32, header[1]);
        let fault = if version > VERSION {
            format!("it is a ring of version {version}; update the reader")
        } else if header != Self::header(size) || !(MIN_SIZE..=MAX_SIZE).contains(&size) {
            "it is a ring whose header is damaged".to_owned()
        } else if len < size {
            format!("it is a ring of {size} bytes that has been cut to {len}; copy all of it")
        } else {
            return Ok(Self::of_size(size));
        };
        Err(io::Error::new(io::ErrorKind::InvalidData, fault))
    }

    /// Returns the index of a word of `lane`.
    #[inline(always)]
    pub fn lane_word(&self, lane: usize, word: usize) -> usize {
        self.lanes.start + lane * LANE_WORDS + word
    }

    /// Returns the length of a chunk's header and records.
    pub fn used_chunk_words(&self) -> usize {
        self.chunk_words - (self.chunk_words - CHUNK_HEADER_WORDS) % RECORD_WORDS
    }

    /// Returns the most cells that one string takes.
    pub fn max_pieces(&self) -> usize {
        (self.cells.len() / CELL_WORDS / 16).max(2)
    }
}

#[inline(always)]
pub fn lane_of(thread_id: u32) -> usize {
    thread_id as usize % LANES
}
