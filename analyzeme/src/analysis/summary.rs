//! Totals by label, with rustc's rules for each kind of event.

use super::timeline::Coverage;
use super::walk::{Interval, Times, Visitor, Walked, walk};
use crate::compiler::{Phase, Phases};
use crate::events::NameMatcher;
use crate::finding::{Affected, EventFaults};
use crate::strings::{Label, Labels};
use crate::{
    AnalysisResults, ArtifactSize, Filter, Finding, FindingKind, ProfilingData, QueryData, Timeline,
};
use measureme::{RawEvent, StringId};
use std::time::Duration;

/// What one pass over a profile finds out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// One row for each label, by falling self time and then by label.
    pub rows: Vec<LabelSummary>,
    /// The sums of the `ArtifactSize` integers, by label.
    pub artifact_sizes: Vec<ArtifactSize>,
    /// When the threads were at work. A filter's kinds and labels do not narrow it.
    pub timeline: Timeline,
    /// The rows' self times by stage, for a profile with rustc's queries in it.
    pub phases: Option<Phases>,
    /// The damage that bears on these numbers. [`ProfilingData::findings`] also reads arguments.
    pub findings: Vec<Finding>,
}

/// One label of a [`Summary`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LabelSummary {
    /// The totals that upstream gives.
    pub data: QueryData,
    /// The time inside its intervals, with recursion counted once.
    pub total_time: u64,
}

impl Summary {
    /// The part of the summary that upstream gives.
    pub fn into_results(self) -> AnalysisResults {
        AnalysisResults {
            query_data: self.rows.into_iter().map(|row| row.data).collect(),
            artifact_sizes: self.artifact_sizes,
            total_time: Duration::from_nanos(self.timeline.total_time()),
        }
    }
}

impl ProfilingData {
    /// As [`analysis`](Self::analysis), under upstream's signature.
    pub fn perform_analysis(self) -> AnalysisResults {
        self.analysis()
    }

    /// The totals of each label.
    pub fn analysis(&self) -> AnalysisResults {
        self.summarize::<false>(&Filter::new()).into_results()
    }

    /// The totals of each label that `filter` takes, with the timeline and the findings.
    ///
    /// ```
    /// # let mut builder = analyzeme::ProfilingDataBuilder::new();
    /// # builder.interval("Query", "layout_of", 1, 0, 100, |b| { b.interval("Query", "layout_of", 1, 20, 80, |_| {}); });
    /// # let data = builder.into_profiling_data();
    /// let summary = data.summary(&analyzeme::Filter::new());
    /// let recursive = &summary.rows[0];
    /// assert_eq!(recursive.data.time.as_nanos(), 160);
    /// assert_eq!(recursive.total_time, 100);
    /// ```
    pub fn summary(&self, filter: &Filter) -> Summary {
        self.summarize::<true>(filter)
    }

    fn summarize<const DETAILED: bool>(&self, filter: &Filter) -> Summary {
        let Walked { visitor, timeline, faults, .. } =
            walk(self, filter, || Summarizer::<DETAILED>::new(self, filter));
        visitor.finish(self, timeline, faults)
    }
}

#[derive(Default)]
struct Totals {
    has_interval: bool,
    time: u64,
    self_time: u64,
    invocations: usize,
    misses: usize,
    blocked_time: u64,
    load_time: u64,
    hashing_time: u64,
    coverage: Coverage,
}

/// Apart from [`Totals`], to keep millions of instants within a few cache lines.
#[derive(Clone, Copy, Default)]
struct Points {
    hit_instants: usize,
    hit_count: Option<u64>,
    artifact_size: Option<u64>,
}

/// Unless `DETAILED`, it skips the phases and total times, which [`AnalysisResults`] has no place for.
pub(super) struct Summarizer<'a, const DETAILED: bool> {
    labels: Labels<'a>,
    matcher: NameMatcher<'a>,
    totals: Vec<Totals>,
    points: Vec<Points>,
    phases: Phases,
    /// For each name that has been looked at, the phase that it starts.
    phase_starts: Vec<Option<Option<Phase>>>,
    /// The id of `QueryCacheHit`, once it is known and if no filter applies to it.
    plain_hit_kind: Option<StringId>,
    has_named_query: bool,
    unnamed_queries: Option<Affected>,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    kind: Label,
    label: Label,
    phase: Phase,
    is_taken: bool,
}

#[inline(always)]
fn add(total: &mut u64, amount: u64) {
    *total = total.saturating_add(amount);
}

impl<'a, const DETAILED: bool> Summarizer<'a, DETAILED> {
    pub(super) fn new(data: &'a ProfilingData, filter: &'a Filter) -> Self {
        Self {
            labels: data.labels(),
            matcher: NameMatcher::new(filter),
            totals: Vec::new(),
            points: Vec::new(),
            phases: Phases::default(),
            phase_starts: Vec::new(),
            plain_hit_kind: None,
            has_named_query: false,
            unnamed_queries: None,
        }
    }

    #[inline(always)]
    fn phase_started_by(&mut self, name: Label) -> Option<Phase> {
        *name
            .slot(&mut self.phase_starts)
            .get_or_insert_with(|| Phase::started_by(self.labels.text(name)))
    }

    pub(super) fn take_faults(&mut self) -> EventFaults {
        let mut faults = std::mem::take(&mut self.labels.faults);
        let unnamed = self.unnamed_queries.filter(|_| !self.has_named_query);
        faults.0.extend(unnamed.map(|affected| (FindingKind::UnnamedQueries, affected)));
        faults
    }

