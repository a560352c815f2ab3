//! Keeps the events of one thread id in the order in which they end, as readers require.
//!
//! An event's end is read before its buffer is locked, so that no wait is counted in it. When
//! several threads record under one id, a later end can therefore reach the buffer first. The event
//! that comes second is then moved, whole, to end with the other, and keeps its length. Only an
//! end of the same id ever moves an event.

use super::cache::{Map, make_room};
use crate::format::wide_event::Values;

#[derive(Default)]
pub(super) struct EndOrder {
    /// The id that recorded last, and its latest end.
    thread_id: u32,
    end: u64,
    /// The latest ends of the shard's other ids. It starts over when it reaches a cache's size.
    others: Map<u32, u64>,
}

impl EndOrder {
    /// Accepts `end` and returns true if it is in order and `thread_id` is the id that recorded
    /// last.
    #[inline(always)]
    pub(super) fn try_follow(&mut self, thread_id: u32, end: u64) -> bool {
        let follows = self.thread_id == thread_id && self.end <= end;
        if follows {
            self.end = end;
        }
        follows
    }

    /// Returns the latest end of `thread_id`, or 0.
    pub(super) fn latest_end(&self, thread_id: u32) -> u64 {
        let other = || self.others.get(&thread_id).copied().unwrap_or(0);
        if self.thread_id == thread_id { self.end } else { other() }
    }

    /// Returns the values with which an event of `thread_id` can be stored next.
    pub(super) fn place(&self, thread_id: u32, values: Values) -> Values {
        let latest = self.latest_end(thread_id);
        match values {
            Values::Interval { start, end } if end < latest => {
                Values::Interval { start: start + (latest - end), end: latest }
            }
            Values::Instant(time) => Values::Instant(time.max(latest)),
            _ => values,
        }
    }

    /// Prepares for [`Self::note`] as [`make_room`] does.
    pub(super) fn make_room(&mut self, thread_id: u32, spare: &mut Map<u32, u64>) -> Option<usize> {
        if self.must_set_aside(thread_id) { make_room(&mut self.others, spare) } else { None }
    }

    fn must_set_aside(&self, next_id: u32) -> bool {
        self.thread_id != next_id && self.end > 0
    }

    /// Remembers an end that [`Self::place`] returned. It never allocates, and so may forget
    /// another id.
    pub(super) fn note(&mut self, thread_id: u32, end: u64) {
        if self.must_set_aside(thread_id) && self.others.len() < self.others.capacity() {
            self.others.insert(self.thread_id, self.end);
        }
        (self.thread_id, self.end) = (thread_id, end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(order: &mut EndOrder, thread_id: u32, [start, end]: [u64; 2]) -> [u64; 2] {
        let spare = &mut Map::default();
        while let Some(capacity) = order.make_room(thread_id, spare) {
            spare.reserve(capacity);
        }
        let placed = order.place(thread_id, Values::Interval { start, end });
        let Values::Interval { start, end } = placed else { panic!("{placed:?}") };
        order.note(thread_id, end);
        [start, end]
    }

    #[test]
    fn a_late_event_keeps_its_length_and_other_ids_are_left_alone() {
        let order = &mut EndOrder::default();
        assert_eq!(place(order, 1, [50, 100]), [50, 100]);
        assert_eq!(place(order, 65, [10, 20]), [10, 20]);
        assert_eq!(place(order, 1, [70, 75]), [95, 100]);
        assert_eq!(place(order, 65, [20, 30]), [20, 30]);
    }

    #[test]
    fn thousands_of_ids_keep_their_own_order_and_move_no_other() {
        let order = &mut EndOrder::default();
        for round in 0..2 {
            for thread_id in 1..3000 {
                let own_end = 100_000 - u64::from(thread_id);
                assert_eq!(place(order, thread_id, [own_end - round; 2]), [own_end; 2]);
            }
        }
        for thread_id in 3000..50_000 {
            let own_end = 100_000 - u64::from(thread_id);
            assert_eq!(place(order, thread_id, [own_end; 2]), [own_end; 2]);
        }
    }
}
