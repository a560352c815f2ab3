//! Stores strings in a fixed number of cells, and decides how long each lives.
//!
//! A host may keep an id forever or use it once, and never says which. The first quarter of the
//! cells is permanent, and goes to the strings that the host stores first. The other cells are
//! reused by a clock algorithm: a *hand* moves around them, and each *lap* has eight *epochs*.
//!
//! Each use of a string stamps it with the current epoch. Each new epoch also stamps the *roots*:
//! the strings of open intervals, open spans, names and each lane's last events. The hand skips a
//! cell that was stamped in the last half lap. Up to a budget, it also skips idle strings that are
//! likely to be used again: labels, arguments that were used twice, and ids that no event has used
//! yet. That leaves the arguments of events that have ended, whose cells it reuses.
//!
//! A string never moves and its id contains the lap, so an expired id never names another string.
//! The recorder drops and counts an event with such an id. A reader that finds a string missing
//! drops that event and all earlier ones of its thread. References to other strings are replaced by
//! their text, so no string depends on the lifetime of another.

use crate::format::ids::FIRST_REGULAR_STRING_ID;
use crate::format::ring::layout::{
    CELL_WORDS, CellId, CellState, Class, LAP_BITS, Layout, PIECE_LEN,
};
use crate::format::ring::strings::piece_of;
use crate::format::ring::{Word, store_bytes};
use crate::sync::{AtomicU64, Padded, Words, fence};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const EPOCHS_IN_LAP: u64 = 8;
const IDLE_EPOCHS: i32 = 4;

/// Why a string is stamped.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Event,
    /// It follows a separator in a new string.
    Argument,
    Other,
}

impl Use {
    fn class_after(self, class: Class) -> Class {
        match (self, class) {
            (Self::Event, Class::Unused) | (Self::Argument, Class::Label) => Class::Used,
            (Self::Argument, Class::Used) => Class::Reused,
            _ => class,
        }
    }
}

pub(super) struct Heap {
    /// The ids below this need no stamp: they are virtual, invalid or permanent.
    first_expiring_id: u64,
    words: Words,
    first_word: usize,
    permanent_cells: usize,
    reusable_cells: u64,
    pub(super) max_pieces: usize,
    permanent_used: AtomicU64,
    epoch: AtomicU64,
    /// How many idle cells of each kind have been spared in this lap.
    spared_labels: Padded<AtomicU64>,
    spared_unused: Padded<AtomicU64>,
    /// How many strings are still to be refused, after a search for room has failed.
    refusals: AtomicU64,
    /// How many cells the hand has visited.
    hand: Padded<AtomicU64>,
}

impl Heap {
    pub(super) fn new(words: Words, layout: &Layout) -> Self {
        let cells = layout.cells.len() / CELL_WORDS;
        Self {
            first_expiring_id: FIRST_REGULAR_STRING_ID + cells as u64 / 4,
            words,
            first_word: layout.cells.start,
            permanent_cells: cells / 4,
            reusable_cells: (cells - cells / 4) as u64,
            max_pieces: layout.max_pieces(),
            permanent_used: AtomicU64::new(0),
            epoch: AtomicU64::new(0),
            spared_labels: Padded::default(),
            spared_unused: Padded::default(),
            refusals: AtomicU64::new(0),
            hand: Padded::default(),
        }
    }

    fn cell(&self, index: usize) -> Option<&[AtomicU64; CELL_WORDS]> {
        let exists = index < self.permanent_cells + self.reusable_cells as usize;
        exists.then(|| self.words[self.first_word + index * CELL_WORDS..].first_chunk())?
    }

    /// Stores `text`, which has at most `max_pieces`, in permanent cells if any are left.
    pub(super) fn store_permanently(&self, text: &[u8]) -> Option<u64> {
        let count = text.len().div_ceil(PIECE_LEN).max(1) as u64;
        let fits = |used: u64| Some(used + count).filter(|&it| it <= self.permanent_cells as u64);
        let mut index = self.permanent_used.fetch_update(Relaxed, Relaxed, fits).ok()? as usize;
        self.write(text, Class::Permanent, || {
            index += 1;
            Some(CellId { lap: 0, index: index - 1 })
        })
    }

