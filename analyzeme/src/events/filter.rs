//! Selecting events.

use super::{EventRef, EventValue};
use crate::strings::{Label, Labels, Strings, or_placeholder};
use measureme::RawEvent;
use measureme::format::ids::METADATA_STRING_ID;
use measureme::format::kinds::TARGET_SEPARATOR;
use std::ops::{Bound, Range, RangeBounds};

/// Selects events. A new filter takes all; several values of one sort are alternatives.
///
/// In an analysis, sums of time are clipped to the time range, and percentiles are of whole
/// intervals. An interval that the filter leaves out still does not count as its parent's self time.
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

    /// Takes events of exactly this kind, and async spans whose label is `KIND: NAME`.
    pub fn kind(mut self, kind: impl Into<String>) -> Self {
        self.kinds.push(kind.into());
        self
    }

    /// Takes events with exactly this label, or with `TARGET: LABEL`, as those of `tracing` have.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.labels.push(label.into());
        self
    }

    /// Takes events that reach into `range`. An integer has the time of its thread's nearest event.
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

    pub(crate) fn limits_time(&self) -> bool {
        self.time.is_some()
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

    /// An integer's time is left to [`TimedFilter`](super::TimedFilter).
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
            EventValue::Integer(_) => true,
        };
        (self.threads.is_empty() || self.threads.contains(&thread_id))
            && self.time.as_ref().is_none_or(in_time)
            && !self.leaves.iter().any(is_inside)
    }

    fn takes_kind(&self, kind: &str) -> bool {
        self.kinds.iter().any(|wanted| wanted == kind)
    }

    fn takes_label(&self, label: &str) -> bool {
        let name = label.split_once(TARGET_SEPARATOR).map_or(label, |(_, name)| name);
        self.labels.iter().any(|wanted| wanted == label || wanted == name)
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
        self.takes_all || (self.takes_kind(kind) && self.takes_label(label))
    }

    /// Unlike [`takes`](Self::takes), it reads only the names that it needs.
    #[inline]
    pub(crate) fn takes_event(&mut self, labels: &mut Labels<'_>, raw: &RawEvent) -> bool {
        if self.takes_all {
            return true;
        }
        let (kind, id) = (labels.of(raw.event_kind), raw.event_id.to_string_id());
        let strings = self.strings.without_budget();
        let has_target = || {
            let label = strings.label(id).unwrap_or_default();
            label.split_once(TARGET_SEPARATOR).is_some_and(|(it, _)| self.filter.takes_kind(it))
        };
        let takes_kind = match kind.is_of_span() {
            true => has_target() || self.takes_kind(Label::SPAN) || self.takes_kind(kind),
            false => self.takes_kind(kind),
        };
        if !takes_kind || self.filter.labels.is_empty() {
            return takes_kind;
        }
        // The instants of a program that logs may each have a new label, which is not worth keeping.
        if raw.is_instant() && id.as_u64() > METADATA_STRING_ID {
            return self.filter.takes_label(&or_placeholder(strings.label(id)));
        }
        self.takes_label(labels.of(id))
    }

    fn takes_kind(&mut self, kind: Label) -> bool {
        let is_wanted = || self.filter.takes_kind(&self.strings.text_of(kind));
        !self.filter.limits_kinds() || *kind.slot(&mut self.kinds).get_or_insert_with(is_wanted)
    }

    fn takes_label(&mut self, label: Label) -> bool {
        let is_wanted = || self.filter.takes_label(&self.strings.text_of(label));
        self.filter.labels.is_empty() || *label.slot(&mut self.labels).get_or_insert_with(is_wanted)
    }
}
