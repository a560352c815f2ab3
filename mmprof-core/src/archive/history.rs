//! Tracks archived keys over time, using only their summaries.

use super::builds::{Contents, DatedBuild, Wanted};
use super::date::Date;
use super::error::{ArchiveError, Result};
use super::key::Key;
use super::keys::{Archive, StoredKey};
use crate::by::By;
use crate::compare::{Growth, Runs};
use crate::error::BoxError;
use crate::metric::Metric;
use crate::notice::{Notice, Notify};
use analyzeme::{CounterInfo, Filter, Spread, Step};
use serde::Serialize;
use std::collections::BTreeMap;

/// The maximum number of skipped keys that get their own warning.
const MAX_WARNINGS: usize = 5;
/// A value matches a step's level if it is within this fraction of it.
const AT_LEVEL: f64 = 0.005;

pub struct History {
    pub metric: Metric,
    pub counter: CounterInfo,
    /// The series, sorted by name.
    pub series: Vec<Series>,
    /// The steps, sorted by series and then by date.
    pub steps: Vec<FoundStep>,
}

#[derive(Serialize)]
pub struct Series {
    /// The suffix that the series' keys share. It may be empty.
    pub name: String,
    pub points: Vec<Point>,
}

#[derive(Serialize)]
pub struct Point {
    pub key: String,
    pub date: Date,
    /// The median of its runs.
    pub value: u64,
    #[serde(skip)]
    stored: StoredKey,
}

#[derive(Serialize)]
pub struct FoundStep {
    pub series: String,
    /// The first key after the step.
    pub key: String,
    pub previous_key: String,
    pub date: Date,
    pub before: u64,
    pub after: u64,
    pub percent: Option<f64>,
    pub growth: Growth,
}

struct Measured {
    point: Point,
    counter: CounterInfo,
}

struct DatedRuns {
    date: Date,
    runs: Runs,
}

struct Reader<'a> {
    archive: &'a Archive<'a>,
    metric: Metric,
}

/// Returns the part of `key` after the commit, which is the first component that `prefix` does not
/// give in full.
fn series_name<'k>(key: &'k Key, prefix: Option<&Key>) -> &'k str {
    let whole =
        prefix.and_then(|prefix| key.below(prefix).or_else(|| key.below(&prefix.parent()?)));
    whole.unwrap_or(key.as_str()).split_once('/').map_or("", |(_, rest)| rest)
}

impl History {
    /// Reads the history of the keys that start with `prefix`. It keeps only each key's total, and
    /// rereads the few keys around each step.
    pub fn read(
        archive: &Archive<'_>,
        prefix: Option<&Key>,
        metric: Metric,
        min_percent: f64,
    ) -> Result<Self> {
        let (reader, mut keys) = (Reader { archive, metric }, archive.keys_starting(prefix)?);
        // The prefix `nightly` matches `nightly2` only if no key has `nightly` as a full component.
        let is_below = |it: &StoredKey| prefix.is_some_and(|prefix| it.key.below(prefix).is_some());
        if keys.iter().any(is_below) {
            keys.retain(is_below);
        }
        let measured = archive.in_parallel(&keys, |stored| reader.measure(stored))?;
        let mut measured = usable(&keys, measured, archive.notify)?;
        measured.sort_by_key(|it| (it.point.date, it.point.stored.uploaded));

        let counter = measured.last().map(|it| it.counter.clone()).unwrap_or_default();
        let mut by_name = BTreeMap::<String, Vec<Point>>::new();
        for Measured { point, counter: own } in measured {
            if own.name() != counter.name() {
                let cause = ArchiveError::OtherCounter {
                    own: own.name().into(),
                    latest: counter.name().into(),
                };
                (archive.notify)(Notice::KeyLeftOut { key: point.key, cause: cause.into() });
                continue;
            }
            by_name
                .entry(series_name(&point.stored.key, prefix).to_owned())
                .or_default()
                .push(point);
        }
        let series =
            Vec::from_iter(by_name.into_iter().map(|(name, points)| Series { name, points }));

        let mut found = Vec::new();
        for series in &series {
            let values = Vec::from_iter(series.points.iter().map(|point| point.value));
            let steps = Step::find(&values, min_percent, metric.min_step_length());
            found.extend(steps.into_iter().map(|step| (series, step)));
        }
        let steps = archive.in_parallel(&found, |&(series, step)| reader.explain(series, step))?;
        Ok(Self { metric, counter, steps: steps.into_iter().collect::<Result<_>>()?, series })
    }
}