    /// Stores `text` in cells that have not been used recently. `stamp_roots` runs once per epoch.
    pub(super) fn store(&self, text: &[u8], class: Class, stamp_roots: &dyn Fn()) -> Option<u64> {
        if self.refusals.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1)).is_ok() {
            return None;
        }
        let id = self.write(text, class, || {
            (0..2 * self.reusable_cells).find_map(|_| self.advance(stamp_roots))
        });
        if id.is_none() {
            // Open intervals hold every cell. To search again at once would stall the host.
            self.refusals.store(self.reusable_cells / 16, Relaxed);
        }
        id
    }

    /// Writes the pieces from the last to the first, so that each knows the next one's id.
    fn write(
        &self,
        text: &[u8],
        class: Class,
        mut claim: impl FnMut() -> Option<CellId>,
    ) -> Option<u64> {
        let last_start = text.len().saturating_sub(1) / PIECE_LEN * PIECE_LEN;
        let mut link = (text.len() - last_start) as u64;
        for start in (0..=last_start).rev().step_by(PIECE_LEN) {
            let piece = &text[start..text.len().min(start + PIECE_LEN)];
            let mut bytes = [0; PIECE_LEN];
            bytes[..piece.len()].copy_from_slice(piece);
            let id = claim()?;
            let [state, next, words @ ..] = self.cell(id.index)?;
            next.set(link, Relaxed);
            store_bytes(words, &bytes);
            state.set(CellState { lap: id.lap, stamp: self.stamp(), class }.to_word(), Release);
            link = id.to_id();
        }
        Some(link)
    }

    fn stamp(&self) -> u32 {
        self.epoch.load(Relaxed) as u32 % (1 << 30)
    }

    /// Moves the hand on by one cell, and claims that cell if it can be reused.
    fn advance(&self, stamp_roots: &dyn Fn()) -> Option<CellId> {
        let visit = self.hand.0.fetch_add(1, Relaxed);
        let (laps, offset) = (visit / self.reusable_cells, visit % self.reusable_cells);
        if offset == 0 {
            self.spared_labels.0.store(0, Relaxed);
            self.spared_unused.0.store(0, Relaxed);
        }
        if offset * EPOCHS_IN_LAP % self.reusable_cells < EPOCHS_IN_LAP {
            let epoch = laps * EPOCHS_IN_LAP + offset * EPOCHS_IN_LAP / self.reusable_cells;
            self.epoch.fetch_max(epoch, Relaxed);
            stamp_roots();
        }
        let id = self.id_at(visit);
        let claimed = CellState { lap: id.lap, stamp: 0, class: Class::BeingWritten }.to_word();
        self.cell(id.index)?[0]
            .change(|state| self.is_free(CellState::from_word(state)).then_some(claimed))?;
        // A reader that sees a new piece must then see that the state has changed.
        fence(Release);
        Some(id)
    }

    fn id_at(&self, visit: u64) -> CellId {
        let lap = (visit / self.reusable_cells % ((1 << LAP_BITS) - 1) + 1) as u32;
        CellId { lap, index: self.permanent_cells + (visit % self.reusable_cells) as usize }
    }

    fn is_free(&self, CellState { stamp, class, .. }: CellState) -> bool {
        // Stamps have 30 bits, and one may be a little ahead.
        let is_idle = (self.stamp().wrapping_sub(stamp) << 2).cast_signed() >> 2 >= IDLE_EPOCHS;
        match class {
            Class::Free => true,
            Class::BeingWritten | Class::Permanent => false,
            Class::Used => is_idle,
            Class::Unused => {
                is_idle && self.spared_unused.0.fetch_add(1, Relaxed) >= self.reusable_cells / 8
            }
            Class::Label | Class::Reused => {
                is_idle && self.spared_labels.0.fetch_add(1, Relaxed) >= self.reusable_cells / 4
            }
        }
    }

    /// Returns an id that has always expired, since no reusable cell has lap 0.
    pub(super) fn expired_id(&self) -> u64 {
        self.first_expiring_id
    }

    /// Stamps the strings of `ids`. Stops and returns false once they take half of the cells.
    pub(super) fn keep_within_budget(&self, mut ids: impl Iterator<Item = u64>) -> bool {
        let mut cells = 0;
        ids.all(|id| {
            self.restamp(id, Use::Other);
            self.read(id, |_| {
                cells += 1;
                true
            });
            cells <= self.reusable_cells / 2
        })
    }

    /// Returns true if neither id can ever expire.
    #[inline(always)]
    pub(super) fn never_expire(&self, ids: [u64; 2]) -> bool {
        ids[0].max(ids[1]) < self.first_expiring_id
    }

    /// Stamps a string that an event uses. Returns false if it has expired.
    #[inline(always)]
    pub(super) fn keep(&self, id: u64) -> bool {
        id < self.first_expiring_id || self.restamp(id, Use::Event)
    }

    /// Stamps the cells of a string. Returns false if it has expired.
    #[inline(never)]
    pub(super) fn restamp(&self, mut id: u64, purpose: Use) -> bool {
        for _ in 0..self.max_pieces {
            let Some(CellId { lap, index }) = CellId::of(id) else { return false };
            let Some([state, link, ..]) = self.cell(index) else { return false };
            let found = CellState::from_word(state.get(Acquire));
            if !found.is_of(lap)
                || found.class == Class::Permanent
                || (found.stamp == self.stamp() && found.class == purpose.class_after(found.class))
            {
                return found.is_of(lap);
            }
            id = link.get(Relaxed);
            // The stamp is read after the state, so that it never replaces a later one.
            let renew = |word| {
                let old = CellState::from_word(word);
                let class = purpose.class_after(old.class);
                old.is_of(lap).then(|| CellState { lap, stamp: self.stamp(), class }.to_word())
            };
            if state.change(renew).is_none() {
                return false;
            }
            if id <= PIECE_LEN as u64 {
                break;
            }
        }
        true
    }

    /// Returns a whole copy of a cell, or `None` if it holds nothing or changes meanwhile.
    fn copy_cell(&self, index: usize) -> Option<[u64; CELL_WORDS]> {
        let cell = self.cell(index)?;
        let before = CellState::from_word(cell[0].get(Acquire));
        let mut words = cell.each_ref().map(|word| word.get(Relaxed));
        fence(Acquire);
        words[0] = before.to_word();
        (before.is_of(before.lap) && CellState::from_word(cell[0].get(Relaxed)).is_of(before.lap))
            .then_some(words)
    }

    /// Passes the pieces of a string to `take` while that returns true. Returns `None` if the
    /// string has expired.
    pub(super) fn read(&self, mut id: u64, mut take: impl FnMut(&[u8]) -> bool) -> Option<()> {
        let mut bytes = [0; PIECE_LEN];
        for _ in 0..self.max_pieces {
            let CellId { lap, index } = CellId::of(id)?;
            let cell = self.copy_cell(index).filter(|it| CellState::from_word(it[0]).lap == lap)?;
            let (len, next) = piece_of(&cell, &mut bytes);
            let wants_more = take(&bytes[..len]);
            let Some(next) = next.filter(|_| wants_more) else { return Some(()) };
            id = next;
        }
        None
    }

    /// Fills this empty heap with the strings that a parent process had at the fork. The parent's
    /// cells are still shared and changing, but its counters are copies from the fork.
    pub(super) fn inherit(&self, parent: &Self) {
        let (permanent, hand) = (parent.permanent_used.load(Relaxed), parent.hand.0.load(Relaxed));
        let next = parent.id_at(hand);
        self.permanent_used.store(permanent, Relaxed);
        self.hand.0.store(hand, Relaxed);
        self.epoch.store(parent.epoch.load(Relaxed), Relaxed);
        let reusable = self.permanent_cells..self.permanent_cells + self.reusable_cells as usize;
        for index in (0..permanent as usize).chain(reusable) {
            let Some((mut words, cell)) = parent.copy_cell(index).zip(self.cell(index)) else {
                continue;
            };
            let state = CellState::from_word(words[0]);
            if (CellId { lap: state.lap, index }).to_id() < next.to_id() {
                words[0] = CellState { stamp: self.stamp(), ..state }.to_word();
                for (word, &value) in cell.iter().zip(&words) {
                    word.set(value, Relaxed);
                }
            }
        }
    }
}
