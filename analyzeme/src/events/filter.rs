//! Selecting events.

use super::{EventRef, EventValue};
use crate::strings::{Label, Strings};
use std::ops::{Bound, Range, RangeBounds};

/// Selects events. A new filter takes all; several values of one sort are alternatives.
///
/// In an analysis, intervals are cut to the time range, and an interval that the filter leaves out
/// still does not count as its parent's self time.
///
/// ```
/// # let mut builder = analyzeme::ProfilingDataBuilder::new();
/// # builder.interval("Query", "typeck", 1, 0, 90, |_| {}).interval("Query", "typeck", 1, 500, 600, |_| {});
/// # builder.interval("Query", "typeck", 2, 0, 90, |_| {});
/// # let data = builder.into_profiling_data();
/// let filter = analyzeme::Filter::new().thread(1).kind("Query").label("typeck").time(..100);
/// assert_eq!(data.events(&filter).count(), 1);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Filter {
    threads: Vec<u32>,
    kinds: Vec<String>,
    labels: Vec<String>,
    time: Option<Range<u64>>,
    leaves: Vec<Leaf>,
    pub(crate) hides_naming: bool,
    pub(crate) keeps_durations: bool,
}

/// An interval whose children are left out.
#[derive(Clone, Debug)]
struct Leaf {
    index: usize,
    thread_id: u32,
    start: u64,
    end: u64,
}

impl Filter {
    /// A filter that takes every event.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes events of this thread id.
    pub fn thread(mut self, thread_id: u32) -> Self {
        self.threads.push(thread_id);
        self
    }

    /// Takes events of exactly this kind.
    pub fn kind(mut self, kind: impl Into<String>) -> Self {
        self.kinds.push(kind.into());
        self
    }

    /// Takes events with exactly this label.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.labels.push(label.into());
        self
    }

    /// Takes intervals and instants that reach into `range`, and no integers, which have no time.
    pub fn time(self, range: impl RangeBounds<u64>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => u64::MAX,
        };
        Self { time: Some(start..end.max(start)), ..self }
    }

    /// Leaves out the intervals inside `interval`. Unlike with the other filters, their time then
    /// counts as its own.
    pub fn except_inside(mut self, interval: EventRef<'_>) -> Self {
        if let EventValue::Interval { start, end } = interval.value() {
            self.leaves.push(Leaf {
                index: interval.index(),
                thread_id: interval.thread_id(),
                start,
                end,
            });
        }
        self
    }

    /// Has each row keep its [`durations`](crate::Row::durations), for percentiles.
    pub fn keeping_durations(self) -> Self {
        Self { keeps_durations: true, ..self }
    }

    /// To print query keys, rustc runs queries that a normal build never would. In a small crate
    /// they outweigh the user's own code, so this counts them for the activity that causes them.
    pub(crate) fn hiding_naming(&self) -> Self {
        Self { hides_naming: true, ..self.clone() }
    }

    pub(crate) fn takes_everything(&self) -> bool {
        !self.limits_names() && !self.limits_thread_or_time()
    }

    /// Whether it is as good as a new one.
    pub(crate) fn is_plain(&self) -> bool {
        self.takes_everything() && !self.hides_naming && !self.keeps_durations
    }

    pub(crate) fn limits_kinds(&self) -> bool {
        !self.kinds.is_empty()
    }

    pub(crate) fn without_time(&self) -> Self {
        Self { time: None, ..self.clone() }
    }

    pub(crate) fn limits_thread_or_time(&self) -> bool {
        !self.threads.is_empty() || self.time.is_some() || !self.leaves.is_empty()
    }

    pub(crate) fn limits_names(&self) -> bool {
        self.limits_kinds() || !self.labels.is_empty()
    }

    pub(crate) fn window(&self) -> Range<u64> {
        self.time.clone().unwrap_or(0..u64::MAX)
    }

    pub(crate) fn takes_thread_and_time(
        &self,
        index: usize,
        thread_id: u32,
        value: EventValue,
    ) -> bool {
        let is_inside = |leaf: &Leaf| {
            let is_within = matches!(value, EventValue::Interval { start, end } if leaf.start <= start && end <= leaf.end);
            is_within && thread_id == leaf.thread_id && index < leaf.index
        };
        let in_time = |range: &Range<u64>| match value {
            EventValue::Interval { start, end } => {
                range.contains(&start) || (start < range.start && range.start < end)
            }
            EventValue::Instant(time) => range.contains(&time),
            EventValue::Integer(_) => false,
        };
        (self.threads.is_empty() || self.threads.contains(&thread_id))
            && self.time.as_ref().is_none_or(in_time)
            && !self.leaves.iter().any(is_inside)
    }
}

/// Applies a filter's kinds and labels, comparing each distinct text once.
pub(crate) struct NameMatcher<'a, 'f> {
    filter: &'f Filter,
    strings: Strings<'a>,
    pub(crate) takes_all: bool,
    kinds: Vec<Option<bool>>,
    labels: Vec<Option<bool>>,
}

impl<'a, 'f> NameMatcher<'a, 'f> {
    pub(crate) fn new(filter: &'f Filter, strings: Strings<'a>) -> Self {
        let takes_all = !filter.limits_names();
        Self { filter, strings, takes_all, kinds: Vec::new(), labels: Vec::new() }
    }

    #[inline(always)]
    pub(crate) fn takes(&mut self, kind: Label, label: Label) -> bool {
        self.takes_all || self.matches(kind, label)
    }

    fn matches(&mut self, kind: Label, label: Label) -> bool {
        let is_among = |wanted: &[String], known: &mut Vec<Option<bool>>, name: Label| {
            let is_wanted = || wanted.iter().any(|text| **text == *self.strings.text_of(name));
            wanted.is_empty() || *name.slot(known).get_or_insert_with(is_wanted)
        };
        is_among(&self.filter.kinds, &mut self.kinds, kind)
            && is_among(&self.filter.labels, &mut self.labels, label)
    }
}
