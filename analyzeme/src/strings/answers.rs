//! Computes one property of many strings, such as their label, and caches the results by string id.

use super::index::{batches, for_each_entry, for_each_in};
use super::{Strings, VirtualAnswers};
use crate::parallel::{Width, in_order};
use measureme::StringId;
use std::ops::Range;

/// Computes a property of a string as a number. The result must be 0 for an id that has no string.
pub(crate) trait Question<'a>: Send {
    fn new(strings: Strings<'a>) -> Self;

    fn answer(&mut self, id: StringId) -> u32;
}

/// A direct-mapped cache keyed by string id. A collision only causes a recomputation.
pub(crate) struct Recent {
    slots: Vec<Slot>,
    shift: u32,
}

#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
struct Slot {
    id: StringId,
    answer: u32,
}

impl Recent {
    /// Creates a cache for a few strings that recur often, such as labels.
    pub(crate) fn few() -> Self {
        Self::with_slots(1 << 12)
    }

    /// Creates a cache for query keys, sized in proportion to the string data.
    pub(crate) fn many(strings: Strings<'_>) -> Self {
        Self::with_slots((strings.stream.len() / 256).clamp(1 << 8, 1 << 16).next_power_of_two())
    }

    fn with_slots(count: usize) -> Self {
        let nameless = Slot { id: StringId::INVALID, answer: 0 };
        Self { slots: vec![nameless; count], shift: u64::BITS - count.ilog2() }
    }

    #[inline(always)]
    pub(crate) fn get_or(&mut self, id: StringId, find: impl FnOnce() -> u32) -> u32 {
        let position = id.as_u64().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> self.shift;
        let slot = &mut self.slots[position as usize];
        if { slot.id } != id {
            *slot = Slot { id, answer: find() };
        }
        slot.answer
    }
}

/// One thread's cached [`Lookup`].
pub(crate) struct Answers<'a, Q> {
    by_virtual_id: &'a [u32],
    recent: Recent,
    question: Q,
}

impl<'a, Q: Question<'a>> Answers<'a, Q> {
    /// Creates the lookup. `known` is shared between threads, and must only be used with this `Q`.
    pub(crate) fn new(strings: Strings<'a>, known: &'a VirtualAnswers) -> Self {
        let by_virtual_id = known.0.get_or_init(|| Self::answer_virtual_ids(strings));
        Self { by_virtual_id, ..Self::knowing_nothing(strings) }
    }

    fn knowing_nothing(strings: Strings<'a>) -> Self {
        Self { by_virtual_id: &[], recent: Recent::few(), question: Q::new(strings) }
    }

    #[inline(always)]
    pub(crate) fn of(&mut self, id: StringId) -> u32 {
        if id.as_u64() < self.by_virtual_id.len() as u64 {
            self.by_virtual_id[id.as_u64() as usize]
        } else {
            self.recent.get_or(id, || self.question.answer(id))
        }
    }

    /// Computes the results for all virtual ids. The index is in the order of the string data, and
    /// events are not, so this avoids a cache miss for each event and keeps only a window of the
    /// strings in memory.
    fn answer_virtual_ids(strings: Strings<'a>) -> Vec<u32> {
        let mut table = vec![0; strings.table.index.dense_len];
        let table_len = table.len() as u64;
        // Without query keys, all ids map to a few strings, and parallelism costs more than it
        // saves.
        if strings.stream.len() < strings.index_stream.len() {
            let mut answers = Self::knowing_nothing(strings);
            for_each_entry(strings.index_stream, |entry| {
                if entry.id.as_u64() < table_len {
                    table[entry.id.as_u64() as usize] = answers.of(StringId::from_addr(entry.addr));
                }
            });
            return table;
        }
        let answer_batch = |answers: &mut Self, entries: Range<usize>| {
            let mut batch = Batch { answered: Vec::with_capacity(entries.len()), last_addr: 0 };
            for_each_in(strings.index_stream, entries, |entry| {
                if entry.id.as_u64() < table_len {
                    let answer = answers.of(StringId::from_addr(entry.addr));
                    batch.answered.push(Answered { id: entry.id.as_u64() as u32, answer });
                    batch.last_addr = entry.addr.as_usize();
                }
            });
            batch
        };
        let mut follower = strings.stream.follower();
        let store = |batch: Batch| {
            for Answered { id, answer } in batch.answered {
                table[id as usize] = answer;
            }
            follower.reach(batch.last_addr);
        };
        let new_answers = || Self::knowing_nothing(strings);
        in_order(Width::PIECES, batches(strings.index_stream), new_answers, answer_batch, store);
        table
    }
}

struct Answered {
    id: u32,
    answer: u32,
}

struct Batch {
    answered: Vec<Answered>,
    last_addr: usize,
}
