//! Repeated builds.

use super::error::ensure_same_counter;
use super::{BuildError, BuildSummary, By, Metric, ProfileSummary};
use crate::analysis::Row;
use crate::diff::{Aggregate, Run};
use crate::metadata::{CounterInfo, Metadata};
use std::collections::BTreeMap;

/// One or more runs of the same build: a side of a [`Comparison`](super::Comparison).
#[derive(Debug)]
pub struct Runs {
    pub(super) by: By,
    counter: CounterInfo,
    /// The profiles of each run.
    runs: Vec<Vec<ProfileSummary>>,
    is_complete: bool,
    left_out: usize,
}

/// What two profiles have in common if they are of the same compilation.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Compilation {
    crate_name: String,
    disambiguator: Option<String>,
}

/// A summary is one run, unless it holds each compilation several times.
impl From<BuildSummary> for Runs {
    fn from(summary: BuildSummary) -> Self {
        let is_complete = summary.is_complete();
        let BuildSummary { by, counter, profiles, .. } = summary;
        let mut repeats = BTreeMap::<Compilation, Vec<ProfileSummary>>::new();
        for profile in profiles {
            let unit = profile.metadata.as_ref().and_then(Metadata::compiler_unit);
            let recorded = || profile.stats.as_ref()?.disambiguator.clone();
            let disambiguator = unit.and_then(|unit| unit.disambiguator).or_else(recorded);
            let compilation = Compilation { crate_name: profile.crate_name.clone(), disambiguator };
            repeats.entry(compilation).or_default().push(profile);
        }
        let count = repeats.values().map(Vec::len).min().unwrap_or(0);
        let (mut runs, mut left_out) = (vec![Vec::new(); count], 0);
        for repeats in repeats.into_values() {
            left_out += repeats.len() - count;
            for (run, profile) in runs.iter_mut().zip(repeats) {
                run.push(profile);
            }
        }
        Self { by, counter, runs, is_complete, left_out }
    }
}

impl Runs {
    /// Adds more runs, which must have the same counter and sort of rows.
    pub fn add(&mut self, more: Runs) -> Result<(), BuildError> {
        self.ensure_pairs_with(&more)?;
        self.runs.extend(more.runs);
        self.is_complete &= more.is_complete;
        self.left_out += more.left_out;
        Ok(())
    }

    /// The number of runs.
    pub fn count(&self) -> usize {
        self.runs.len()
    }

    /// How many profiles are in no run, because other crates had fewer repeats.
    pub fn left_out(&self) -> usize {
        self.left_out
    }

    /// Whether every summary [was complete](BuildSummary::is_complete).
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// What all times are measured in.
    pub fn counter(&self) -> &CounterInfo {
        &self.counter
    }

    /// What `metric` is [measured](Self::totals) in.
    pub fn counter_of(&self, metric: Metric) -> CounterInfo {
        metric.counter(&self.counter)
    }

    /// The figure of each run. It is an error if a run lacks it.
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

    pub(super) fn profiles(&self) -> impl Iterator<Item = &ProfileSummary> + Clone {
        self.runs.iter().flatten()
    }

    /// The spread of each row over the runs.
    pub fn aggregate(&self) -> Aggregate {
        Aggregate::of(&self.each(|profile| profile.rows_among_others(false)))
    }

    pub(super) fn each<'a, I: IntoIterator<Item = Row>>(
        &'a self,
        rows: impl Fn(&'a ProfileSummary) -> I,
    ) -> Vec<Run> {
        self.runs.iter().map(|run| run.iter().flat_map(&rows).collect()).collect()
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
