//! Turns what a host stores into the text that the heap keeps.

use super::heap::{Heap, Use};
use crate::format::ids::{
    FIRST_REGULAR_STRING_ID, SEPARATOR_BYTE, STRING_REF_ENCODED_SIZE, STRING_REF_TAG, TERMINATOR,
};
use crate::format::ring::layout::{Class, PIECE_LEN};

const INLINE_LEN: usize = 256;
const ELLIPSIS: &str = "…";

/// A byte buffer that allocates only when it outgrows [`INLINE_LEN`].
pub(crate) struct Text {
    inline: [u8; INLINE_LEN],
    len: usize,
    spilled: Vec<u8>,
}

impl Text {
    pub(crate) fn zeros(len: usize) -> Self {
        let spilled = if len > INLINE_LEN { vec![0; len] } else { Vec::new() };
        Self { inline: [0; INLINE_LEN], len, spilled }
    }

    pub(crate) fn bytes(&mut self) -> &mut [u8] {
        self.inline.get_mut(..self.len).unwrap_or(&mut self.spilled)
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        if let Some(room) = self.inline.get_mut(self.len..self.len + bytes.len()) {
            room.copy_from_slice(bytes);
        } else {
            self.spilled.extend_from_slice(self.inline.get(..self.len).unwrap_or_default());
            self.spilled.extend_from_slice(bytes);
        }
        self.len += bytes.len();
    }

    /// Appends a string in the table's encoding, with each concrete reference replaced by its text.
    /// A string that is too long for the heap is truncated with an ellipsis. Returns its initial
    /// class, or `None` if it refers to a string that has expired.
    pub(super) fn push_flattened(&mut self, encoded: &[u8], heap: &Heap) -> Option<Class> {
        let (mut class, mut rest) = (Class::Label, encoded);
        let mut room = heap.max_pieces * PIECE_LEN - self.len - ELLIPSIS.len();
        loop {
            let len = rest.iter().position(|&it| it >= STRING_REF_TAG).unwrap_or(rest.len());
            let (plain, after) = rest.split_at(len);
            if plain.contains(&SEPARATOR_BYTE.as_bytes()[0]) {
                class = Class::Unused;
            }
            if plain.len() > room {
                let is_boundary = |&len: &usize| plain[len] & 0xC0 != 0x80;
                self.push(&plain[..(0..=room).rfind(is_boundary).unwrap_or(0)]);
                break;
            }
            self.push(plain);
            room -= plain.len();
            let Some((reference @ [tag, id @ ..], after)) =
                after.split_first_chunk::<STRING_REF_ENCODED_SIZE>()
            else {
                return Some(class);
            };
            if *tag == TERMINATOR {
                return Some(class);
            }
            let (id, mut inner) = (u64::from_le_bytes(*id), Self::zeros(0));
            if id < FIRST_REGULAR_STRING_ID {
                inner.push(reference);
            } else {
                heap.read(id, |piece| {
                    inner.push(piece);
                    true
                })?;
                heap.restamp(id, if class == Class::Unused { Use::Argument } else { Use::Other });
            }
            let Some(left) = room.checked_sub(inner.len) else { break };
            self.push(inner.bytes());
            (room, rest) = (left, after);
        }
        self.push(ELLIPSIS.as_bytes());
        Some(class)
    }
}
