//! What changed between two sets of runs.

use super::dependencies::{ChangedDependency, Paired};
use super::items::ComparableItems;
use super::measure::{Measured, sizes};
use super::row_key::RowKey;
use super::runs::Runs;
use super::settings::ChangedSetting;
use crate::by::By;
use crate::error::BuildError;
use crate::metric::Metric;
use crate::summary::{Incomplete, ProfileSummary};
use analyzeme::{CounterInfo, Diff, DiffRow, Presence, Row, Run, Verdict};
use foldhash::HashSet;

const MINOR_SPAN_DIVISOR: u64 = 100;

/// What changed between two sets of runs. Each row's value is the [metric](Metric).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The unit of all values but the artifact sizes.
    pub counter: CounterInfo,
    /// The rows. If there are [`crates`](Self::crates), each key includes its crate.
    pub rows: Diff<RowKey>,
    /// What the rows are keyed by, such as `label`. Sizes are keyed by `artifact`, and per-process
    /// metrics by `crate`.
    pub key_name: &'static str,
    /// Each crate's total, if a side has several and the rows are not by crate already.
    pub crates: Option<Diff<RowKey>>,
    /// The artifact sizes of all crates by label.
    pub artifact_sizes: Diff<RowKey>,
    /// Each async span, with its mean duration as its value, if the metric is time.
    pub spans: Vec<DiffRow<RowKey>>,
    /// The ways in which the sides were made or recorded differently.
    pub settings: Vec<ChangedSetting>,
    /// The dependencies that differ between the sides. Only these are in the totals.
    pub dependencies: Vec<ChangedDependency>,
    /// Why the base is incomplete, if it is.
    pub incomplete_base: Option<Incomplete>,
    /// Why the change is incomplete, if it is.
    pub incomplete_change: Option<Incomplete>,
    /// A separate comparison for each span that `judge` checks.
    judged_spans: Vec<Diff<RowKey>>,
    /// False if the profiles are known not to come from rustc.
    #[doc(hidden)]
    pub may_be_of_rustc: bool,
}

impl Comparison {
    /// Pairs the rows of both sides. Two single crates are compared whatever their names.
    pub fn between(base: &Runs, change: &Runs) -> Result<Self, BuildError> {
        Self::of(Metric::Time, base, change)
    }

    /// Like [`between`](Self::between), but for any metric. Fails if a side lacks the metric.
    pub fn of(metric: Metric, base: &Runs, change: &Runs) -> Result<Self, BuildError> {
        base.ensure_pairs_with(change)?;
        let Paired { base, change, dependencies } = Paired::new(base, change);
        let (base, change) = (&*base, &*change);
        let totals = [base.totals(metric)?, change.totals(metric)?];
        let diff = |by_crate, rows: &dyn Fn(&ProfileSummary) -> Vec<Measured<'_>>| {
            Diff::between(&base.measure(by_crate, rows), &change.measure(by_crate, rows))
        };
        let with_totals = |diff: Diff<RowKey>| diff.with_totals(&totals[0], &totals[1]);
        let crates = || with_totals(diff(false, &|it| vec![Measured::of_crate(metric, it)]));

        let value = metric.in_rows(base.counter());
        let key_name = match metric {
            Metric::Size if base.by != By::Crate => "artifact",
            _ if value.is_some() => base.by.name(),
            _ => By::Crate.name(),
        };
        let is_by_crate = key_name == By::Crate.name();
        let has_several_crates = base.has_several_crates() || change.has_several_crates();
        let pairs_by_crate = !is_by_crate && has_several_crates;
        let rows = match value {
            _ if is_by_crate => crates(),
            None => with_totals(diff(pairs_by_crate, &|profile| sizes(profile).collect())),
            Some(value) => {
                let items = ComparableItems::of(base.profiles().chain(change.profiles()), value);
                with_totals(diff(pairs_by_crate, &|profile| {
                    let measured = |name, row: &Row| {
                        let count = if metric == Metric::Time { row.count } else { 0 };
                        Measured { name, value: value(row), count }
                    };
                    if base.by == By::Item {
                        let rows = profile.items.iter();
                        return rows.map(|it| measured(items.key(profile, it), &it.row)).collect();
                    }
                    profile.rows().iter().map(|row| measured(&row.key, row)).collect()
                }))
            }
        };

        let means = [base, change].map(|side| match metric {
            Metric::Time => side.span_means(has_several_crates, |key| key),
            _ => Vec::new(),
        });
        let spans = Diff::between(&means[0], &means[1]).rows;
        let least_judged = rows.total.after.median / MINOR_SPAN_DIVISOR;
        let large = change
            .spans(has_several_crates)
            .flatten()
            .filter(|(_, it)| it.summed_time >= least_judged);
        let large = HashSet::from_iter(large.map(|(key, _)| key));
        let is_judged =
            |span: &&DiffRow<RowKey>| span.presence == Presence::Both && large.contains(&span.key);
        let on_its_own = |span: &DiffRow<RowKey>| {
            let times =
                |runs: &[Run<RowKey>]| Vec::from_iter(runs.iter().map(|it| it.value_of(&span.key)));
            Diff::new(vec![span.clone()], &times(&means[0]), &times(&means[1]))
        };
        Ok(Self {
            judged_spans: spans.iter().filter(is_judged).map(on_its_own).collect(),
            spans,
            settings: base.settings_changed_in(change),
            dependencies,
            incomplete_base: base.incomplete,
            incomplete_change: change.incomplete,
            may_be_of_rustc: change.may_be_of_rustc(),
            counter: metric.counter(base.counter()),
            rows,
            key_name,
            crates: pairs_by_crate.then(crates),
            artifact_sizes: diff(false, &|it| {
                it.artifact_sizes.iter().map(Measured::of_size).collect()
            }),
        })
    }

    /// Returns true if both sides are complete, and no setting differs that must match. Otherwise
    /// the totals say nothing about the code.
    pub fn is_of_like_builds(&self) -> bool {
        self.incomplete_base.or(self.incomplete_change).is_none()
            && !self.settings.iter().any(|it| it.must_match)
    }

    /// Judges whether the total, or any async span's mean duration, grew by over `limit` percent.
    ///
    /// Spans overlap, so they have no meaningful total, and a long one would hide the others. A
    /// span is not judged if its summed time is under 1% of the threads' total. A gate must also
    /// check [`is_of_like_builds`](Self::is_of_like_builds).
    pub fn judge(&self, limit: f64) -> Verdict {
        let spans = self.judged_spans.iter().map(|span| span.judge(limit));
        spans.fold(self.rows.judge(limit), Verdict::max)
    }

    /// Returns the async spans for which [`judge`](Self::judge) gives [`Verdict::Above`].
    pub fn spans_above(&self, limit: f64) -> impl Iterator<Item = &DiffRow<RowKey>> {
        let above = self.judged_spans.iter().filter(move |it| it.judge(limit) == Verdict::Above);
        above.flat_map(|span| &span.rows)
    }
}
