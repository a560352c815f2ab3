//! The totals of one profile.

use super::coverage::Coverage;
use super::kept::{BuildFacts, Floor};
use crate::by::By;
use crate::items::{ItemRow, shares};
use crate::recording::{CompilerStats, Input, earlier_run_of};
use crate::redact;
use analyzeme::unstable::{Details, OVERFLOW_PATH, Overview, OwnerKind, SpansAndGauges, UNKNOWN};
use analyzeme::{
    ArtifactSize, CounterInfo, Filter, Finding, GaugeRow, Metadata, OpenInterval, Phases,
    ProfilingData, Row, SpanRow, Timeline,
};
use std::path::PathBuf;

/// The totals of one profile. It serializes as a saved summary. The optional fields are `None` for
/// a summary that upstream saved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProfileSummary {
    /// The [path](Input::path) of the input that it came from.
    pub path: PathBuf,
    /// See [`Input::crate_name`].
    pub crate_name: String,
    /// What its times are measured in.
    pub counter: CounterInfo,
    /// The process that was recorded.
    pub metadata: Option<Metadata>,
    /// What was measured of that process, if `mmprof record` ran it.
    pub stats: Option<CompilerStats>,
    /// A row for each label, by descending self time.
    pub labels: Vec<Row>,
    /// The sums of the `ArtifactSize` integers, by label.
    pub artifact_sizes: Vec<ArtifactSize>,
    /// When its threads were busy.
    pub timeline: Option<Timeline>,
    /// The self times by stage, for a profile with rustc's queries in it.
    pub phases: Option<Phases>,
    /// The damage that affects these numbers.
    pub findings: Vec<Finding>,
    /// The intervals that never ended.
    pub open_intervals: Vec<OpenInterval>,
    /// The async spans, by descending time.
    pub spans: Vec<SpanRow>,
    /// The gauges, sorted by label.
    pub gauges: Vec<GaugeRow>,
    /// Whether rows by item were requested for a profile of rustc that was recorded without query
    /// keys.
    pub lacks_query_keys: bool,
    /// Busy time and idle gaps, which upstream calls the total time.
    pub(crate) thread_time: u64,
    /// The requested rows, unless they are by label.
    pub(crate) grouped: Option<Vec<Row>>,
    /// The requested rows with each item's details, if they are by item.
    pub(crate) items: Vec<ItemRow>,
    /// Present if `items` holds only the largest, because it comes from a saved summary.
    pub(crate) item_floor: Option<Floor>,
    pub(crate) facts: BuildFacts,
    /// Which of a recording's earlier runs it belongs to.
    pub(crate) earlier_run: Option<u32>,
    /// When it was taken, if it is a snapshot of a ring.
    pub(crate) snapshot_time: Option<u64>,
    /// False if only the process's [statistics](Self::stats) are known.
    pub(crate) has_events: bool,
    /// False for a unit or a dependency that a comparison knows only from the log.
    pub(crate) is_profiled: bool,
    /// The [group](Input::in_group) of its input.
    pub(crate) group: Option<String>,
    /// A digest of the filter that selected its events, if there was one.
    pub(crate) filter: Option<String>,
    /// What the logs of its run say. Only the first profile of a run has these.
    pub(crate) coverages: Vec<Coverage>,
}

impl ProfileSummary {
    pub(crate) fn empty(input: &Input, crate_name: String) -> Self {
        Self {
            path: input.path().to_owned(),
            crate_name,
            counter: CounterInfo::default(),
            metadata: None,
            stats: None,
            labels: Vec::new(),
            artifact_sizes: Vec::new(),
            timeline: None,
            phases: None,
            findings: Vec::new(),
            open_intervals: Vec::new(),
            spans: Vec::new(),
            gauges: Vec::new(),
            lacks_query_keys: false,
            thread_time: 0,
            grouped: None,
            items: Vec::new(),
            item_floor: None,
            facts: BuildFacts::default(),
            earlier_run: earlier_run_of(input.path()),
            snapshot_time: None,
            has_events: true,
            is_profiled: true,
            group: input.group().map(String::from),
            filter: None,
            coverages: Vec::new(),
        }
    }

    /// Creates the summary that an archive keeps: with the costliest items, and the `facts` of the
    /// build.
    #[doc(hidden)]
    pub fn to_keep(input: &Input, data: &ProfilingData, facts: &BuildFacts) -> Self {
        Self { facts: facts.clone(), ..Self::of(input, data, By::Item, &Filter::new()) }
    }

    /// Summarises `data`, which was opened from `input`.
    pub fn of(input: &Input, data: &ProfilingData, by: By, filter: &Filter) -> Self {
        let details = (by == By::Item).then(|| input.details().ok()).flatten();
        Self::with_details(input, data, &details.unwrap_or_default(), by, filter)
    }

