//! Appends events to chunks, and reuses the oldest chunks.
//!
//! Each thread id has a lane, which holds the chunk that it is filling and the one before. No other
//! lane can take those, so a busy thread leaves a quiet one at least a chunk of its last events. A
//! lane is locked for the few stores of one record. A caller that finds it locked uses another lane
//! instead, and so never waits. The reader sorts the events by time.

use crate::format::ring::Word;
use crate::format::ring::layout::*;
use crate::os::mapping::prefetch_for_write;
use crate::sync::{AtomicU64, Words, fence};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const LOCKED: u64 = u64::MAX;
/// The step to the next lane to try. Thread ids count up, so the neighbours of a caller's lane are
/// the likeliest to be in use. The step is odd, and so reaches every lane.
const SPILL_STRIDE: usize = 37;
/// How many words ahead of a record the CPU is asked to fetch.
const PREFETCH_DISTANCE: usize = 64;

#[derive(Default)]
#[repr(align(128))]
struct Lane {
    /// The index of the next record, or [`LOCKED`]. The other fields change only under this lock.
    cursor: AtomicU64,
    /// The end of the room in the current chunk, and in the one before. 0 if there is none.
    end: AtomicU64,
    previous_end: AtomicU64,
}

pub(super) struct Lanes {
    words: Words,
    layout: Layout,
    used_chunk_words: usize,
    lanes: [Lane; LANES],
}

impl Lanes {
    pub(super) fn new(words: Words, layout: Layout) -> Self {
        let lanes = std::array::from_fn(|_| Lane::default());
        Self { words, used_chunk_words: layout.used_chunk_words(), layout, lanes }
    }

    /// Returns false if every lane is locked, as after [`Self::close`].
    #[inline(always)]
    pub(super) fn append(&self, thread_id: u32, record: [u64; RECORD_WORDS]) -> bool {
        let own = lane_of(thread_id);
        let cursor = self.lanes[own].cursor.swap(LOCKED, Acquire);
        let end = self.lanes[own].end.load(Relaxed);
        if cursor >= end {
            let [kind, id, thread_and_sort, first, time] = record;
            return self.append_slowly(cursor, kind, id, thread_and_sort, first, time);
        }
        self.write_and_unlock(own, cursor as usize, end as usize, record);
        true
    }

    #[inline(always)]
    fn write_and_unlock(
        &self,
        lane: usize,
        cursor: usize,
        end: usize,
        record: [u64; RECORD_WORDS],
    ) {
        let (words, time) = (&*self.words, record[RECORD_WORDS - 1]);
        let latest = &words[self.layout.lane_word(lane, LANE_LATEST)];
        latest.set(latest.get(Relaxed).max(time), Relaxed);
        let next = cursor + RECORD_WORDS;
        words[cursor..next].iter().zip(record).for_each(|(word, value)| word.set(value, Relaxed));
        words[end - self.used_chunk_words + CHUNK_FILL].set(next as u64, Release);
        self.lanes[lane].cursor.store(next as u64, Release);
        prefetch_for_write(words, cursor + PREFETCH_DISTANCE);
    }

    /// Appends to another lane or a new chunk. `cursor` is what the caller got from locking its own
    /// lane. The record is passed word by word, so that the fast path can keep it in registers.
    #[cold]
    #[inline(never)]
    fn append_slowly(
        &self,
        mut cursor: u64,
        kind: u64,
        id: u64,
        thread_and_sort: u64,
        first: u64,
        time: u64,
    ) -> bool {
        let own = lane_of((thread_and_sort >> 32) as u32);
        let mut others = (1..LANES).map(|step| (own + step * SPILL_STRIDE) % LANES);
        let mut lane = own;
        while cursor == LOCKED {
            let Some(next) = others.next() else { return false };
            (lane, cursor) = (next, self.lanes[next].cursor.swap(LOCKED, Acquire));
        }
        if cursor >= self.lanes[lane].end.load(Relaxed) {
            let Some(first_record) = self.change_chunk(lane) else {
                self.lanes[lane].cursor.store(cursor, Release);
                return false;
            };
            cursor = first_record as u64;
        }
        let end = self.lanes[lane].end.load(Relaxed) as usize;
        let lanes = &self.words[end - self.used_chunk_words + CHUNK_LANES];
        lanes.set(lanes.get(Relaxed) | 1 << own, Relaxed);
        self.write_and_unlock(lane, cursor as usize, end, [kind, id, thread_and_sort, first, time]);
        true
    }

