//! Repeated builds.

use super::measure::Measured;
use super::row_key::RowKey;
use super::unprofiled::Unprofiled;
use crate::by::By;
use crate::error::{BuildError, ensure_same_counter};
use crate::metric::Metric;
use crate::recording::CompilerUnit;
use crate::summary::{BuildSummary, Coverage, Incomplete, ProfileSummary};
use analyzeme::{Aggregate, AggregateRow, CounterInfo, Run, SpanRow};
use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

/// One or more runs of the same build: a side of a [`Comparison`](crate::Comparison).
#[derive(Clone, Debug)]
pub struct Runs {
    pub(super) by: By,
    counter: CounterInfo,
    /// The profiles of each run, and its units that have none.
    runs: Vec<Vec<ProfileSummary>>,
    pub(super) incomplete: Option<Incomplete>,
    left_out: usize,
}

/// Identifies a compilation across runs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Compilation {
    crate_name: String,
    disambiguator: Option<String>,
}

impl Compilation {
    fn of(profile: &ProfileSummary) -> Self {
        let unit = profile.metadata.as_ref().and_then(CompilerUnit::of);
        let recorded = || profile.stats.as_ref()?.disambiguator.clone();
        let disambiguator = unit.and_then(|unit| unit.disambiguator).or_else(recorded);
        Self { crate_name: profile.crate_name.clone(), disambiguator }
    }
}

/// A summary is one run, unless `mmprof record --runs` made several. Processes of one name, such
/// as the workers of a pool, add up.
impl From<BuildSummary> for Runs {
    fn from(summary: BuildSummary) -> Self {
        let incomplete = summary.why_incomplete();
        let BuildSummary { by, counter, profiles, .. } = summary;
        let compilations =
            |run: &[ProfileSummary]| BTreeSet::from_iter(run.iter().map(Compilation::of)).len();
        let all_compilations = compilations(&profiles);
        let mut by_number = BTreeMap::<Option<u32>, Vec<ProfileSummary>>::new();
        for profile in profiles {
            by_number.entry(profile.earlier_run).or_default().push(profile);
        }

        // A run that lacks a compilation would look like a fast one.
        let (mut runs, mut partial): (Vec<_>, Vec<_>) =
            by_number.into_values().partition(|run| compilations(run) == all_compilations);
        if runs.is_empty() && !partial.is_empty() {
            runs.push(partial.remove(0));
        }
        for run in &mut runs {
            let units = run.iter().flat_map(|it| &it.coverages).flat_map(Unprofiled::units_of);
            run.extend(Vec::from_iter(units.map(|unit| unit.into_summary(by, &counter))));
        }
        Self { by, counter, runs, incomplete, left_out: partial.iter().map(Vec::len).sum() }
    }
}

impl Runs {
    /// Adds more runs, which must have the same counter and kind of rows.
    pub fn add(&mut self, more: Runs) -> Result<(), BuildError> {
        self.ensure_pairs_with(&more)?;
        self.runs.extend(more.runs);
        self.incomplete = self.incomplete.or(more.incomplete);
        self.left_out += more.left_out;
        Ok(())
    }

    /// Returns the number of runs.
    pub fn count(&self) -> usize {
        self.runs.len()
    }

    /// Returns how many profiles are left out because their run lacks a crate that another has.
    pub fn left_out(&self) -> usize {
        self.left_out
    }

    /// Returns whether every summary [was complete](BuildSummary::is_complete).
    pub fn is_complete(&self) -> bool {
        self.incomplete.is_none()
    }

    /// Returns the counter that all times are measured in.
    pub fn counter(&self) -> &CounterInfo {
        &self.counter
    }

    /// Returns the counter that `metric` is [measured](Self::totals) in.
    pub fn counter_of(&self, metric: Metric) -> CounterInfo {
        metric.counter(&self.counter)
    }

    /// Returns the total of `metric` for each run. Fails if a run lacks it.
    pub fn totals(&self, metric: Metric) -> Result<Vec<u64>, BuildError> {
        let lacks = || BuildError::LacksMetric { metric };
        let total = |run: &Vec<ProfileSummary>| {
            let values: Option<Vec<_>> = run.iter().map(|profile| metric.of(profile)).collect();
            // Some compilations write no artifact, but a whole build does.
            let total = values.map(|values| metric.over(values.into_iter()));
            total.filter(|&total| total > 0 || metric != Metric::Size).ok_or_else(lacks)
        };
        self.runs.iter().map(total).collect()
    }

