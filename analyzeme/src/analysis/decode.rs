//! The order-independent part of a walk, which runs in parallel batches: it reads and filters
//! events, resolves their names, and counts instants and integers.

use crate::events::{EventValue, NameMatcher, ProfilingData, TimedFilter};
use crate::finding::{EventFaults, FindingKind};
use crate::format::Version;
use crate::rustc::{Item, Items};
use crate::strings::{Faults, Label, Labels};
use measureme::{RawEvent, StringId};
use std::ops::Range;

/// What a walk must compute in addition to the nesting.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    pub(crate) labels: bool,
    pub(crate) items: bool,
    /// Cache hits, artifact sizes, and whether there are spans or gauges.
    pub(crate) points: bool,
    /// Check the full name of every matching event for damage, not just the labels that are used.
    pub(crate) whole_names: bool,
}

impl Needs {
    pub(crate) const NOTHING: Self =
        Self { labels: false, items: false, points: false, whole_names: false };
    pub(crate) const LABELS: Self = Self { labels: true, ..Self::NOTHING };
}

/// A decoded interval, with `start <= end`. Names that were not requested are `Label::UNKNOWN`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval {
    pub(crate) index: usize,
    pub(crate) start: u64,
    pub(crate) end: u64,
    pub(crate) thread_id: u32,
    pub(crate) kind: Label,
    pub(crate) label: Label,
    pub(crate) item: Option<Item>,
}

impl Interval {
    pub(crate) fn nameless(index: usize, thread_id: u32, Range { start, end }: Range<u64>) -> Self {
        let (kind, label) = (Label::UNKNOWN, Label::UNKNOWN);
        Self { index, start, end: end.max(start), thread_id, kind, label, item: None }
    }
}

/// The totals of one label's *points*: its instants and integers.
#[derive(Clone, Copy, Default)]
pub(super) struct Points {
    /// Cache hit instants after the last `QueryCacheHitCount` event, which includes all earlier
    /// ones.
    hit_instants: u64,
    hit_count: Option<u64>,
    pub(super) artifact_size: Option<u64>,
}

fn add_to(sum: &mut Option<u64>, value: u64) {
    *sum = Some(sum.unwrap_or(0).saturating_add(value));
}

impl Points {
    pub(super) fn cache_hits(&self) -> Option<u64> {
        let hits = self.hit_count.unwrap_or(0).saturating_add(self.hit_instants);
        (self.hit_count.is_some() || hits > 0).then_some(hits)
    }

    /// Adds the points of an earlier part of the file.
    pub(super) fn add_earlier(&mut self, earlier: Self) {
        if self.hit_count.is_none() {
            self.hit_instants += earlier.hit_instants;
        }
        if let Some(count) = earlier.hit_count {
            add_to(&mut self.hit_count, count);
        }
        if let Some(size) = earlier.artifact_size {
            add_to(&mut self.artifact_size, size);
        }
    }
}

pub(super) struct LabelPoints {
    pub(super) label: Label,
    pub(super) points: Points,
}

/// The points of one batch. Combining batches depends on their order, so the walk does that.
#[derive(Default)]
struct BatchPoints {
    by_label: Vec<Option<Points>>,
    labels: Vec<Label>,
}

impl BatchPoints {
    #[inline(always)]
    fn of(&mut self, label: Label) -> &mut Points {
        label.slot(&mut self.by_label).get_or_insert_with(|| {
            self.labels.push(label);
            Points::default()
        })
    }
}

/// What decoding found in addition to the intervals.
#[derive(Default)]
pub(super) struct Found {
    pub(super) faults: EventFaults,
    pub(super) has_named_query: bool,
    /// Whether there are spans or gauges. Known only if the walk [needs points](Needs::points).
    pub(super) has_unnested: bool,
}

impl Found {
    pub(super) fn has_queries(&self) -> bool {
        self.has_named_query || self.faults.has(FindingKind::UnnamedQueries)
    }

    pub(super) fn add(&mut self, other: Self) {
        self.faults.add(other.faults);
        self.has_named_query |= other.has_named_query;
        self.has_unnested |= other.has_unnested;
    }
}

