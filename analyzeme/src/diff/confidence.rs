//! Confidence intervals for a change that was measured in a few runs.

use distrs::StudentsT;
use serde::Serialize;

/// The range in which a change lies with 95% confidence, in percent of the base.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ConfidenceInterval {
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

/// The mean of one side's logarithms. Noise grows with a value, so it is uniform in the logarithms.
struct Mean {
    value: f64,
    variance: f64,
    /// The degrees of freedom.
    freedom: f64,
}

impl Mean {
    fn of(values: &[u64]) -> Option<Self> {
        if values.len() < 2 || values.contains(&0) {
            return None;
        }
        let (count, logs) = (values.len() as f64, values.iter().map(|&it| (it as f64).ln()));
        let value = logs.clone().sum::<f64>() / count;
        let squares: f64 = logs.map(|log| (log - value).powi(2)).sum();
        Some(Self { value, variance: squares / (count - 1.0) / count, freedom: count - 1.0 })
    }
}

impl ConfidenceInterval {
    /// Computes the interval by Welch's t-test, which allows unequal variances. Each side needs at
    /// least two runs.
    pub(crate) fn between(before: &[u64], after: &[u64]) -> Option<Self> {
        let (before, after) = (Mean::of(before)?, Mean::of(after)?);
        let variance = before.variance + after.variance;
        let part = |side: &Mean| (side.variance / variance).powi(2) / side.freedom;
        // Without any variance the quotient is NaN, which `max` ignores.
        let freedom = (1.0 / (part(&before) + part(&after))).max(1.0);
        let margin = StudentsT::ppf(0.975, freedom) * variance.sqrt();
        let percent = |margin: f64| (after.value - before.value + margin).exp_m1() * 100.0;
        Some(Self { low: percent(-margin), high: percent(margin) })
    }
}

#[test]
fn the_interval_is_welchs() {
    let ends = |before: &[u64], after: &[u64]| {
        ConfidenceInterval::between(before, after).map(|it| format!("{:.1} {:.1}", it.low, it.high))
    };
    // From SciPy's `ttest_ind(log(after), log(before), equal_var=False).confidence_interval()`.
    assert_eq!(ends(&[980, 1000, 1020], &[1150, 1200, 1300, 1210]).unwrap(), "12.4 31.1");
    assert_eq!(ends(&[100, 100], &[110, 120]).unwrap(), "-33.9 99.7");
    assert_eq!(ends(&[100, 100], &[110, 110, 110]).unwrap(), "10.0 10.0");
    assert_eq!(ends(&[100], &[110, 120]).or(ends(&[0, 1], &[1, 2])), None);
}