/// Returns the keys that were measured, and warns about the others.
fn usable(
    keys: &[StoredKey],
    measured: Vec<Result<Measured>>,
    notify: Notify<'_>,
) -> Result<Vec<Measured>> {
    let (mut kept, mut faults) = (Vec::new(), Vec::new());
    for (stored, result) in keys.iter().zip(measured) {
        match result {
            Ok(measured) => kept.push(measured),
            Err(error) => faults.push((stored.key.to_string(), BoxError::from(error))),
        }
    }
    if kept.is_empty() {
        let unusable = |(key, cause)| ArchiveError::NoUsableKey { key, cause };
        return Err(faults.pop().map_or(ArchiveError::NoKeys, unusable));
    }
    let count = faults.len();
    for (key, cause) in faults.into_iter().take(MAX_WARNINGS) {
        notify(Notice::KeyLeftOut { key, cause });
    }
    if count > MAX_WARNINGS {
        notify(Notice::KeysLeftOut { count });
    }
    Ok(kept)
}

impl Reader<'_> {
    fn runs(&self, stored: &StoredKey) -> Result<DatedRuns> {
        let wanted = Wanted { contents: Contents::Summaries, all_runs: true };
        let DatedBuild { date, build } = self.archive.dated_build(stored, wanted)?;
        if build.inputs().is_empty() {
            return Err(ArchiveError::EmptyKey);
        }
        let mut summary = build.summarize(By::Label, &Filter::new())?;
        if !summary.is_complete() {
            return Err(summary.skipped.pop().map_or(ArchiveError::Incomplete, ArchiveError::from));
        }
        Ok(DatedRuns { date, runs: summary.into() })
    }

    fn measure(&self, stored: &StoredKey) -> Result<Measured> {
        let DatedRuns { date, runs } = self.runs(stored)?;
        let value = Spread::of(runs.totals(self.metric)?).median;
        let point = Point { key: stored.key.to_string(), date, value, stored: stored.clone() };
        Ok(Measured { point, counter: runs.counter_of(self.metric) })
    }

    /// Returns the runs of the first few `points`, which lead away from a step. For a deterministic
    /// metric one point is enough, but it must match `level`: an outlier would explain a different
    /// change.
    fn side<'p>(&self, points: impl Iterator<Item = &'p Point>, level: u64) -> Result<Runs> {
        let mut near = Vec::from_iter(points.take(self.metric.min_step_length()));
        if !self.metric.is_noisy() {
            let is_at_level =
                |it: &&Point| it.value.abs_diff(level) as f64 <= level as f64 * AT_LEVEL;
            near = Vec::from_iter(near.iter().copied().find(is_at_level).or(near.first().copied()));
        }
        let mut each = near.into_iter().map(|point| self.runs(&point.stored));
        let mut all = each.next().ok_or(ArchiveError::NoKeys)??.runs;
        for more in each {
            all.add(more?.runs)?;
        }
        Ok(all)
    }

    fn explain(&self, series: &Series, step: Step) -> Result<FoundStep> {
        let (earlier, later) = series.points.split_at(step.position);
        let base = self.side(earlier.iter().rev(), step.before)?;
        let change = self.side(later.iter(), step.after)?;
        Ok(FoundStep {
            series: series.name.clone(),
            key: later[0].key.clone(),
            previous_key: earlier[earlier.len() - 1].key.clone(),
            date: later[0].date,
            before: step.before,
            after: step.after,
            percent: step.percent(),
            growth: Growth::of(self.metric, &base, &change)?,
        })
    }
}
