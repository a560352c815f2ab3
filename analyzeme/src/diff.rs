//! Compares runs, and tells a change from noise.

use crate::AnalysisResults;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, Default)]
struct Cost {
    time: u64,
    count: u64,
}

/// The self time and count of each row in one run. A row's key may be a label or anything else.
#[derive(Clone, Debug, Default)]
pub struct Run(BTreeMap<String, Cost>);

impl Run {
    /// A run with no rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds to the row `key`.
    pub fn add(&mut self, key: impl Into<String>, self_time: u64, count: u64) {
        let cost = self.0.entry(key.into()).or_default();
        cost.time = cost.time.saturating_add(self_time);
        cost.count = cost.count.saturating_add(count);
    }

    fn total_time(&self) -> u64 {
        self.0.values().map(|cost| cost.time).fold(0, u64::saturating_add)
    }
}

impl From<&AnalysisResults> for Run {
    fn from(results: &AnalysisResults) -> Self {
        let mut run = Self::new();
        for row in &results.query_data {
            run.add(
                &row.label,
                row.self_time.as_nanos().try_into().unwrap_or(u64::MAX),
                row.invocation_count as u64,
            );
        }
        run
    }
}

/// One figure over several runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The least.
    pub min: u64,
    /// The middle one, or the mean of the middle two.
    pub median: u64,
    /// The greatest.
    pub max: u64,
    /// The number of runs.
    pub runs: usize,
}

impl Spread {
    /// The spread of `values`; zeros if there are none.
    pub fn of(values: impl IntoIterator<Item = u64>) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_unstable();
        let (Some(&min), Some(&max), runs) = (values.first(), values.last(), values.len()) else {
            return Self::default();
        };
        Self { min, median: values[(runs - 1) / 2].midpoint(values[runs / 2]), max, runs }
    }

    /// The greatest less the least.
    pub fn width(&self) -> u64 {
        self.max.saturating_sub(self.min)
    }
}

/// One figure on both sides of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// In the base's runs.
    pub before: Spread,
    /// In the changed runs.
    pub after: Spread,
}

impl Change {
    /// A figure that went from `before` to `after`.
    pub fn new(before: Spread, after: Spread) -> Self {
        Self { before, after }
    }

    /// The signed difference of the medians.
    pub fn delta(&self) -> i128 {
        i128::from(self.after.median) - i128::from(self.before.median)
    }

    /// The difference in percent of the base, unless that is 0.
    pub fn percent(&self) -> Option<f64> {
        (self.before.median > 0).then(|| self.delta() as f64 * 100.0 / self.before.median as f64)
    }

    /// Whether the sides are further apart than either is wide. `None` if a side has only one run,
    /// which says nothing about its spread.
    pub fn exceeds_spread(&self) -> Option<bool> {
        let Self { before, after } = self;
        let gap = before.min.saturating_sub(after.max).max(after.min.saturating_sub(before.max));
        (before.runs > 1 && after.runs > 1).then(|| gap > before.width().max(after.width()))
    }
}

/// Which sides of a comparison have a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    /// Both.
    Both,
    /// Only the change.
    New,
    /// Only the base.
    Gone,
}

/// One row of a [`Diff`]. In a run that lacks the row, it counts as 0.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DiffRow {
    /// The row's key.
    pub key: String,
    /// Which sides have it.
    pub presence: Presence,
    /// Its self time.
    pub time: Change,
    /// Its count.
    pub count: Change,
}

/// What differs between two sets of runs.
///
/// ```
/// use analyzeme::{Diff, Run};
///
/// let runs = |times: [u64; 3]| times.map(|time| {
///     let mut run = Run::new();
///     run.add("typeck", time, 1);
///     run
/// });
/// let diff = Diff::between(&runs([98, 100, 105]), &runs([148, 150, 151]));
/// assert_eq!(diff.rows[0].time.percent(), Some(50.0));
/// assert_eq!(diff.rows[0].time.exceeds_spread(), Some(true));
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The sum of all self times.
    pub total: Change,
    /// Every row, by falling size of its change in time, and then by falling time.
    pub rows: Vec<DiffRow>,
}

fn keys(runs: &[Run]) -> BTreeSet<&str> {
    runs.iter().flat_map(|run| run.0.keys().map(String::as_str)).collect()
}

fn spread_of(runs: &[Run], key: &str, figure: fn(&Cost) -> u64) -> Spread {
    Spread::of(runs.iter().map(|run| run.0.get(key).map_or(0, figure)))
}

impl Diff {
    /// Pairs the rows of both sides by key.
    pub fn between(base: &[Run], change: &[Run]) -> Self {
        let (base_keys, change_keys) = (keys(base), keys(change));
        let row = |&key: &&str| {
            let compare =
                |figure| Change::new(spread_of(base, key, figure), spread_of(change, key, figure));
            let presence = match (base_keys.contains(key), change_keys.contains(key)) {
                (false, _) => Presence::New,
                (_, false) => Presence::Gone,
                _ => Presence::Both,
            };
            DiffRow {
                key: key.to_owned(),
                presence,
                time: compare(|cost| cost.time),
                count: compare(|cost| cost.count),
            }
        };
        let mut rows: Vec<_> = base_keys.union(&change_keys).map(row).collect();
        rows.sort_by_key(|row| Reverse((row.time.delta().abs(), row.time.after.median)));
        let total = |runs: &[Run]| Spread::of(runs.iter().map(Run::total_time));
        Self { total: Change::new(total(base), total(change)), rows }
    }
}

/// One row of an [`Aggregate`]. In a run that lacks the row, it counts as 0.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AggregateRow {
    /// The row's key.
    pub key: String,
    /// Its self time.
    pub time: Spread,
    /// Its count.
    pub count: Spread,
}

/// The spread of each row over repeated runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Aggregate {
    /// The sum of all self times.
    pub total: Spread,
    /// Every row, by falling median time.
    pub rows: Vec<AggregateRow>,
}

impl Aggregate {
    /// Pairs the rows of all runs by key.
    pub fn of(runs: &[Run]) -> Self {
        let row = |key: &str| AggregateRow {
            key: key.to_owned(),
            time: spread_of(runs, key, |cost| cost.time),
            count: spread_of(runs, key, |cost| cost.count),
        };
        let mut rows: Vec<_> = keys(runs).into_iter().map(row).collect();
        rows.sort_by_key(|row| Reverse(row.time.median));
        Self { total: Spread::of(runs.iter().map(Run::total_time)), rows }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gap_wider_than_both_spreads_counts() {
        let verdict = |before: &[u64], after: &[u64]| {
            Change::new(Spread::of(before.to_vec()), Spread::of(after.to_vec())).exceeds_spread()
        };
        assert_eq!(verdict(&[100], &[500, 501]), None);
        assert_eq!(verdict(&[90, 110], &[105, 140]), Some(false));
        assert_eq!(verdict(&[90, 110], &[115, 120]), Some(false));
        assert_eq!(verdict(&[90, 110], &[131, 140]), Some(true));
        assert_eq!(verdict(&[90, 110], &[50, 60]), Some(true));
        assert_eq!(verdict(&[7, 7], &[7, 7]), Some(false));
        assert_eq!(Spread::of([9, 1, 4, 6]).median, 5);
    }
}