    /// Returns the profiles of the first run whose crate's name no other has.
    pub(super) fn unique_profiles(&self) -> BTreeMap<&str, &ProfileSummary> {
        let mut by_name = BTreeMap::new();
        for profile in self.runs.first().into_iter().flatten().filter(|it| it.is_profiled) {
            by_name
                .entry(&*profile.crate_name)
                .and_modify(|it| *it = None)
                .or_insert(Some(profile));
        }
        by_name.into_iter().filter_map(|(name, only)| Some((name, only?))).collect()
    }

    /// Returns what the logs of the first run say.
    pub(super) fn coverages(&self) -> impl Iterator<Item = &Coverage> {
        self.runs.first().into_iter().flatten().flat_map(|profile| &profile.coverages)
    }

    pub(super) fn add_to_each_run(&mut self, work: Unprofiled) {
        let summary = work.into_summary(self.by, &self.counter);
        self.runs.iter_mut().for_each(|run| run.push(summary.clone()));
    }

    /// Returns true if the runs are known to be builds of Rust code.
    pub(super) fn is_of_rustc(&self) -> bool {
        self.profiles().any(|it| it.phases.is_some() || !it.coverages.is_empty())
    }

    pub(super) fn profiled(&self) -> impl Iterator<Item = &ProfileSummary> + Clone {
        self.profiles().filter(|profile| profile.is_profiled)
    }

    pub(super) fn profiles(&self) -> impl Iterator<Item = &ProfileSummary> + Clone {
        self.runs.iter().flatten()
    }

    /// Returns the spread of each row over the runs.
    pub fn aggregate(&self) -> Aggregate {
        let run = |profiles: &Vec<ProfileSummary>| {
            profiles.iter().flat_map(|profile| profile.rows_among_others(false)).collect()
        };
        Aggregate::of(&Vec::from_iter(self.runs.iter().map(run)))
    }

    /// Returns the spread of each async span's mean duration over the runs.
    pub fn aggregate_spans(&self) -> Vec<AggregateRow> {
        Aggregate::of(&self.span_means(false, |key| key.to_string())).rows
    }

    /// Returns each run's async spans, which are kept apart by crate if `by_crate` is set.
    pub(super) fn spans(&self, by_crate: bool) -> impl Iterator<Item = Vec<(RowKey, SpanRow)>> {
        self.runs.iter().map(move |run| {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for profile in run {
                let crate_name = by_crate.then_some(profile.crate_name.as_str());
                groups.entry(crate_name).or_default().extend(&profile.spans);
            }
            let mut spans = Vec::new();
            for (crate_name, group) in groups {
                for span in SpanRow::merge(group) {
                    spans.push((RowKey::new(crate_name, &span.key), span));
                }
            }
            spans
        })
    }

    /// Like [`spans`](Self::spans), with each span's mean duration as its value.
    pub(super) fn span_means<K: Eq + Hash>(
        &self,
        by_crate: bool,
        key_of: fn(RowKey) -> K,
    ) -> Vec<Run<K>> {
        let means = |spans: Vec<(RowKey, SpanRow)>| {
            let mut run = Run::default();
            for (key, span) in spans {
                run.add(key_of(key), span.mean_time(), span.count);
            }
            run
        };
        self.spans(by_crate).map(means).collect()
    }

    /// Returns false if the profiles are known not to come from rustc.
    #[doc(hidden)]
    pub fn may_be_of_rustc(&self) -> bool {
        self.profiles().any(ProfileSummary::may_be_of_rustc)
    }

    /// Sums the rows that `rows` gives for each profile of each run.
    pub(super) fn measure(
        &self,
        by_crate: bool,
        rows: &dyn Fn(&ProfileSummary) -> Vec<Measured<'_>>,
    ) -> Vec<Run<RowKey>> {
        let sum = |profiles: &Vec<ProfileSummary>| {
            let mut run = Run::default();
            for profile in profiles {
                for Measured { name, value, count } in rows(profile) {
                    let crate_name = by_crate.then_some(profile.crate_name.as_str());
                    run.add(RowKey::new(crate_name, name), value, count);
                }
            }
            run
        };
        self.runs.iter().map(sum).collect()
    }

    pub(super) fn has_several_crates(&self) -> bool {
        self.runs.iter().any(|run| run.iter().any(|it| it.crate_name != run[0].crate_name))
    }

    pub(super) fn ensure_pairs_with(&self, other: &Self) -> Result<(), BuildError> {
        if self.by != other.by {
            return Err(BuildError::MixedRows { first: self.by, other: other.by });
        }
        ensure_same_counter(&self.counter, &other.counter)
    }
}
