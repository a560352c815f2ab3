//! What changed between two sets of runs.

use super::kept::ComparableItems;
use super::metric::{row_of, sizes};
use super::{BuildError, By, Metric, ProfileSummary, Runs};
use crate::analysis::Row;
use crate::diff::Diff;
use crate::metadata::CounterInfo;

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
        Ok(Self {
            counter: metric.counter(base.counter()),
            rows: if is_by_crate { crates() } else { diff(&rows) },
            key_name,
            crates: pairs_by_crate.then(crates),
            artifact_sizes: Diff::between(&all_sizes(base), &all_sizes(change)),
        })
    }
}

pub(super) fn crate_row(metric: Metric, profile: &ProfileSummary) -> Row {
    match metric {
        Metric::Time => profile.total(),
        _ => row_of(&profile.crate_name, metric.of(profile).unwrap_or(0)),
    }
}
