//! What changed between two sets of runs.

use super::items::ComparableItems;
use super::measure::{row_of, sizes};
use super::runs::Runs;
use crate::by::By;
use crate::error::BuildError;
use crate::metric::Metric;
use crate::summary::ProfileSummary;
use analyzeme::{CounterInfo, Diff, DiffRow, Presence, Row, Run, Verdict};
use foldhash::HashSet;

const MINOR_SPAN_DIVISOR: u64 = 100;

/// What changed between two sets of runs. The [metric](Metric) is in the place of each time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// What all times are measured in.
    pub counter: CounterInfo,
    /// Each row. Where there are [`crates`](Self::crates), its key is `crate: key`.
    pub rows: Diff,
    /// What those are keyed by, such as `label`. Sizes go by `artifact`, and what is known only
    /// of whole processes by `crate`.
    pub key_name: &'static str,
    /// Each crate's total, if a side has several and the rows are not by crate already.
    pub crates: Option<Diff>,
    /// The artifact sizes of all crates by label, in the place of times.
    pub artifact_sizes: Diff,
    /// Each async span, with its mean duration in the place of its time, if the metric is time.
    pub spans: Vec<DiffRow>,
    /// A comparison of its own for each span that a gate judges.
    judged_spans: Vec<Diff>,
    /// False if the profiles are known to be of another program than rustc.
    #[doc(hidden)]
    pub may_be_of_rustc: bool,
}

impl Comparison {
    /// Pairs the rows of both sides. Two single crates are compared whatever their names.
    pub fn between(base: &Runs, change: &Runs) -> Result<Self, BuildError> {
        Self::of(Metric::Time, base, change)
    }

    /// As [`between`](Self::between), by any metric. It is an error if a side lacks that.
    pub fn of(metric: Metric, base: &Runs, change: &Runs) -> Result<Self, BuildError> {
        base.ensure_pairs_with(change)?;
        let totals = [base.totals(metric)?, change.totals(metric)?];
        let diff = |rows: &dyn Fn(&ProfileSummary) -> Vec<Row>| {
            Diff::between(&base.each(rows), &change.each(rows)).with_totals(&totals[0], &totals[1])
        };
        let crates = || diff(&|profile| vec![crate_row(metric, profile)]);

        let value = metric.in_rows(base.counter());
        let key_name = match metric {
            Metric::Size if base.by != By::Crate => "artifact",
            _ if value.is_some() => base.by.name(),
            _ => By::Crate.name(),
        };
        let is_by_crate = key_name == By::Crate.name();
        let pairs_by_crate =
            !is_by_crate && (base.has_several_crates() || change.has_several_crates());
        let profiles = base.profiles().chain(change.profiles());
        let comparable = value.map(|value| ComparableItems::of(profiles, value));
        let rows = |profile: &ProfileSummary| {
            let mut rows = match &comparable {
                None => sizes(profile).collect(),
                Some(comparable) if base.by == By::Item => {
                    profile.items.iter().map(|item| comparable.row(profile, item)).collect()
                }
                Some(_) => profile.rows().to_vec(),
            };
            for row in &mut rows {
                if let Some(value) = value.filter(|_| metric != Metric::Time) {
                    *row = row_of(&row.key, value(row));
                }
                if pairs_by_crate {
                    row.key = format!("{}: {}", profile.crate_name, row.key);
                }
            }
            rows
        };
        let all_sizes = |side: &Runs| {
            side.each(|profile| profile.artifact_sizes.iter().map(|it| row_of(&it.label, it.value)))
        };
        let rows = if is_by_crate { crates() } else { diff(&rows) };

        let has_several_crates = base.has_several_crates() || change.has_several_crates();
        let means = [base, change].map(|side| match metric {
            Metric::Time => side.span_means(has_several_crates),
            _ => Vec::new(),
        });
        let spans = Diff::between(&means[0], &means[1]).rows;
        let least_judged = rows.total.after.median / MINOR_SPAN_DIVISOR;
        let large =
            change.spans(has_several_crates).flatten().filter(|it| it.summed_time >= least_judged);
        let large = HashSet::from_iter(large.map(|span| span.key));
        let is_judged =
            |span: &&DiffRow| span.presence == Presence::Both && large.contains(&span.key);
        let on_its_own = |span: &DiffRow| {
            let times = |runs: &[Run]| Vec::from_iter(runs.iter().map(|it| it.time_of(&span.key)));
            Diff::new(vec![span.clone()], &times(&means[0]), &times(&means[1]))
        };
        Ok(Self {
            judged_spans: spans.iter().filter(is_judged).map(on_its_own).collect(),
            spans,
            may_be_of_rustc: change.may_be_of_rustc(),
            counter: metric.counter(base.counter()),
            rows,
            key_name,
            crates: pairs_by_crate.then(crates),
            artifact_sizes: Diff::between(&all_sizes(base), &all_sizes(change)),
        })
    }

    /// Whether the total, or the mean duration of any async span, grew by more than `limit` percent.
    ///
    /// Spans overlap, so they have no meaningful total, and a long one would hide the others. A
    /// span is not judged if its summed time is under 1% of the threads' total.
    pub fn judge(&self, limit: f64) -> Verdict {
        let spans = self.judged_spans.iter().map(|span| span.judge(limit));
        spans.fold(self.rows.judge(limit), Verdict::max)
    }

    /// The async spans for which [`judge`](Self::judge) gives [`Verdict::Above`].
    pub fn spans_above(&self, limit: f64) -> impl Iterator<Item = &DiffRow> {
        let above = self.judged_spans.iter().filter(move |it| it.judge(limit) == Verdict::Above);
        above.flat_map(|span| &span.rows)
    }
}

pub(super) fn crate_row(metric: Metric, profile: &ProfileSummary) -> Row {
    match metric {
        Metric::Time => profile.total(),
        _ => row_of(&profile.crate_name, metric.of(profile).unwrap_or(0)),
    }
}
