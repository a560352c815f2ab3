//! Selecting events.

use super::EventValue;
use crate::strings::{Label, Labels, Strings, or_placeholder};
use measureme::RawEvent;
use measureme::format::ids::METADATA_STRING_ID;
use measureme::format::kinds::TARGET_SEPARATOR;
use std::ops::{Bound, Range, RangeBounds};

/// Selects events. A new filter matches every event. If several threads, kinds or labels are given,
/// an event must match one of each.
///
/// In an analysis, sums are clipped to the time range, but percentiles use whole intervals. An
/// excluded interval is still subtracted from its parent's self time.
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
    pub(crate) hides_naming: bool,
    pub(crate) keeps_durations: bool,
    pub(crate) field: Option<String>,
}

impl Filter {
    /// Creates a filter that matches every event.
    pub fn new() -> Self {
        Self::default()
    }

    /// Matches events of this thread.
    pub fn thread(mut self, thread_id: u32) -> Self {
        self.threads.push(thread_id);
        self
    }

    /// Matches events of exactly this kind, and async spans whose label is `KIND: NAME`.
    pub fn kind(mut self, kind: impl Into<String>) -> Self {
        self.kinds.push(kind.into());
        self
    }

    /// Matches events with exactly this label. Also matches the form `KIND: LABEL` that `tracing`
    /// events have, where `KIND` is the event's own kind or, for an async span, any text.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.labels.push(label.into());
        self
    }

    /// Matches events that overlap `range`. An integer has the time of its thread's nearest event.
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

    /// Makes each row keep a histogram of [`durations`](crate::Row::durations), for percentiles.
    pub fn keeping_durations(self) -> Self {
        Self { keeps_durations: true, ..self }
    }

    /// Makes a summary by argument use only the argument `NAME=VALUE` of this name, as `tracing`
    /// records its fields. A number stands for a position, from 1.
    #[doc(hidden)]
    pub fn by_field(self, name: impl Into<String>) -> Self {
        Self { field: Some(name.into()), ..self }
    }

    /// Counts the queries that rustc runs only to print query keys toward the activity that prints
    /// them. In a small crate, they would otherwise outweigh the user's own code.
    #[doc(hidden)]
    pub fn hiding_naming(&self) -> Self {
        Self { hides_naming: true, ..self.clone() }
    }

    #[doc(hidden)]
    pub fn matches_everything(&self) -> bool {
        !self.limits_names() && !self.limits_thread_or_time()
    }

    /// Returns true if the filter is the same as [`Filter::new`].
    #[doc(hidden)]
    pub fn is_plain(&self) -> bool {
        self.matches_everything()
            && !self.hides_naming
            && !self.keeps_durations
            && self.field.is_none()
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

    #[doc(hidden)]
    pub fn limits_thread_or_time(&self) -> bool {
        !self.threads.is_empty() || self.time.is_some()
    }

    #[doc(hidden)]
    pub fn limits_names(&self) -> bool {
        self.limits_kinds() || !self.labels.is_empty()
    }

    pub(crate) fn window(&self) -> Range<u64> {
        self.time.clone().unwrap_or(0..u64::MAX)
    }

    /// Checks an event's thread and time. [`TimedFilter`](super::TimedFilter) checks the time of an
    /// integer.
    pub(crate) fn matches_thread_and_time(&self, thread_id: u32, value: EventValue) -> bool {
        let in_time = |range: &Range<u64>| match value {
            EventValue::Interval { start, end } => {
                range.contains(&start) || (start < range.start && range.start < end)
            }
            EventValue::Instant(time) => range.contains(&time),
            EventValue::Integer(_) => true,
        };
        (self.threads.is_empty() || self.threads.contains(&thread_id))
            && self.time.as_ref().is_none_or(in_time)
    }

    fn matches_kind(&self, kind: &str) -> bool {
        self.kinds.iter().any(|wanted| wanted == kind)
    }

    fn match_label(&self, label: &str) -> LabelMatch {
        let is_wanted = |text| self.labels.iter().any(|wanted| wanted == text);
        match label.split_once(TARGET_SEPARATOR) {
            _ if is_wanted(label) => LabelMatch::Whole,
            Some((_, name)) if is_wanted(name) => LabelMatch::AfterTarget,
            _ => LabelMatch::No,
        }
    }
}

#[derive(Clone, Copy)]
enum LabelMatch {
    No,
    Whole,
    /// The label matches if the text before the separator is the event's kind.
    AfterTarget,
}

/// Applies a filter's kinds and labels, comparing each distinct text once.
pub(crate) struct NameMatcher<'a, 'f> {
    filter: &'f Filter,
    strings: Strings<'a>,
    pub(crate) matches_all: bool,
    kinds: Vec<Option<bool>>,
    labels: Vec<Option<LabelMatch>>,
}

impl<'a, 'f> NameMatcher<'a, 'f> {
    pub(crate) fn new(filter: &'f Filter, strings: Strings<'a>) -> Self {
        let matches_all = !filter.limits_names();
        Self { filter, strings, matches_all, kinds: Vec::new(), labels: Vec::new() }
    }

    #[inline(always)]
    pub(crate) fn matches(&mut self, kind: Label, label: Label) -> bool {
        self.matches_all || (self.matches_kind(kind) && self.matches_label(kind, label))
    }

    /// Like [`matches`](Self::matches), but reads only the names that it needs.
    #[inline]
    pub(crate) fn matches_event(&mut self, labels: &mut Labels<'_>, raw: &RawEvent) -> bool {
        if self.matches_all {
            return true;
        }
        let (kind, id) = (labels.of(raw.event_kind), raw.event_id.to_string_id());
        let strings = self.strings.without_budget();
        let has_target = || {
            let label = strings.label(id).unwrap_or_default();
            label.split_once(TARGET_SEPARATOR).is_some_and(|(it, _)| self.filter.matches_kind(it))
        };
        let matches_kind = match kind.is_span_kind() {
            true => has_target() || self.matches_kind(Label::SPAN) || self.matches_kind(kind),
            false => self.matches_kind(kind),
        };
        if !matches_kind || self.filter.labels.is_empty() {
            return matches_kind;
        }
        // Don't intern the labels of instants: each log message may have a new one.
        if raw.is_instant() && id.as_u64() > METADATA_STRING_ID {
            let label = or_placeholder(strings.label(id));
            return self.confirm(self.filter.match_label(&label), kind, || &*label);
        }
        self.matches_label(kind, labels.of(id))
    }

    fn matches_kind(&mut self, kind: Label) -> bool {
        let is_wanted = || self.filter.matches_kind(&self.strings.text_of(kind));
        !self.filter.limits_kinds() || *kind.slot(&mut self.kinds).get_or_insert_with(is_wanted)
    }

    fn matches_label(&mut self, kind: Label, label: Label) -> bool {
        if self.filter.labels.is_empty() {
            return true;
        }
        let look_up = || self.filter.match_label(&self.strings.text_of(label));
        let found = *label.slot(&mut self.labels).get_or_insert_with(look_up);
        self.confirm(found, kind, || self.strings.text_of(label))
    }

    fn confirm<T: AsRef<str>>(
        &self,
        found: LabelMatch,
        kind: Label,
        label: impl Fn() -> T,
    ) -> bool {
        let is_kind = |(target, _): (&str, &str)| *target == *self.strings.text_of(kind);
        match found {
            LabelMatch::No => false,
            LabelMatch::Whole => true,
            LabelMatch::AfterTarget => {
                kind.is_span_kind()
                    || label().as_ref().split_once(TARGET_SEPARATOR).is_some_and(is_kind)
            }
        }
    }
}