    fn finish(mut self, data: &ProfilingData, timeline: Timeline, faults: EventFaults) -> Summary {
        let findings = data.findings_with(faults.merge(self.take_faults()));
        let texts = self.labels.texts();
        self.totals.resize_with(texts.len(), Totals::default);
        self.points.resize_with(texts.len(), Points::default);

        let (mut rows, mut artifact_sizes) = (Vec::new(), Vec::new());
        for ((label, totals), points) in texts.iter().zip(self.totals).zip(self.points) {
            artifact_sizes.extend(
                points.artifact_size.map(|value| ArtifactSize { label: label.to_string(), value }),
            );
            if !totals.has_interval && points.hit_instants == 0 && points.hit_count.is_none() {
                continue;
            }
            let hit_count = points.hit_count.map(|count| count.try_into().unwrap_or(usize::MAX));
            let data = QueryData {
                label: label.to_string(),
                time: Duration::from_nanos(totals.time),
                self_time: Duration::from_nanos(totals.self_time),
                number_of_cache_misses: totals.misses,
                number_of_cache_hits: hit_count.unwrap_or(points.hit_instants),
                invocation_count: totals.invocations,
                blocked_time: Duration::from_nanos(totals.blocked_time),
                incremental_load_time: Duration::from_nanos(totals.load_time),
                incremental_hashing_time: Duration::from_nanos(totals.hashing_time),
            };
            rows.push(LabelSummary { data, total_time: totals.coverage.total });
        }
        rows.sort_by(|a, b| {
            b.data.self_time.cmp(&a.data.self_time).then_with(|| a.data.label.cmp(&b.data.label))
        });
        artifact_sizes.sort_by(|a, b| a.label.cmp(&b.label));
        let phases =
            (self.has_named_query || self.unnamed_queries.is_some()).then_some(self.phases);
        Summary { rows, artifact_sizes, timeline, phases, findings }
    }
}

impl<const DETAILED: bool> Visitor for Summarizer<'_, DETAILED> {
    type Frame = Row;

    #[inline(always)]
    fn enter(&mut self, interval: &Interval, times: Times, parent: Option<&Row>) -> Row {
        let kind = self.labels.of(interval.raw.event_kind);
        let label = self.labels.of_event(interval.raw.event_id.to_string_id(), interval.index);
        if kind == Label::QUERY {
            if label == Label::UNKNOWN {
                let count = self.unnamed_queries.map_or(0, |affected| affected.count) + 1;
                self.unnamed_queries = Some(Affected { first_index: interval.index, count });
            } else {
                self.has_named_query = true;
            }
        }
        let mut phase = Phase::default();
        if DETAILED {
            let started = self.phase_started_by(kind).or(self.phase_started_by(label));
            phase = started.or(parent.map(|parent| parent.phase)).unwrap_or_default();
        }
        let row =
            Row { kind, label, phase, is_taken: self.matcher.takes(&self.labels, kind, label) };
        if !row.is_taken {
            return row;
        }

        let totals = label.slot(&mut self.totals);
        totals.has_interval = true;
        if DETAILED {
            totals.coverage.add(interval.raw.thread_id, &times.span);
        }
        if kind != Label::INCREMENTAL_HASHING {
            add(&mut totals.time, times.duration);
        }
        match kind {
            Label::QUERY | Label::GENERIC_ACTIVITY => {
                totals.invocations += 1;
                totals.misses += 1;
            }
            Label::QUERY_BLOCKED => add(&mut totals.blocked_time, times.duration),
            Label::INCREMENTAL_LOAD | Label::INCREMENTAL_HASHING => {}
            _ => totals.invocations += 1,
        }
        row
    }

    #[inline(always)]
    fn leave(&mut self, row: Row, own_time: u64) {
        let Row { kind, label, phase, is_taken: true } = row else { return };
        if DETAILED {
            add(self.phases.of(phase), own_time);
        }
        let totals = label.slot(&mut self.totals);
        add(&mut totals.self_time, own_time);
        match kind {
            Label::INCREMENTAL_LOAD => add(&mut totals.load_time, own_time),
            Label::INCREMENTAL_HASHING => add(&mut totals.hashing_time, own_time),
            _ => {}
        }
    }

    #[inline(always)]
    fn point(&mut self, index: usize, raw: &RawEvent) {
        // Nearly all of a profile with `all` events takes this path.
        if Some(raw.event_kind) == self.plain_hit_kind && raw.is_instant() {
            let label = self.labels.of_event(raw.event_id.to_string_id(), index);
            label.slot(&mut self.points).hit_instants += 1;
        } else {
            self.other_point(index, raw);
        }
    }
}

impl<const DETAILED: bool> Summarizer<'_, DETAILED> {
    #[inline]
    fn other_point(&mut self, index: usize, raw: &RawEvent) {
        let kind = self.labels.of(raw.event_kind);
        if kind == Label::CACHE_HIT && self.matcher.takes_all {
            self.plain_hit_kind = Some(raw.event_kind);
        }
        let counts = match kind {
            Label::CACHE_HIT => raw.is_instant(),
            Label::CACHE_HIT_COUNT | Label::ARTIFACT_SIZE => raw.is_integer(),
            _ => false,
        };
        if !counts {
            return;
        }
        let label = self.labels.of_event(raw.event_id.to_string_id(), index);
        if self.matcher.takes(&self.labels, kind, label) {
            let points = label.slot(&mut self.points);
            match kind {
                Label::CACHE_HIT => points.hit_instants += 1,
                Label::CACHE_HIT_COUNT => add(points.hit_count.get_or_insert(0), raw.value()),
                _ => add(points.artifact_size.get_or_insert(0), raw.value()),
            }
        }
    }
}