    pub(crate) fn with_details(
        input: &Input,
        data: &ProfilingData,
        details: &Details,
        by: By,
        filter: &Filter,
    ) -> Self {
        let Overview { labels, artifact_sizes, timeline, phases, findings, has_unnested, .. } =
            data.overview(filter);
        let mut summary = Self {
            counter: data.counter().clone(),
            metadata: Some(data.metadata().clone()),
            stats: input.stats(),
            labels,
            artifact_sizes,
            thread_time: timeline.thread_time(),
            timeline: Some(timeline),
            phases,
            findings,
            open_intervals: data.open_intervals(),
            snapshot_time: data.ring_coverage().map(|it| it.to),
            filter: (!filter.matches_everything())
                .then(|| redact::digest([&*format!("{filter:?}")])),
            ..Self::empty(input, input.crate_name(Some(data.metadata())))
        };
        summary.redact();
        // With such a filter, the overview misses the integer events that describe spans.
        if has_unnested || filter.limits_thread_or_time() {
            SpansAndGauges { spans: summary.spans, gauges: summary.gauges } =
                SpansAndGauges::of(data, by == By::Arg, filter);
        }
        summary.grouped = match by {
            By::Label => None,
            By::Crate => Some(vec![summary.total()]),
            By::Activity => Some(data.rows_by_label(&filter.hiding_naming())),
            By::Item => {
                let shares = shares(data, details, filter);
                summary.items = ItemRow::merge(shares.iter().map(|share| &share.item));
                Some(summary.items.iter().map(|item| item.row.clone()).collect())
            }
            By::Thread => named(data.rows_by(filter, |event| event.thread_id()), |id| {
                match data.thread_name(id) {
                    Some(name) => format!("{id} ({name})"),
                    None => id.to_string(),
                }
            }),
            By::Kind => named(data.rows_by(filter, |event| event.kind()), String::from),
            By::Arg => Some(data.rows_by_arguments(filter)),
        };
        summary.lacks_query_keys = by == By::Item
            && summary.items.iter().all(|item| item.kind != OwnerKind::Item)
            && lacks_query_keys(data);
        // Only rows by item depend on arguments.
        if by == By::Item && summary.rows().iter().any(|row| row.key == OVERFLOW_PATH) {
            summary.findings = data.findings().to_vec();
        }
        summary
    }

    /// Removes what may not be shared from the command and the open intervals.
    pub(super) fn redact(&mut self) {
        if let Some(metadata) = &mut self.metadata {
            metadata.cmd = redact::command(&metadata.cmd);
        }
        if self.phases.is_some() {
            self.open_intervals.iter_mut().flat_map(|it| &mut it.args).for_each(redact::key_in);
        }
    }

    /// Returns the requested rows, by descending self time.
    pub fn rows(&self) -> &[Row] {
        self.grouped.as_deref().unwrap_or(&self.labels)
    }

    /// Returns the rows with each item's details, if they are by item.
    pub fn items(&self) -> &[ItemRow] {
        &self.items
    }

    /// Returns the whole profile as one row, under its crate's name.
    pub fn total(&self) -> Row {
        let mut total = Row::new(self.crate_name.clone());
        for row in &self.labels {
            total.add(row);
        }
        // The labels' total times overlap.
        total.total_time = total.self_time;
        total
    }

    /// Returns false if the profile is known not to come from rustc. Upstream's summaries do not
    /// say.
    #[doc(hidden)]
    pub fn may_be_of_rustc(&self) -> bool {
        self.phases.is_some() || self.timeline.is_none()
    }

    /// Returns the rows, with `crate: ` before each key if `names_crate` is set.
    pub(crate) fn rows_among_others(&self, names_crate: bool) -> impl Iterator<Item = Row> {
        self.rows().iter().map(move |row| match names_crate {
            true => row.with_key(format!("{}: {}", self.crate_name, row.key)),
            false => row.clone(),
        })
    }
}

/// Returns true if rustc recorded queries without keys. A failed compilation names no query at all,
/// whatever it was asked to record, so it does not count.
fn lacks_query_keys(data: &ProfilingData) -> bool {
    let queries = Filter::new().kind(measureme::rustc::QUERY_EVENT_KIND);
    data.is_of_rustc()
        && data.events(&queries).any(|query| query.label() != UNKNOWN)
        && data.events(&queries).all(|query| query.args().is_empty())
}

fn named<K>(rows: Vec<Row<K>>, name: impl Fn(K) -> String) -> Option<Vec<Row>> {
    let rename = |row: Row<K>| row.with_key(()).with_key(name(row.key));
    Some(Row::merge(rows.into_iter().map(rename)))
}
