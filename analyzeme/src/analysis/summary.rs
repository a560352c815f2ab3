//! Totals by label.

use super::tally::Tally;
use super::walk::{SelfTime, Visit, Visitor, Walked, walk};
use super::{AnalysisResults, ArtifactSize, Needs, Row, Summary, Timeline};
use crate::events::{Filter, ProfilingData};
use crate::finding::Finding;
use crate::rustc::{Meaning, Phase, PhaseTimes, Phases, Role};
use crate::strings::{Label, Strings};

/// The result of one pass over a profile. [`Summary`] is its public view.
#[doc(hidden)]
pub struct Overview {
    pub labels: Vec<Row>,
    pub artifact_sizes: Vec<ArtifactSize>,
    pub timeline: Timeline,
    pub phases: Option<Phases>,
    pub findings: Vec<Finding>,
    /// Whether there are spans or gauges.
    pub has_unnested: bool,
}

impl ProfilingData {
    /// Like [`analysis`](Self::analysis), with upstream's signature.
    pub fn perform_analysis(self) -> AnalysisResults {
        self.analysis()
    }

    /// Returns the totals of each label.
    pub fn analysis(&self) -> AnalysisResults {
        self.summary(&Filter::new()).into_results()
    }

    /// Returns the totals of each label that matches `filter`, with the timeline and the findings.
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
        let Overview { labels, artifact_sizes, timeline, phases, findings, .. } =
            self.overview(filter);
        let rows = labels.into_iter().map(Into::into).collect();
        Summary { rows, artifact_sizes, timeline, phases, findings }
    }

    /// Returns a row for each label that matches `filter`, sorted by descending self time and then
    /// by label.
    pub fn rows_by_label(&self, filter: &Filter) -> Vec<Row> {
        self.overview(filter).labels
    }

    #[doc(hidden)]
    pub fn overview(&self, filter: &Filter) -> Overview {
        let strings = self.strings();
        let new_summarizer = || Summarizer {
            strings,
            tally: Tally::default(),
            phases: PhaseTimes::default(),
            meanings: Vec::new(),
        };
        let Walked { visitor, timeline, found, points, .. } =
            walk(self, filter, Needs { points: true, ..Needs::LABELS }, new_summarizer);

        let (mut labels, mut artifact_sizes) = (Vec::new(), Vec::new());
        for number in 0..visitor.tally.len().max(points.len()) {
            let text = || strings.text_of(Label::numbered(number)).to_string();
            let points = points.get(number).copied().unwrap_or_default();
            if let Some(value) = points.artifact_size {
                artifact_sizes.push(ArtifactSize { label: text(), value });
            }
            let row = match (visitor.tally.row(number), points.cache_hits()) {
                (Some(row), _) => row.with_key(text()),
                (None, Some(_)) => Row::new(text()),
                (None, None) => continue,
            };
            labels.push(Row { cache_hits: points.cache_hits().unwrap_or(0), ..row });
        }
        Row::sort(&mut labels);
        artifact_sizes.sort_by(|a, b| a.label.cmp(&b.label));
        // `is_of_rustc` may scan the events, so skip it for other programs.
        let may_be_rustc = found.has_queries() || self.arguments().asks_for_self_profile();
        let phases = (may_be_rustc && self.is_of_rustc()).then_some(visitor.phases.into());
        let (has_unnested, findings) = (found.has_unnested, self.findings_with(found.faults));
        Overview { labels, artifact_sizes, timeline, phases, findings, has_unnested }
    }
}

struct Summarizer<'a> {
    strings: Strings<'a>,
    tally: Tally,
    phases: PhaseTimes,
    /// A cache, indexed by label number.
    meanings: Vec<Option<Meaning>>,
}

#[derive(Clone, Copy)]
struct Open {
    kind: Label,
    label: Label,
    /// The phase that the interval's children inherit.
    phase: Phase,
    /// The phase that is charged with the interval's self time.
    own_phase: Phase,
    is_selected: bool,
}

impl Summarizer<'_> {
    #[inline(always)]
    fn meaning_of(&mut self, name: Label) -> Meaning {
        match self.meanings.get(name.number()) {
            Some(&Some(meaning)) => meaning,
            _ => self.look_up(name),
        }
    }

    #[cold]
    fn look_up(&mut self, name: Label) -> Meaning {
        *name.slot(&mut self.meanings).insert(Meaning::of(&self.strings.text_of(name)))
    }
}

impl Visitor for Summarizer<'_> {
    type Frame = Open;

    #[inline(always)]
    fn enter(&mut self, visit: Visit<'_>, parent: Option<&Open>) -> Open {
        let (kind, label) = (visit.interval.kind, visit.interval.label);
        let outer = parent.map_or(Phase::default(), |parent| parent.phase);
        let meaning = self.meaning_of(label);
        let mut phase = meaning.phase.unwrap_or(outer);
        let mut is_run = true;
        if !kind.is_plain_work() {
            phase = self.meaning_of(kind).phase.unwrap_or(phase);
            is_run = ![Label::QUERY_BLOCKED, Label::INCREMENTAL_LOAD, Label::INCREMENTAL_HASHING]
                .contains(&kind);
        }
        if visit.is_selected {
            self.tally.enter(label.number(), &visit).count(&visit, is_run);
        }
        let own_phase = if meaning.role == Role::Waits { Phase::Waiting } else { phase };
        Open { kind, label, phase, own_phase, is_selected: visit.is_selected }
    }

    #[inline(always)]
    fn account(&mut self, open: Open, change: SelfTime) {
        if open.is_selected {
            change.apply(self.phases.of(open.own_phase));
            self.tally.account(open.label.number(), open.kind, change);
        }
    }
}
