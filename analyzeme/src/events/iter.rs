//! Iterators over a profile's events.

use super::{
    Event, EventRef, EventValue, Filter, LightweightEvent, NameMatcher, ProfilingData, RawEvents,
    TimedFilter,
};
use crate::strings::UNKNOWN;
use serde::Serialize;
use std::borrow::Cow;

/// The number of events of each type in a profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct EventCounts {
    /// Events with a start and an end.
    pub intervals: u64,
    /// Events with one time.
    pub instants: u64,
    /// Events with a number.
    pub integers: u64,
    /// Distinct thread ids.
    pub threads: u64,
}

impl ProfilingData {
    /// Counts the events of each type, and the threads.
    pub fn event_counts(&self) -> EventCounts {
        let mut counts = EventCounts::default();
        let mut threads = foldhash::HashSet::default();
        let mut latest_thread = None;
        for event in RawEvents::new(self) {
            if latest_thread.replace(event.thread_id()) != Some(event.thread_id()) {
                threads.insert(event.thread_id());
            }
            match event.value() {
                EventValue::Interval { .. } => counts.intervals += 1,
                EventValue::Instant(_) => counts.instants += 1,
                EventValue::Integer(_) => counts.integers += 1,
            }
        }
        EventCounts { threads: threads.len() as u64, ..counts }
    }

    /// Returns the event at `index` in file order. [`EventRef`] has an example.
    pub fn event(&self, index: usize) -> Option<EventRef<'_>> {
        (index < self.num_events()).then(|| EventRef {
            data: self,
            index,
            raw: self.container.event(index),
        })
    }

    /// Returns the events that match `filter`, in file order. Within a thread, that is the order in
    /// which they ended. [`Filter`] has an example.
    pub fn events<'a, 'f>(
        &'a self,
        filter: &'f Filter,
    ) -> impl DoubleEndedIterator<Item = EventRef<'a>> + use<'a, 'f> {
        let mut labels = filter.limits_names().then(|| self.labels());
        let mut matcher = NameMatcher::new(filter, self.strings());
        let timed_filter = TimedFilter::new(self, filter);
        RawEvents::new(self).filter(move |event| {
            timed_filter.matches(event.index, event.thread_id(), event.value())
                && labels.as_mut().is_none_or(|labels| matcher.matches_event(labels, &event.raw))
        })
    }

    /// Returns every event without its text, in file order.
    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = LightweightEvent> + ExactSizeIterator + '_ {
        RawEvents::new(self).map(EventRef::to_lightweight)
    }

    /// Returns every event with its text, in file order.
    pub fn iter_full(&self) -> impl DoubleEndedIterator<Item = Event<'_>> + ExactSizeIterator + '_ {
        RawEvents::new(self).map(|event| event.to_event())
    }

    /// Adds the text to an event of this profile. If the index is out of range, the text is
    /// `<unknown>`.
    pub fn to_full_event<'a>(&'a self, light_weight_event: &LightweightEvent) -> Event<'a> {
        let &LightweightEvent { event_index, thread_id, payload } = light_weight_event;
        self.event(event_index).map(|event| event.to_event()).unwrap_or(Event {
            event_kind: Cow::Borrowed(UNKNOWN),
            label: Cow::Borrowed(UNKNOWN),
            additional_data: Vec::new(),
            payload,
            thread_id,
        })
    }
}
