//! The spans that are open. Their starts may be older than any event, so they are not in the log.

use crate::format::ring::Word;
use crate::format::ring::layout::{SPAN_CLAIMED, SPAN_HOLD, SPAN_OPEN, SPAN_WORDS};
use crate::sync::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// How many slots a span tries. If all are taken, it is recorded as usual, but no snapshot shows it
/// while it is open.
const PROBES: usize = 64;

type Slot = [AtomicU64; SPAN_WORDS];

/// A hash table keyed by start time.
pub(super) struct OpenSpans<'a>(pub(super) &'a [Slot]);

impl OpenSpans<'_> {
    fn probe(&self, start: u64) -> impl Iterator<Item = &Slot> + Clone {
        let hash = start.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let first = ((u128::from(hash) * self.0.len() as u128) >> 64) as usize;
        self.0[first..].iter().chain(self.0).take(PROBES)
    }

    pub(super) fn open(&self, id: u64, start: u64, thread_id: u32) {
        let claim =
            |slot: &&Slot| slot[0].change(|state| (state == 0).then_some(SPAN_CLAIMED)).is_some();
        if let Some([state, end, own_id, own_start]) = self.probe(start).find(claim) {
            end.set(0, Relaxed);
            own_id.set(id, Relaxed);
            own_start.set(start, Relaxed);
            state.set(u64::from(thread_id) << 32 | SPAN_OPEN, Release);
        }
    }

    /// Returns the open slots with this start. Those with `id` come first, but the span's id may
    /// have changed.
    fn find(&self, id: u64, start: u64) -> impl Iterator<Item = &Slot> {
        let alike = self
            .probe(start)
            .filter(move |it| it[0].get(Acquire) & SPAN_OPEN != 0 && it[3].get(Relaxed) == start);
        alike.clone().filter(move |it| it[2].get(Relaxed) == id).chain(alike)
    }

    pub(super) fn close(&self, id: u64, start: u64) {
        self.find(id, start)
            .find_map(|slot| slot[0].change(|state| (state & SPAN_OPEN != 0).then_some(0)));
    }

    /// Adds a provisional end, or withdraws one if `time` is `None`.
    pub(super) fn hold(&self, id: u64, start: u64, time: Option<u64>) {
        let Some([state, end, own_id, _]) = self.find(id, start).next() else { return };
        own_id.set(id, Relaxed);
        end.change(|end| time.map(|time| end.max(time)));
        state.change(|state| match time {
            _ if state & SPAN_OPEN == 0 => None,
            Some(_) => Some(state + SPAN_HOLD),
            None => (u64::from(state as u32) >= SPAN_HOLD).then(|| state - SPAN_HOLD),
        });
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = u64> {
        self.0.iter().filter(|it| it[0].get(Relaxed) != 0).map(|it| it[2].get(Relaxed))
    }
}