pub(super) struct Decoder<'a> {
    data: &'a ProfilingData,
    filter: &'a TimedFilter<'a, 'a>,
    matcher: NameMatcher<'a, 'a>,
    labels: Option<Labels<'a>>,
    items: Option<Items<'a>>,
    whole_names: Option<Faults<'a>>,
    counts_points: bool,
    points: BatchPoints,
    /// The string id of `QueryCacheHit`, once seen. Stays `None` if the filter restricts names.
    plain_hit_kind: Option<StringId>,
    pub(super) found: Found,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(
        data: &'a ProfilingData,
        timed: &'a TimedFilter<'a, 'a>,
        needs: Needs,
    ) -> Self {
        let filter = timed.filter;
        let strings = data.strings();
        let needs_labels = needs.labels || filter.limits_names() || filter.hides_naming;
        Self {
            data,
            filter: timed,
            matcher: NameMatcher::new(filter, strings),
            labels: needs_labels.then(|| Labels::new(strings)),
            items: needs.items.then(|| Items::new(data)),
            whole_names: needs.whole_names.then(|| Faults::new(strings)),
            counts_points: needs.points,
            points: BatchPoints::default(),
            plain_hit_kind: None,
            found: Found::default(),
        }
    }

    /// Removes and returns the points decoded since the last call.
    pub(super) fn take_points(&mut self) -> Vec<LabelPoints> {
        let BatchPoints { by_label, labels } = &mut self.points;
        let take = |label: Label| Some(LabelPoints { label, points: label.slot(by_label).take()? });
        labels.drain(..).filter_map(take).collect()
    }

    /// Appends the intervals among the events at `indices`, in file order.
    pub(super) fn decode(&mut self, indices: Range<usize>, intervals: &mut Vec<Interval>) {
        // Specialize the loop for the common case, so that the compiler removes the checks.
        let is_plain = !self.filter.filter.limits_thread_or_time()
            && self.whole_names.is_none()
            && self.data.index().offsets.is_empty();
        match (self.data.container.version, is_plain) {
            (Version::V9, true) => self.decode_as(Version::V9, true, indices, intervals),
            (version, _) => self.decode_as(version, false, indices, intervals),
        }
    }

    #[inline(always)]
    fn decode_as(
        &mut self,
        version: Version,
        is_plain: bool,
        indices: Range<usize>,
        intervals: &mut Vec<Interval>,
    ) {
        let mut records = self.data.container.events();
        let mut index = indices.start;
        while index < indices.end {
            for record in records.leading(index..indices.end).chunks_exact(version.event_size()) {
                let raw = version.read_event(record);
                let value =
                    if is_plain { EventValue::as_stored(&raw) } else { self.data.value_of(&raw) };
                if is_plain || self.check_and_filter(index, &raw, value) {
                    match value {
                        EventValue::Interval { start, end } => {
                            self.interval(index, &raw, start..end, intervals)
                        }
                        _ if self.counts_points => self.point(index, &raw),
                        _ => {}
                    }
                }
                index += 1;
            }
        }
    }

    /// Returns true if the event's thread and time match the filter. Also checks its name for
    /// damage, if requested.
    #[inline]
    fn check_and_filter(&mut self, index: usize, raw: &RawEvent, value: EventValue) -> bool {
        let is_interval = matches!(value, EventValue::Interval { .. });
        let is_needed = is_interval || self.counts_points || self.whole_names.is_some();
        if !is_needed || !self.filter.matches(index, raw.thread_id, value) {
            return false;
        }
        if let Some((whole_names, labels)) = self.whole_names.as_mut().zip(self.labels.as_mut())
            && self.matcher.matches_event(labels, raw)
        {
            let id = raw.event_id.to_string_id();
            // An intact label is still a fault if the dictionary is full.
            let fault = (whole_names.of(id).or_else(|| whole_names.of(raw.event_kind)))
                .or_else(|| is_interval.then(|| labels.read(id).fault()).flatten());
            if let Some(fault) = fault {
                self.found.faults.record(fault.finding(), index);
            }
        }
        true
    }

    #[inline(always)]
    fn interval(
        &mut self,
        index: usize,
        raw: &RawEvent,
        Range { start, end }: Range<u64>,
        intervals: &mut Vec<Interval>,
    ) {
        if end <= start {
            if is_zeroed(raw) {
                return self.found.faults.record(FindingKind::ZeroedEvents, index);
            }
            if end < start {
                self.found.faults.record(FindingKind::BackwardsIntervals, index);
            }
        }
        let (kind, label) = (self.kind(raw), self.label(index, raw));
        if label == Label::UNKNOWN && kind == Label::QUERY {
            self.found.faults.record(FindingKind::UnnamedQueries, index);
        } else {
            self.found.has_named_query |= kind == Label::QUERY;
        }
        let item = self.items.as_mut().and_then(|items| items.of(raw.event_id.to_string_id()));
        let interval = Interval::nameless(index, raw.thread_id, start..end);
        intervals.push(Interval { kind, label, item, ..interval });
    }

    #[inline(always)]
    fn kind(&mut self, raw: &RawEvent) -> Label {
        self.labels.as_mut().map_or(Label::UNKNOWN, |labels| labels.of(raw.event_kind))
    }

    #[inline(always)]
    fn label(&mut self, index: usize, raw: &RawEvent) -> Label {
        let Some(labels) = &mut self.labels else { return Label::UNKNOWN };
        let result = labels.read(raw.event_id.to_string_id());
        if let Some(fault) = result.fault()
            && self.whole_names.is_none()
        {
            self.found.faults.record(fault.finding(), index);
        }
        result.label()
    }

    #[inline(always)]
    fn point(&mut self, index: usize, raw: &RawEvent) {
        // In a profile recorded with `all` events, nearly every event goes through this branch.
        if Some(raw.event_kind) == self.plain_hit_kind && raw.is_instant() {
            let label = self.label(index, raw);
            self.points.of(label).hit_instants += 1;
            return;
        }
        let kind = self.kind(raw);
        if kind == Label::CACHE_HIT && self.matcher.matches_all {
            self.plain_hit_kind = Some(raw.event_kind);
        }
        self.found.has_unnested |= kind.is_span_kind() || kind == Label::GAUGE;
        let counts = match kind {
            Label::CACHE_HIT => raw.is_instant(),
            Label::CACHE_HIT_COUNT | Label::ARTIFACT_SIZE => raw.is_integer(),
            _ => false,
        };
        if !counts {
            return;
        }
        let label = self.label(index, raw);
        if self.matcher.matches(kind, label) {
            let points = self.points.of(label);
            match kind {
                Label::CACHE_HIT => points.hit_instants += 1,
                Label::CACHE_HIT_COUNT => {
                    points.hit_instants = 0;
                    add_to(&mut points.hit_count, raw.value());
                }
                _ => add_to(&mut points.artifact_size, raw.value()),
            }
        }
    }
}

/// Returns true if the record is all zeros, which is a hole in the file and not an event.
pub(crate) fn is_zeroed(raw: &RawEvent) -> bool {
    let ids = raw.event_kind.as_u64() | raw.event_id.as_u64();
    ids | u64::from(raw.thread_id) | raw.start_value() | raw.end_value() == 0
}
