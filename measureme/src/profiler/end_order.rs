//! Keeps the events of one thread id in the order in which they end, as readers require.
//!
//! An event's end is read before its buffer is locked, so that no wait is billed to it. When
//! several threads record under one id, a later end can therefore reach the buffer first. The event
//! that comes second is then moved, whole, to end with the other: its length stays true.

use crate::format::raw_event::RawEvent;

/// How many ids a shard remembers, besides the one that recorded last.
const EARLIER_IDS: usize = 7;

#[derive(Clone, Copy, Default)]
struct LastEnd {
    thread_id: u32,
    end: u64,
}

/// Whether the readings of different threads lie on one scale.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scale {
    Shared,
    PerThread,
}

#[derive(Default)]
pub(super) struct EndOrder {
    current: LastEnd,
    /// The most recent first.
    earlier: [LastEnd; EARLIER_IDS],
    /// No id that has dropped out of `earlier` ended later than this.
    forgotten_end: u64,
}

impl EndOrder {
    /// Notes `end`, if it is in order and continues the id that recorded last.
    #[inline(always)]
    pub(super) fn try_follow(&mut self, thread_id: u32, end: u64) -> bool {
        let follows = self.current.thread_id == thread_id && self.current.end <= end;
        if follows {
            self.current.end = end;
        }
        follows
    }

    /// The event as it can be stored next.
    pub(super) fn place(&mut self, event: RawEvent, scale: Scale) -> RawEvent {
        if event.is_integer() {
            return event;
        }
        let RawEvent { event_kind, event_id, thread_id, .. } = event;
        self.switch_to(thread_id, scale);
        let end = if event.is_instant() { event.start_value() } else { event.end_value() };
        let delay = self.current.end.saturating_sub(end);
        let (start, end) = (event.start_value() + delay, end + delay);
        self.current.end = end;
        if event.is_instant() {
            RawEvent::new_instant(event_kind, event_id, thread_id, start)
        } else {
            RawEvent::new_interval(event_kind, event_id, thread_id, start, end)
        }
    }

    fn switch_to(&mut self, thread_id: u32, scale: Scale) {
        if self.current.thread_id == thread_id {
            return;
        }
        let known = self.earlier.iter().position(|last| last.thread_id == thread_id);
        let position = known.unwrap_or(EARLIER_IDS - 1);
        let mut next = self.earlier[position];
        if known.is_none() {
            let end = if scale == Scale::Shared { self.forgotten_end } else { 0 };
            self.forgotten_end = self.forgotten_end.max(next.end);
            next = LastEnd { thread_id, end };
        }
        self.earlier.copy_within(..position, 1);
        self.earlier[0] = std::mem::replace(&mut self.current, next);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{EventId, StringId};

    fn place(
        order: &mut EndOrder,
        thread_id: u32,
        [start, end]: [u64; 2],
        scale: Scale,
    ) -> [u64; 2] {
        let event =
            RawEvent::new_interval(StringId::INVALID, EventId::INVALID, thread_id, start, end);
        let placed = order.place(event, scale);
        [placed.start_value(), placed.end_value()]
    }

    #[test]
    fn a_late_event_keeps_its_length_and_other_ids_are_left_alone() {
        let order = &mut EndOrder::default();
        assert_eq!(place(order, 1, [50, 100], Scale::Shared), [50, 100]);
        assert_eq!(place(order, 65, [10, 20], Scale::Shared), [10, 20]);
        assert_eq!(place(order, 1, [70, 75], Scale::Shared), [95, 100]);
        assert_eq!(place(order, 65, [20, 30], Scale::Shared), [20, 30]);
    }

    #[test]
    fn a_forgotten_id_stays_in_order_only_on_a_shared_scale() {
        for (scale, expected) in [(Scale::Shared, 100), (Scale::PerThread, 5)] {
            let order = &mut EndOrder::default();
            for thread_id in 1..30 {
                place(order, thread_id, [100, 100], scale);
            }
            assert_eq!(place(order, 1, [5, 5], scale), [expected; 2]);
        }
    }
}
