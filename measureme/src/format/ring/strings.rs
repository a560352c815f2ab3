//! Copies the strings of a ring.

use super::layout::{CELL_WORDS, CellId, CellState, Layout, PIECE_LEN};
use super::memory::{Memory, with_room_for};
use std::io;

/// Each cell is read three times, in blocks of this many so that they stay in the CPU's cache.
const BLOCK_CELLS: usize = 512;

pub(crate) struct Strings {
    cells: Vec<[u64; CELL_WORDS]>,
    max_pieces: usize,
}

/// Fills `bytes` from a cell. Returns the length of its piece, and the id of the next cell if any.
#[inline]
pub(crate) fn piece_of(
    cell: &[u64; CELL_WORDS],
    bytes: &mut [u8; PIECE_LEN],
) -> (usize, Option<u64>) {
    let [_, link, words @ ..] = *cell;
    for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
        *bytes = word.to_le_bytes();
    }
    if link <= PIECE_LEN as u64 { (link as usize, None) } else { (PIECE_LEN, Some(link)) }
}

impl Strings {
    /// Copies every cell. A piece never changes within a lap, so its copy is intact if the cell has
    /// the same lap before and after. Any other cell counts as free.
    pub(crate) fn read(memory: &dyn Memory, layout: &Layout) -> io::Result<Self> {
        let mut cells = with_room_for(layout.cells.len() / CELL_WORDS)?;
        let mut block = vec![[0; CELL_WORDS]; BLOCK_CELLS];
        let mut states = Vec::new();
        for first in layout.cells.clone().step_by(BLOCK_CELLS * CELL_WORDS) {
            let block = &mut block[..BLOCK_CELLS.min((layout.cells.end - first) / CELL_WORDS)];
            memory.read(first, block.as_flattened_mut())?;
            states.clear();
            states.extend(block.iter().map(|cell| cell[0]));
            memory.read(first, block.as_flattened_mut())?;
            let start = cells.len();
            cells.extend_from_slice(block);
            memory.read(first, block.as_flattened_mut())?;
            for ((cell, &before), after) in cells[start..].iter_mut().zip(&states).zip(block) {
                let is_whole =
                    CellState::from_word(after[0]).is_of(CellState::from_word(before).lap);
                cell[0] = if is_whole { before } else { 0 };
            }
        }
        Ok(Self { cells, max_pieces: layout.max_pieces() })
    }

    fn cell(&self, id: u64) -> Option<&[u64; CELL_WORDS]> {
        let CellId { lap, index } = CellId::of(id)?;
        self.cells.get(index).filter(|cell| CellState::from_word(cell[0]).is_of(lap))
    }

    /// Returns the text of `id`, unless some of it has been overwritten.
    pub(crate) fn text(&self, mut id: u64) -> Option<Vec<u8>> {
        let (mut text, mut bytes) = (Vec::new(), [0; PIECE_LEN]);
        for _ in 0..self.max_pieces {
            let (len, next) = piece_of(self.cell(id)?, &mut bytes);
            text.extend_from_slice(&bytes[..len]);
            let Some(next) = next else { return Some(text) };
            id = next;
        }
        None
    }

    /// Returns a function that checks whether a string still has all its cells. In a damaged ring,
    /// many strings could share one long tail, so a cell counts only for the first that reaches it.
    pub(super) fn checker(&self) -> impl FnMut(u64) -> bool {
        const IS_TAKEN: u8 = 1;
        const IS_WHOLE: u8 = 2;
        let mut known = vec![0; self.cells.len()];
        move |first| {
            let Some(head) = self.cell(first).and(CellId::of(first)) else { return false };
            let mut id = first;
            while let Some((cell, CellId { index, .. })) = self.cell(id).zip(CellId::of(id))
                && known[index] == 0
            {
                known[index] = IS_TAKEN;
                id = cell[1];
                if id <= PIECE_LEN as u64 {
                    known[head.index] = IS_WHOLE;
                }
            }
            known[head.index] == IS_WHOLE
        }
    }
}
