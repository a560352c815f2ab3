//! What an edit gains, and whether that is more than noise.

use analyzeme::{Diff, Spread};
use serde::Serialize;

/// The cost of a build, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Times {
    pub cpu_time: u64,
    pub wall_time: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    CpuTime,
    WallTime,
}

impl Times {
    pub(super) fn get(self, measure: Measure) -> u64 {
        match measure {
            Measure::CpuTime => self.cpu_time,
            Measure::WallTime => self.wall_time,
        }
    }

    pub(super) fn median(all: &[Self]) -> Option<Self> {
        let median = |measure| Spread::of(all.iter().map(|it| it.get(measure))).median;
        (!all.is_empty()).then(|| Self {
            cpu_time: median(Measure::CpuTime),
            wall_time: median(Measure::WallTime),
        })
    }
}

/// A measured gain. It is negative for a loss.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Gain {
    pub measure: Measure,
    /// The difference of the medians, in nanoseconds.
    pub time: i64,
    /// The same in percent of the unedited build.
    pub percent: f64,
    #[serde(skip)]
    pub(super) whole: u64,
    /// The ends of its 95% confidence interval, in percent.
    pub low: f64,
    pub high: f64,
    /// How many builds each side had.
    pub runs: usize,
}

impl Gain {
    /// Compares the times of some part of a build that takes `whole` in all. It needs two runs.
    ///
    /// The rest of the build is added to both sides as a constant. The interval is then in percent
    /// of the whole, and has only the noise of the part.
    pub(super) fn of_part(
        before: &[u64],
        after: &[u64],
        whole: u64,
        measure: Measure,
    ) -> Option<Self> {
        let rest = whole.saturating_sub(Spread::of(before.iter().copied()).median);
        let [before, after] =
            [before, after].map(|side| Vec::from_iter(side.iter().map(|it| it + rest)));
        let Diff { total, interval, .. } = Diff::<String>::new(Vec::new(), &before, &after);
        let (interval, time) = (interval?, -total.delta() as i64);
        Some(Self {
            measure,
            time,
            percent: -total.percent()?,
            low: -interval.high,
            high: -interval.low,
            whole: total.before.median,
            runs: before.len(),
        })
    }

    pub(super) fn between(before: &[Times], after: &[Times], measure: Measure) -> Option<Self> {
        let [before, after] =
            [before, after].map(|side| Vec::from_iter(side.iter().map(|it| it.get(measure))));
        Self::of_part(&before, &after, 0, measure)
    }

    /// Returns true if it is more than noise.
    pub fn is_shown(&self) -> bool {
        self.low > 0.0 && self.percent > 0.0
    }

    /// Returns true if measuring may stop early. Each look at the interval is a chance for noise to
    /// pass, so an early one needs a margin.
    pub(super) fn is_beyond_doubt(&self) -> bool {
        self.is_shown() && self.low >= self.percent / 3.0
    }

    /// Returns true if it is a loss that is more than noise.
    pub fn is_loss(&self) -> bool {
        self.high < 0.0
    }
}

#[test]
fn a_small_part_that_goes_is_a_gain_though_the_whole_is_noisy() {
    let part = Gain::of_part(&[28, 30, 33], &[0, 0, 0], 1000, Measure::CpuTime).unwrap();
    assert!(part.is_shown() && part.percent == 3.0 && part.high < 4.0, "{part:?}");
    let whole = Gain::of_part(&[930, 1000, 1100], &[902, 970, 1067], 0, Measure::CpuTime).unwrap();
    assert!(!whole.is_shown() && !whole.is_loss() && whole.percent == 3.0, "{whole:?}");
    assert_eq!(Gain::of_part(&[30], &[0], 1000, Measure::CpuTime), None);
}