    /// Gives the locked `lane` an empty chunk, and returns the index of its first record.
    fn change_chunk(&self, lane: usize) -> Option<usize> {
        let Lane { end, previous_end, .. } = &self.lanes[lane];
        let header =
            |end: u64| self.words.get((end as usize).checked_sub(self.used_chunk_words)?..);
        if let Some(full) = header(end.load(Relaxed)) {
            let latest = &self.words[self.layout.lane_word(lane, LANE_LATEST)];
            full[CHUNK_LATEST].set(latest.get(Relaxed), Relaxed);
        }
        if let Some(previous) = header(previous_end.swap(0, Relaxed)) {
            previous[CHUNK_STATE].set(previous[CHUNK_STATE].get(Relaxed) & !HELD, Release);
        }
        let count = self.layout.chunks.len() / self.layout.chunk_words;
        let start = (0..2 * count).find_map(|_| self.take_turn(lane, count))?;
        previous_end.store(end.swap((start + self.used_chunk_words) as u64, Relaxed), Relaxed);
        Some(start + CHUNK_HEADER_WORDS)
    }

    /// Opens the next of `count` chunks for `lane`, unless it is held. Returns its first word.
    ///
    /// The loss of its events is reported before its state changes, and its state changes before
    /// anything else in it. So a reader finds the old records whole, or learns that they are gone.
    fn take_turn(&self, lane: usize, count: usize) -> Option<usize> {
        let turn = self.words[TURNS_WORD].change(|turns| Some(turns.wrapping_add(1)))?;
        let start =
            self.layout.chunks.start + (turn % count as u64) as usize * self.layout.chunk_words;
        let header = &self.words[start..];
        header[CHUNK_STATE].change(|state| (state & HELD == 0).then_some(state | HELD))?;
        let lanes = header[CHUNK_LANES].get(Relaxed);
        let next_time = header[CHUNK_LATEST].get(Relaxed).saturating_add(1);
        for loser in (0..LANES).filter(|loser| lanes >> loser & 1 == 1) {
            self.words[self.layout.lane_word(loser, LANE_COMPLETE_FROM)]
                .change(|it| Some(it.max(next_time)));
        }
        header[CHUNK_STATE].set(HELD, Release);
        fence(Release);
        header[CHUNK_FILL].set((start + CHUNK_HEADER_WORDS) as u64, Relaxed);
        header[CHUNK_LATEST].set(u64::MAX, Relaxed);
        header[CHUNK_LANES].set(1 << lane, Relaxed);
        header[CHUNK_STATE].set(turn.wrapping_add(1) << 1 | HELD, Release);
        Some(start)
    }

    /// Calls `visit` with the kinds and ids of each lane's last `count` records. A lane that is
    /// being written may yield arbitrary values.
    pub(super) fn for_each_recent_id(&self, count: usize, mut visit: impl FnMut(u64)) {
        for Lane { end, previous_end, .. } in &self.lanes {
            let records = |end: &AtomicU64| {
                let start = (end.load(Relaxed) as usize).checked_sub(self.used_chunk_words)?;
                let fill = self.words[start + CHUNK_FILL].get(Relaxed) as usize;
                Some(self.words.get(start + CHUNK_HEADER_WORDS..fill)?.rchunks_exact(RECORD_WORDS))
            };
            for record in [end, previous_end].into_iter().filter_map(records).flatten().take(count)
            {
                record[..2].iter().for_each(|word| visit(word.get(Relaxed)));
            }
        }
    }

    /// Locks every lane permanently. It waits only briefly for each, since its holder may be dead.
    pub(super) fn close(&self) {
        for lane in &self.lanes {
            for _ in (0..100).take_while(|_| lane.cursor.swap(LOCKED, Acquire) == LOCKED) {
                std::thread::sleep(std::time::Duration::from_micros(100));
            }
        }
    }
}
