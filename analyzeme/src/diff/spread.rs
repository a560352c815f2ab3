//! The range of a figure over several runs.

use serde::Serialize;

/// One figure over several runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The minimum.
    pub min: u64,
    /// The median. Of an even number of runs, it is the mean of the middle two.
    pub median: u64,
    /// The maximum.
    pub max: u64,
    /// The number of runs.
    pub runs: usize,
}

impl Spread {
    /// Returns the spread of `values`, or zeros if there are none.
    pub fn of(values: impl IntoIterator<Item = u64>) -> Self {
        let values = Vec::from_iter(values);
        Self::with_zeros(values.len(), values)
    }

    /// Returns the spread over `runs` runs. A run without a value counts as 0.
    pub(super) fn with_zeros(runs: usize, mut values: Vec<u64>) -> Self {
        let Some(last) = runs.checked_sub(1) else { return Self::default() };
        values.sort_unstable();
        let zeros = runs - values.len();
        let nth = |rank: usize| rank.checked_sub(zeros).map_or(0, |rank| values[rank]);
        Self { min: nth(0), median: nth(last / 2).midpoint(nth(runs / 2)), max: nth(last), runs }
    }

    /// Returns the maximum minus the minimum.
    pub fn width(&self) -> u64 {
        self.max.saturating_sub(self.min)
    }
}
