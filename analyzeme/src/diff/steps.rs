//! Finds where a series of measurements moved to a new level and stayed there.
//!
//! This is change-point detection on the values' logarithms. Single outliers are flattened first.
//! The series is then split into the segments that fit it best, with a penalty for each split.
//! Segments that are too short to count as lasting are dropped, and the others compared with their
//! neighbours.

use super::Spread;
use std::ops::Range;

/// How many standard errors apart two levels must be.
const MIN_STANDARD_ERRORS: f64 = 4.0;
/// A level is the median of at most this many values, so that slow drift does not count as a step.
const LEVEL_WINDOW: usize = 20;

/// A lasting change of level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The index of the last value at the old level. Only a gradual change has values in between.
    pub start: usize,
    /// The index of the first value at the new level.
    pub position: usize,
    /// The median of the values just before the step.
    pub before: u64,
    /// The median of the values just after the step.
    pub after: u64,
}

impl Step {
    /// Finds the steps of at least `min_percent` in `values` that last for `min_length` values. At
    /// either end of the series, two are enough.
    ///
    /// ```
    /// let values = [100, 101, 170, 99, 100, 120, 121, 119, 120];
    /// let steps = analyzeme::Step::find(&values, 5.0, 3);
    /// assert_eq!((steps.len(), steps[0].position), (1, 5));
    /// ```
    pub fn find(values: &[u64], min_percent: f64, min_length: usize) -> Vec<Self> {
        let min_size = (min_percent / 100.0).ln_1p();
        // Counts have no noise, and without a floor a split would have no penalty.
        let noise = noise_of(values).max(min_size / 10.0).max(1e-6);
        let values = without_outliers(values, noise);
        let mut levels = level_segments(&values, noise);
        let is_at_end = |it: &Range<usize>| it.start == 0 || it.end == values.len();
        levels.retain(|it| it.len() >= if is_at_end(it) { 2 } else { min_length });

        let median = |range: Range<usize>| Spread::of(values[range].iter().copied()).median;
        let mut steps = Vec::new();
        for (old, new) in levels.iter().zip(levels.iter().skip(1)) {
            let before = median(old.end - old.len().min(LEVEL_WINDOW)..old.end);
            let after = median(new.start..new.start + new.len().min(LEVEL_WINDOW));
            let error = noise * (1.0 / old.len() as f64 + 1.0 / new.len() as f64).sqrt();
            let size = log(after) - log(before);
            if size.exp_m1().abs() * 100.0 >= min_percent
                && size.abs() >= MIN_STANDARD_ERRORS * error
            {
                // The step may already show in a segment that was dropped between the two levels.
                let shows_it = |&at: &usize| (log(values[at]) - log(before)) / size > 0.5;
                let earlier = (old.end..new.start).rev().take_while(shows_it).count();
                let position = new.start - earlier;
                steps.push(Self { start: position - 1, position, before, after });
            }
        }
        steps
    }

    /// Finds the steps of at least `min_percent` in values that have no noise, such as counts.
    ///
    /// Each such jump is a step, unless the next value undoes it. So is the sum of the smaller
    /// changes between two jumps.
    ///
    /// ```
    /// let values = [1000, 1500, 1000, 1004, 1008, 1012, 1100];
    /// let steps = analyzeme::Step::find_exact(&values, 1.0);
    /// assert!(steps.iter().map(|step| step.start..step.position).eq([0..5, 5..6]));
    /// ```
    pub fn find_exact(values: &[u64], min_percent: f64) -> Vec<Self> {
        let differ = |from: usize, to: usize| {
            let change = values[from].abs_diff(values[to]);
            change > 0 && change as f64 * 100.0 >= min_percent * values[from] as f64
        };
        let step = |start: usize, position: usize| Self {
            start,
            position,
            before: values[start],
            after: values[position],
        };
        let (mut steps, mut anchor, mut at) = (Vec::new(), 0, 0);
        while at < values.len() {
            let is_last = at + 1 == values.len();
            if !is_last && differ(at, at + 1) && at + 2 < values.len() && !differ(at, at + 2) {
                at += 2;
                continue;
            }
            if is_last || differ(at, at + 1) {
                steps.extend(differ(anchor, at).then(|| step(anchor, at)));
                steps.extend((!is_last).then(|| step(at, at + 1)));
                anchor = at + 1;
            }
            at += 1;
        }
        steps
    }

    /// Returns the step's size in percent of the previous level, or `None` if that is 0.
    pub fn percent(&self) -> Option<f64> {
        (self.before > 0).then(|| (self.after as f64 / self.before as f64 - 1.0) * 100.0)
    }
}

fn log(value: u64) -> f64 {
    (value.max(1) as f64).ln()
}

