//! Copies the events of a ring, whose recorder never waits for a reader.
//!
//! Records are only appended to a chunk, until it is reused at a later turn. So a copy is intact if
//! the chunk has the same turn before and after it. Otherwise the chunk counts as overwritten, like
//! those that the recorder has reported itself: each lane that had events in it is complete only
//! after the chunk's latest time.

use super::layout::*;
use super::memory::{Memory, with_room_for};
use std::io;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    pub(crate) kind: u64,
    pub(crate) id: u64,
    pub(crate) thread_id: u32,
    /// The position in the log, above three bits for the sort.
    rank: u32,
    /// The start of an interval or a span, or the value of an integer.
    pub(crate) first: u64,
    pub(crate) time: u64,
}

impl Record {
    pub(super) fn new(
        [kind, id, thread_and_sort, first, time]: [u64; RECORD_WORDS],
        position: usize,
    ) -> Self {
        let rank = (position as u32) << 3 | thread_and_sort as u32 & 7;
        Self { kind, id, thread_id: (thread_and_sort >> 32) as u32, rank, first, time }
    }

    pub(super) fn sort(&self) -> Option<Sort> {
        let sorts = [Sort::Interval, Sort::Instant, Sort::Integer, Sort::Span];
        sorts.get((self.rank as usize & 7).checked_sub(1)?).copied()
    }

    /// Returns the key by which a profile's events are sorted.
    pub(crate) fn order(&self) -> (u64, u32) {
        (self.time, self.rank)
    }
}

struct Chunk {
    start: usize,
    turn: u64,
    records: usize,
    latest: u64,
    lanes: u64,
}

/// The chunks that the ring had at one moment, oldest first.
pub(crate) struct Listing {
    chunks: Vec<Chunk>,
    complete_from: [u64; LANES],
}

pub(crate) struct Log {
    pub(crate) records: Vec<Record>,
    /// For each lane, the time from which no event is missing. It is 0 if none ever was.
    pub(crate) complete_from: [u64; LANES],
}

impl Listing {
    pub(crate) fn read(memory: &dyn Memory, layout: &Layout) -> io::Result<Self> {
        // A lane opens a chunk only when its last one is full. So skipping the chunks that are
        // opened from now on leaves a prefix of each lane's events, with no gap.
        let [turns] = memory.array(TURNS_WORD)?;
        let mut chunks = Vec::new();
        for start in layout.chunks.clone().step_by(layout.chunk_words) {
            let [state] = memory.array(start + CHUNK_STATE)?;
            let turn = state >> 1;
            if !(1..=turns).contains(&turn) {
                continue;
            }
            let [fill] = memory.array(start + CHUNK_FILL)?;
            let [latest, lanes] = memory.array(start + CHUNK_LATEST)?;
            if memory.array::<1>(start + CHUNK_STATE)?[0] >> 1 == turn {
                let words =
                    fill.saturating_sub(start as u64).min(layout.chunk_words as u64) as usize;
                let records = words.saturating_sub(CHUNK_HEADER_WORDS) / RECORD_WORDS;
                chunks.push(Chunk { start, turn, records, latest, lanes });
            }
        }
        chunks.sort_unstable_by_key(|it| it.turn);
        // This comes last, so that it accounts for each chunk that the listing has missed.
        let mut complete_from = [0; LANES];
        for (lane, time) in complete_from.iter_mut().enumerate() {
            [*time] = memory.array(layout.lane_word(lane, LANE_COMPLETE_FROM))?;
        }
        Ok(Self { chunks, complete_from })
    }

    /// Copies the records. The newest come first, since the recorder takes the oldest chunks.
    pub(crate) fn copy(self, memory: &dyn Memory) -> io::Result<Log> {
        let Self { chunks, mut complete_from } = self;
        let mut position = chunks.iter().map(|it| it.records).sum();
        let (mut records, mut words) = (with_room_for(position)?, Vec::new());
        for chunk in chunks.iter().rev() {
            position -= chunk.records;
            words.resize(chunk.records * RECORD_WORDS, 0);
            memory.read(chunk.start + CHUNK_HEADER_WORDS, &mut words)?;
            if memory.array::<1>(chunk.start + CHUNK_STATE)?[0] >> 1 == chunk.turn {
                let copies = words.as_chunks().0.iter().zip(position..);
                records.extend(copies.map(|(&words, position)| Record::new(words, position)));
                continue;
            }
            for lane in (0..LANES).filter(|lane| chunk.lanes >> lane & 1 == 1) {
                complete_from[lane] = complete_from[lane].max(chunk.latest.saturating_add(1));
            }
        }
        Ok(Log { records, complete_from })
    }
}
