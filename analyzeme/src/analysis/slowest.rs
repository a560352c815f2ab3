//! The longest intervals and async spans.

use super::AsyncSpan;
use crate::events::{EventRef, EventValue, Filter, ProfilingData};
use measureme::format::kinds;
use std::cmp::Reverse;

/// An interval or an [async span](AsyncSpan).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Lasting<'a> {
    /// The event that holds the label and arguments.
    pub event: EventRef<'a>,
    /// The start time.
    pub start: u64,
    /// The end time, or the last known timestamp if it never ended.
    pub end: u64,
    /// Whether the profile has no end for it.
    pub never_ended: bool,
    /// Whether it is a span, which belongs to no thread.
    pub is_span: bool,
}

impl Lasting<'_> {
    /// Returns the length of the interval or span.
    pub fn duration(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}

/// Keeps the `count` longest entries, and holds at most about twice that many.
struct Longest<'a> {
    count: usize,
    found: Vec<Lasting<'a>>,
    /// Shorter entries cannot be among the longest.
    min_duration: u64,
}

impl<'a> Longest<'a> {
    fn offer(&mut self, lasting: Lasting<'a>) {
        // A gap is not real work: it marks time whose events a ring has overwritten.
        if lasting.duration() >= self.min_duration && lasting.event.kind() != kinds::GAP {
            self.found.push(lasting);
            if self.found.len() / 2 > self.count {
                self.trim();
                self.min_duration = self.found.last().map_or(u64::MAX, Lasting::duration);
            }
        }
    }

    fn trim(&mut self) {
        self.found.sort_by_key(|it| (Reverse(it.duration()), it.start));
        self.found.truncate(self.count);
    }
}

impl ProfilingData {
    /// Returns the `count` longest intervals and async spans that match `filter`, longest first.
    ///
    /// ```
    /// # let mut builder = analyzeme::ProfilingDataBuilder::new();
    /// # builder.interval("Task", "request", 1, 0, 5, |_| {}).interval("Task", "request", 1, 10, 90, |_| {});
    /// # let data = builder.into_profiling_data();
    /// let slowest = data.slowest(&analyzeme::Filter::new().label("request"), 1);
    /// assert_eq!((slowest[0].start, slowest[0].end), (10, 90));
    /// ```
    pub fn slowest(&self, filter: &Filter, count: usize) -> Vec<Lasting<'_>> {
        let mut longest = Longest { count, found: Vec::new(), min_duration: 0 };
        for event in self.events(filter) {
            if let EventValue::Interval { start, end } = event.value() {
                let never_ended = event.never_ended();
                longest.offer(Lasting { event, start, end, never_ended, is_span: false });
            }
        }
        self.for_each_span(filter, |AsyncSpan { event, start, end, never_ended }| {
            longest.offer(Lasting { event, start, end, never_ended, is_span: true });
        });
        longest.trim();
        longest.found
    }
}