/// Estimates the standard deviation from the median distance between neighbours. Steps and outliers
/// are too few to move that.
fn noise_of(values: &[u64]) -> f64 {
    const MEDIAN_DISTANCE_OF_NORMALS: f64 = 0.954;
    let mut distances = Vec::from_iter(values.windows(2).map(|it| (log(it[1]) - log(it[0])).abs()));
    distances.sort_unstable_by(f64::total_cmp);
    distances.get(distances.len() / 2).map_or(0.0, |it| it / MEDIAN_DISTANCE_OF_NORMALS)
}

fn without_outliers(values: &[u64], noise: f64) -> Vec<u64> {
    let mut values = values.to_vec();
    let Some(last_start) = values.len().checked_sub(3) else { return values };
    for at in 0..values.len() {
        let start = at.saturating_sub(1).min(last_start);
        let usual = Spread::of(values[start..start + 3].iter().copied()).median;
        if (log(values[at]) - log(usual)).abs() > 3.0 * noise {
            values[at] = usual;
        }
    }
    values
}

/// Finds the splits that minimise squared error plus penalties, by dynamic programming.
///
/// A segment's squared error is Σx² − (Σx)²/n. The squares add up to the same however the series is
/// split, so only the second term is kept. A longer series has more places where chance alone
/// suggests a split, so the penalty grows with the logarithm of its length.
fn level_segments(values: &[u64], noise: f64) -> Vec<Range<usize>> {
    #[derive(Clone, Copy, Default)]
    struct Prefix {
        sum: f64,
        /// The cost of the best splits up to here.
        cost: f64,
        last_start: usize,
    }
    let penalty = noise.powi(2) * MIN_STANDARD_ERRORS.powi(2).max(4.0 * (values.len() as f64).ln());
    let mut prefixes = vec![Prefix::default()];
    for (end, &value) in (1..).zip(values) {
        let sum = prefixes[end - 1].sum + log(value) - log(values[0]);
        let mut best = Prefix { sum, cost: f64::INFINITY, last_start: 0 };
        for (start, earlier) in prefixes.iter().enumerate() {
            let cost = earlier.cost + penalty - (sum - earlier.sum).powi(2) / (end - start) as f64;
            if cost < best.cost {
                best = Prefix { sum, cost, last_start: start };
            }
        }
        prefixes.push(best);
    }
    let (mut segments, mut end) = (Vec::new(), values.len());
    while end > 0 {
        segments.push(prefixes[end].last_start..end);
        end = prefixes[end].last_start;
    }
    segments.reverse();
    segments
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 200 values around a million, within `noise` of it either way, and one outlier in 40.
    fn series(random: &mut fastrand::Rng, noise: f64, level: impl Fn(usize) -> f64) -> Vec<u64> {
        let value = |at| {
            let error = (0..3).map(|_| random.f64() * 2.0 - 1.0).sum::<f64>() / 3.0 * noise;
            let outlier = if at % 40 == 7 { 1.0 + random.f64() } else { 1.0 };
            (1e6 * level(at) * (1.0 + error) * outlier) as u64
        };
        (0..200).map(value).collect()
    }

    #[test]
    fn steps_are_found_among_noise_and_outliers() {
        let random = &mut fastrand::Rng::with_seed(1);
        for noise in [0.0, 0.03, 0.1].into_iter().cycle().take(150) {
            assert_eq!(Step::find(&series(random, noise, |_| 1.0), 5.0, 3), []);
            let (up, down) = (random.usize(10..90), random.usize(110..190));
            let level = |at| if (up..down).contains(&at) { 1.3 } else { 1.0 };
            let steps = Step::find(&series(random, noise, level), 5.0, 3);
            let is_near = |step: &Step, at: usize| step.position.abs_diff(at) <= 2;
            assert!(
                matches!(steps[..], [a, b] if is_near(&a, up) && is_near(&b, down)),
                "{steps:?}"
            );
        }
    }

    #[test]
    fn every_jump_of_an_exact_figure_is_a_step() {
        let places = |values: &[u64]| {
            Vec::from_iter(Step::find_exact(values, 1.0).iter().map(|step| step.position))
        };
        assert_eq!(places(&[100, 107, 118, 127, 140, 154]), [1, 2, 3, 4, 5]);
        assert_eq!(places(&[0, 5, 5, 3]), [1, 3]);
        for steady in [&[][..], &[7], &[100, 150, 100], &[1000, 1005, 1000, 1005]] {
            assert_eq!(places(steady), [0; 0]);
        }
    }

    #[test]
    fn exact_figures_give_exact_places() {
        let places = |values: &[u64]| {
            Vec::from_iter(Step::find(values, 1.0, 2).iter().map(|step| step.position))
        };
        assert_eq!(places(&[100, 100, 110, 110, 121, 121, 100, 100]), [2, 4, 6]);
        assert_eq!(places(&[100, 100, 100, 150, 150]), [3]);
        assert_eq!(places(&[0, 0, 5, 5]), [2]);
        for steady in [&[][..], &[7], &[100, 150], &[100, 100, 100, 150], &[1000, 1000, 1005, 1005]]
        {
            assert_eq!(places(steady), [0; 0]);
        }
    }
}
