//! Compares runs, and tells a change from noise.

mod confidence;
mod spread;
mod steps;

pub use confidence::ConfidenceInterval;
pub use spread::Spread;
pub use steps::Step;

use crate::analysis::{AnalysisResults, Row};
use foldhash::HashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::hash::Hash;

/// The measurements of one run, by key.
///
/// A value may be a time, a size or any other amount. All runs that are compared must use one unit.
#[derive(Clone, Debug)]
pub struct Run<K = String>(HashMap<K, Measurement>);

#[derive(Clone, Copy, Debug, Default)]
struct Measurement {
    value: u64,
    count: u64,
}

impl<K> Default for Run<K> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl Run {
    /// Creates a run with no rows. For keys that are not `String`s, use `default`.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<K: Eq + Hash> Run<K> {
    /// Adds `value` and `count` to the row `key`.
    pub fn add(&mut self, key: impl Into<K>, value: u64, count: u64) {
        let sum = self.0.entry(key.into()).or_default();
        sum.value = sum.value.saturating_add(value);
        sum.count = sum.count.saturating_add(count);
    }

    /// Returns the value of the row `key`, or 0.
    #[doc(hidden)]
    pub fn value_of(&self, key: &K) -> u64 {
        self.0.get(key).map_or(0, |row| row.value)
    }

    fn total(&self) -> u64 {
        self.0.values().map(|row| row.value).fold(0, u64::saturating_add)
    }
}

/// Takes each row's self time as its value.
impl FromIterator<Row> for Run {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        let mut run = Self::new();
        for row in rows {
            run.add(row.key, row.self_time, row.count);
        }
        run
    }
}

impl From<&AnalysisResults> for Run {
    fn from(results: &AnalysisResults) -> Self {
        results.query_data.iter().map(Row::from).collect()
    }
}

/// One figure on both sides of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The figure in the base's runs.
    pub before: Spread,
    /// The figure in the changed runs.
    pub after: Spread,
}

impl Change {
    /// Creates a change from `before` to `after`.
    pub fn new(before: Spread, after: Spread) -> Self {
        Self { before, after }
    }

    /// Returns the signed difference of the medians.
    pub fn delta(&self) -> i128 {
        i128::from(self.after.median) - i128::from(self.before.median)
    }

    /// Returns the difference in percent of the base, or `None` if the base is 0.
    pub fn percent(&self) -> Option<f64> {
        (self.before.median > 0).then(|| self.delta() as f64 * 100.0 / self.before.median as f64)
    }

    /// Returns whether the gap between the sides is wider than either spread, or `None` if a side
    /// has only one run.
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
    /// Both sides have the row.
    Both,
    /// Only the change has it.
    New,
    /// Only the base has it.
    Gone,
}

/// One row of a [`Diff`]. In a run that lacks the row, it counts as 0.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DiffRow<K = String> {
    /// The row's key.
    pub key: K,
    /// Which sides have it.
    pub presence: Presence,
    /// The change in the row's value. It serializes as `time`.
    #[serde(rename = "time")]
    pub value: Change,
    /// The change in the row's count.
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
/// assert_eq!(diff.rows[0].value.percent(), Some(50.0));
/// assert_eq!(diff.rows[0].value.exceeds_spread(), Some(true));
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff<K = String> {
    /// The sum of all values.
    pub total: Change,
    /// The confidence interval of the total's change, if each side has two runs or more.
    pub interval: Option<ConfidenceInterval>,
    /// Every row, with the largest change first, and then in descending order of value.
    pub rows: Vec<DiffRow<K>>,
}

/// The rows of several runs, grouped by key. Runs may share few keys, so missing rows are not
/// stored.
struct ByKey<'a, K> {
    runs: &'a [Run<K>],
    rows: HashMap<&'a K, Vec<Measurement>>,
}

impl<'a, K: Eq + Hash> ByKey<'a, K> {
    fn of(runs: &'a [Run<K>]) -> Self {
        let mut rows = HashMap::<_, Vec<_>>::default();
        for (key, &row) in runs.iter().flat_map(|run| &run.0) {
            rows.entry(key).or_default().push(row);
        }
        Self { runs, rows }
    }

