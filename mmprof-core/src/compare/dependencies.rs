//! Compares the packages of two builds.
//!
//! A dependency is only timed, and its time may come from an earlier build on another machine. So
//! one that is the same on both sides is left out, and caching cannot affect the result. Any other
//! gets a row. Under a metric that needs a profiler, it is assumed to do as much work in a second
//! as the profiled crates did.

use super::runs::Runs;
use super::unprofiled::{DEPENDENCY_LABEL, Estimates, Unprofiled};
use crate::metric::Metric;
use crate::summary::{Amounts, TimedPackage};
use serde::Serialize;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

/// A changed dependency counts only if its time moved by this factor, and by `MIN_CHANGE`
/// nanoseconds. Two builds of the same code are up to a third apart.
const MIN_FACTOR: f64 = 1.5;
const MIN_CHANGE: u64 = 100_000_000;

/// A package from outside the workspace that differs between two builds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChangedDependency {
    /// The package's name.
    pub name: String,
    /// The differing versions in the base. An added package has none.
    pub versions_before: Vec<String>,
    /// The differing versions in the change. A removed package has none.
    pub versions_after: Vec<String>,
    /// The features that only the change has.
    pub added_features: Vec<String>,
    /// The features that only the base has.
    pub removed_features: Vec<String>,
    /// The nanoseconds that it took to build for the base.
    pub time_before: u64,
    /// The same for the change.
    pub time_after: u64,
    /// Whether it is in the totals. A changed or replaced package is left out if the change in time
    /// is within the noise.
    pub is_counted: bool,
}

/// Two sides, with a row for each dependency that counts.
pub(super) struct Paired<'a> {
    pub(super) base: Cow<'a, Runs>,
    pub(super) change: Cow<'a, Runs>,
    /// The dependencies that differ, by descending growth.
    pub(super) dependencies: Vec<ChangedDependency>,
}

impl<'a> Paired<'a> {
    pub(super) fn new(base: &'a Runs, change: &'a Runs) -> Self {
        let (mut sides, mut dependencies) =
            ([Cow::Borrowed(base), Cow::Borrowed(change)], Vec::new());
        let rates = [base, change].map(Rate::of);
        let unlike = unlike_packages(base, change);
        let sum = |packages: &mut dyn Iterator<Item = &&TimedPackage>| {
            packages.map(|it| it.amounts).fold(Amounts::default(), Amounts::and)
        };
        // Packages that replace others are judged together, as one that has changed.
        let one_sided = || unlike.values().filter(|it| it.iter().any(Vec::is_empty));
        let exchanged = [0, 1].map(|side| sum(&mut one_sided().flat_map(|it| &it[side])));
        let exchange_counts =
            exchanged.iter().any(|it| it.time == 0) || is_beyond_noise(exchanged, &rates);
        for (name, packages) in unlike {
            let amounts = packages.each_ref().map(|it| sum(&mut it.iter()));
            let is_counted = if packages.iter().any(Vec::is_empty) {
                exchange_counts
            } else {
                is_beyond_noise(amounts, &rates)
            };
            for side in (0..2).filter(|&side| is_counted && !packages[side].is_empty()) {
                sides[side].to_mut().add_to_each_run(Unprofiled {
                    name: format!("{name} (dependency)"),
                    label: DEPENDENCY_LABEL,
                    amounts: amounts[side],
                    estimates: rates[side].estimate(amounts[side].time),
                });
            }
            let [before, after] = packages
                .each_ref()
                .map(|it| BTreeSet::from_iter(it.iter().flat_map(|it| &it.features)));
            let [versions_before, versions_after] =
                packages.each_ref().map(|it| it.iter().map(|it| it.version.clone()).collect());
            dependencies.push(ChangedDependency {
                name,
                versions_before,
                versions_after,
                added_features: after.difference(&before).map(|&it| it.clone()).collect(),
                removed_features: before.difference(&after).map(|&it| it.clone()).collect(),
                time_before: amounts[0].time,
                time_after: amounts[1].time,
                is_counted,
            });
        }
        dependencies.sort_by_key(|it| {
            (!it.is_counted, i128::from(it.time_before) - i128::from(it.time_after))
        });
        let [base, change] = sides;
        Self { base, change, dependencies }
    }
}

/// Returns the packages that differ between the sides, by name.
fn unlike_packages<'a>(
    base: &'a Runs,
    change: &'a Runs,
) -> BTreeMap<String, [Vec<&'a TimedPackage>; 2]> {
    let mut by_name = BTreeMap::<_, [Vec<&TimedPackage>; 2]>::new();
    for (side, (ours, theirs)) in [(base, change), (change, base)].into_iter().enumerate() {
        // Without the other side's log, every package would seem to be new.
        for coverage in ours.coverages().filter(|it| {
            theirs.coverages().any(|other| other.group == it.group && other.times_dependencies())
        }) {
            for package in &coverage.dependencies {
                by_name.entry(coverage.qualify(&package.name)).or_default()[side].push(package);
            }
        }
    }
    let is_alike = |a: &TimedPackage, b: &TimedPackage| {
        // Logs of 12.2.0 have no fingerprints.
        let has_same_sources = match a.fingerprint.as_ref().zip(b.fingerprint.as_ref()) {
            Some((a, b)) => a == b,
            None => !a.is_local && !b.is_local,
        };
        a.version == b.version && a.features == b.features && has_same_sources
    };
    for [before, after] in by_name.values_mut() {
        let all_before = before.clone();
        before.retain(|a| !after.iter().any(|b| is_alike(a, b)));
        after.retain(|b| !all_before.iter().any(|a| is_alike(a, b)));
    }
    by_name.retain(|_, sides| sides.iter().any(|it| !it.is_empty()));
    by_name
}

/// Returns true if the times differ by more than noise, and by more than the machines' speeds do.
fn is_beyond_noise([before, after]: [Amounts; 2], rates: &[Rate; 2]) -> bool {
    let factor = after.time as f64 / before.time.max(1) as f64;
    let speed = rates[1].count / rates[0].count;
    let factors = [factor, if speed.is_normal() { factor * speed } else { factor }];
    after.time.abs_diff(before.time) >= MIN_CHANGE
        && (factors.iter().all(|&it| it > MIN_FACTOR)
            || factors.iter().all(|&it| it < 1.0 / MIN_FACTOR))
}

/// How much of each figure the profiled crates of a side have in a nanosecond.
struct Rate {
    counted: f64,
    count: f64,
    instructions: f64,
    size: f64,
}

impl Rate {
    fn of(side: &Runs) -> Self {
        let time = side.coverages().map(|it| it.profiled_time).fold(0, u64::saturating_add);
        let of = |metric| {
            side.totals(metric).ok().and_then(|it| it.first().copied()).unwrap_or(0) as f64
                / time.max(1) as f64
        };
        Self {
            counted: of(Metric::Time),
            count: of(Metric::Count),
            instructions: of(Metric::Instructions),
            size: of(Metric::Size),
        }
    }

    fn estimate(&self, time: u64) -> Estimates {
        let of = |rate: f64| (rate * time as f64) as u64;
        Estimates {
            counted: of(self.counted),
            count: of(self.count),
            instructions: of(self.instructions),
            size: of(self.size),
        }
    }
}
