//! The totals of one profile.

use super::find::earlier_run_of;
use super::kept::Floor;
use super::spans::SpansAndGauges;
use super::{
    BuildError, BuildFacts, CompilerStats, GaugeRow, Input, ItemRow, SpanRow, items, saved,
};
use crate::analysis::{ArtifactSize, OpenInterval, Overview, Row, Timeline};
use crate::compiler::{Details, Item, OwnerKind, Phases};
use crate::events::{Filter, ProfilingData};
use crate::finding::Finding;
use crate::metadata::{CounterInfo, Metadata};
use crate::strings::{ArgumentTexts, UNKNOWN};
use std::path::PathBuf;

/// What the rows of a summary are keyed by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum By {
    /// The activity or query.
    #[default]
    Label,
    /// The same, but the queries that rustc runs only to print query keys count for the activity
    /// that prints them, as they do by item.
    Activity,
    /// The [item of source code](ItemRow), or what the work is if it has none.
    Item,
    /// The crate.
    Crate,
    /// The thread id, followed by its name in brackets if it has one.
    Thread,
    /// The kind of event.
    Kind,
    /// The event's arguments, with commas between several.
    Arg,
}

impl By {
    /// Its name in lower case, such as `label`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Label => "label",
            Self::Activity => "activity",
            Self::Item => "item",
            Self::Crate => "crate",
            Self::Thread => "thread",
            Self::Kind => "kind",
            Self::Arg => "arg",
        }
    }

    /// Whether a saved summary can give such rows under `filter`, in place of its profile.
    #[doc(hidden)]
    pub fn saved_summary_suffices(self, filter: &Filter) -> bool {
        matches!(self, Self::Label | Self::Crate) && filter.is_plain()
    }
}

/// The totals of one profile. It serializes as a saved summary. What is optional here, a summary
/// that upstream saved does not have.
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
    /// A row for each label, by falling self time.
    pub labels: Vec<Row>,
    /// The sums of the `ArtifactSize` integers, by label.
    pub artifact_sizes: Vec<ArtifactSize>,
    /// When its threads were at work.
    pub timeline: Option<Timeline>,
    /// The self times by stage, for a profile with rustc's queries in it.
    pub phases: Option<Phases>,
    /// The damage that bears on these numbers.
    pub findings: Vec<Finding>,
    /// The intervals that never ended.
    pub open_intervals: Vec<OpenInterval>,
    /// Its async spans, by falling time.
    pub spans: Vec<SpanRow>,
    /// Its gauges, in order of label.
    pub gauges: Vec<GaugeRow>,
    /// Whether rows by item were asked of a profile of rustc that was recorded without query keys.
    pub lacks_query_keys: bool,
    /// Busy time and idle gaps, which upstream calls the total time.
    pub(super) thread_time: u64,
    /// The rows that were asked for, unless those are the labels.
    pub(super) grouped: Option<Vec<Row>>,
    /// The same with more facts, if they are by item.
    pub(super) items: Vec<ItemRow>,
    /// Present if those are only the largest, from a saved summary.
    pub(super) item_floor: Option<Floor>,
    pub(super) facts: BuildFacts,
    /// Which of a recording's earlier runs it belongs to.
    pub(super) earlier_run: Option<u32>,
    /// If not, all that is known is its [statistics](Self::stats).
    pub(super) has_events: bool,
}