    fn spread(&self, key: &K, figure: fn(&Measurement) -> u64) -> Spread {
        let rows = self.rows.get(key).into_iter().flatten();
        Spread::with_zeros(self.runs.len(), rows.map(figure).collect())
    }

    fn totals(&self) -> Vec<u64> {
        self.runs.iter().map(Run::total).collect()
    }
}

impl<K: Clone + Hash + Ord> Diff<K> {
    /// Pairs the rows of both sides by key.
    pub fn between(base: &[Run<K>], change: &[Run<K>]) -> Self {
        let (base, change) = (ByKey::of(base), ByKey::of(change));
        let row = |&key: &&K| {
            let compare =
                |figure| Change::new(base.spread(key, figure), change.spread(key, figure));
            let presence = match (base.rows.contains_key(key), change.rows.contains_key(key)) {
                (false, _) => Presence::New,
                (_, false) => Presence::Gone,
                _ => Presence::Both,
            };
            DiffRow {
                key: key.clone(),
                presence,
                value: compare(|row| row.value),
                count: compare(|row| row.count),
            }
        };
        let new_keys = change.rows.keys().filter(|key| !base.rows.contains_key(*key));
        let mut rows: Vec<_> = base.rows.keys().chain(new_keys).map(row).collect();
        let rank = |row: &DiffRow<K>| Reverse((row.value.delta().abs(), row.value.after.median));
        rows.sort_unstable_by(|a, b| rank(a).cmp(&rank(b)).then_with(|| a.key.cmp(&b.key)));
        Self::new(rows, &base.totals(), &change.totals())
    }

    #[doc(hidden)]
    pub fn new(rows: Vec<DiffRow<K>>, before: &[u64], after: &[u64]) -> Self {
        let total = Change::new(Spread::of(before.to_vec()), Spread::of(after.to_vec()));
        Self { total, interval: ConfidenceInterval::between(before, after), rows }
    }

    /// Replaces the totals, for a figure whose total is not the sum of its rows.
    #[doc(hidden)]
    pub fn with_totals(self, before: &[u64], after: &[u64]) -> Self {
        Self::new(self.rows, before, after)
    }

    /// Decides whether the total grew by more than `limit` percent.
    pub fn judge(&self, limit: f64) -> Verdict {
        if !self.total.percent().map_or(self.total.delta() > 0, |percent| percent > limit) {
            Verdict::Within
        } else if self.interval.is_some_and(|interval| interval.low <= limit) {
            Verdict::Uncertain
        } else {
            Verdict::Above
        }
    }
}

/// Whether a total grew by more than a limit. Worse verdicts are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// The median grew by no more than the limit.
    Within,
    /// The median grew by more, but the runs vary too much to be sure.
    Uncertain,
    /// The whole [interval](ConfidenceInterval) is above the limit, or the median is if there is
    /// none.
    Above,
}

/// One row of an [`Aggregate`]. In a run that lacks the row, it counts as 0.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AggregateRow {
    /// The row's key.
    pub key: String,
    /// The spread of the row's value. It serializes as `time`.
    #[serde(rename = "time")]
    pub value: Spread,
    /// The spread of the row's count.
    pub count: Spread,
}

/// The spread of each row over repeated runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Aggregate {
    /// The sum of all values.
    pub total: Spread,
    /// Every row, in descending order of median value.
    pub rows: Vec<AggregateRow>,
}

impl Aggregate {
    /// Pairs the rows of all runs by key.
    pub fn of(runs: &[Run]) -> Self {
        let runs = ByKey::of(runs);
        let row = |&key: &&String| AggregateRow {
            key: key.clone(),
            value: runs.spread(key, |row| row.value),
            count: runs.spread(key, |row| row.count),
        };
        let mut rows: Vec<_> = runs.rows.keys().map(row).collect();
        rows.sort_unstable_by(|a, b| b.value.median.cmp(&a.value.median).then(a.key.cmp(&b.key)));
        Self { total: Spread::of(runs.totals()), rows }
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

    #[test]
    fn a_run_without_the_row_counts_as_zero() {
        for zeros in 0..6 {
            let spelled_out = Spread::of([7, 3, 9].into_iter().chain(vec![0; zeros]));
            assert_eq!(Spread::with_zeros(3 + zeros, vec![7, 3, 9]), spelled_out);
        }
    }
}