impl ProfileSummary {
    pub(super) fn empty(input: &Input, crate_name: String) -> Self {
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
            has_events: true,
        }
    }

    /// The summary that an archive keeps: with the costliest items, and the `facts` of the build.
    #[doc(hidden)]
    pub fn to_keep(input: &Input, data: &ProfilingData, facts: &BuildFacts) -> Self {
        Self { facts: facts.clone(), ..Self::of(input, data, By::Item, &Filter::new()) }
    }

    /// Summarises `data`, which was opened from `input`.
    pub fn of(input: &Input, data: &ProfilingData, by: By, filter: &Filter) -> Self {
        let details = (by == By::Item).then(|| Details::of(input).ok()).flatten();
        Self::with_details(input, data, &details.unwrap_or_default(), by, filter)
    }

    fn with_details(
        input: &Input,
        data: &ProfilingData,
        details: &Details,
        by: By,
        filter: &Filter,
    ) -> Self {
        let Overview { labels, artifact_sizes, timeline, phases, findings, has_unnested } =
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
            ..Self::empty(input, input.crate_name(Some(data.metadata())))
        };
        // Such a filter hides from the walk the integers that tell of spans.
        if has_unnested || filter.limits_thread_or_time() {
            SpansAndGauges { spans: summary.spans, gauges: summary.gauges } =
                SpansAndGauges::of(data, by, filter);
        }
        summary.grouped = match by {
            By::Label => None,
            By::Crate => Some(vec![summary.total()]),
            By::Activity => Some(data.rows_by_label(&filter.hiding_naming())),
            By::Item => {
                let shares = items::shares(data, details, filter);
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
            By::Arg => {
                let mut texts = ArgumentTexts::new(data.strings());
                let rows = data.rows_by(filter, |it| texts.number(it.raw.event_id.to_string_id()));
                named(rows, |number| texts.text(number).to_string())
            }
        };
        summary.lacks_query_keys = by == By::Item
            && summary.items.iter().all(|item| item.kind != OwnerKind::Item)
            && lacks_query_keys(data);
        // Only rows by item depend on arguments.
        if by == By::Item && summary.rows().iter().any(|row| row.key == Item::OVERFLOW_PATH) {
            summary.findings = data.findings().to_vec();
        }
        summary
    }

    /// One for a profile; for a saved summary, one for each profile that went into it.
    pub(super) fn read(
        input: &Input,
        details: &Details,
        by: By,
        filter: &Filter,
    ) -> Result<Vec<Self>, BuildError> {
        let Some(mut parts) = saved::read(input)? else {
            return Ok(vec![Self::with_details(input, &input.open()?, details, by, filter)]);
        };
        for part in &mut parts {
            part.grouped = match by {
                By::Item if filter.is_plain() && !part.items.is_empty() => {
                    Some(part.items.iter().map(|item| item.row.clone()).collect())
                }
                _ if part.has_events && !by.saved_summary_suffices(filter) => {
                    return Err(BuildError::NeedsProfile { origin: input.origin() });
                }
                By::Crate => Some(vec![part.total()]),
                _ => None,
            };
        }
        Ok(parts)
    }

    /// The rows that were asked for, by falling self time.
    pub fn rows(&self) -> &[Row] {
        self.grouped.as_deref().unwrap_or(&self.labels)
    }

    /// The same with all that is known of each, if they are by item.
    pub fn items(&self) -> &[ItemRow] {
        &self.items
    }

    /// The whole profile as one row, under its crate's name.
    pub fn total(&self) -> Row {
        let mut total = Row::new(self.crate_name.clone());
        for row in &self.labels {
            total.add(row);
        }
        // The labels' total times overlap.
        Row { total_time: total.self_time, ..total }
    }

    /// Its rows, each with `crate: ` before its key if `names_crate`.
    pub(super) fn rows_among_others(&self, names_crate: bool) -> impl Iterator<Item = Row> {
        self.rows().iter().map(move |row| match names_crate {
            true => row.with_key(format!("{}: {}", self.crate_name, row.key)),
            false => row.clone(),
        })
    }
}

/// A failed compilation has named no query at all, whatever it was asked to record.
fn lacks_query_keys(data: &ProfilingData) -> bool {
    let queries = Filter::new().kind(measureme::rustc::QUERY_EVENT_KIND);
    data.is_of_rustc()
        && data.events(&queries).any(|query| query.label() != UNKNOWN)
        && data.events(&queries).all(|query| query.args().is_empty())
}

fn named<K>(rows: Vec<Row<K>>, name: impl Fn(K) -> String) -> Option<Vec<Row>> {
    let rename = |row: Row<K>| row.with_key(()).with_key(name(row.key));
    let mut rows: Vec<_> = rows.into_iter().map(rename).collect();
    Row::sort(&mut rows);
    Some(rows)
}
