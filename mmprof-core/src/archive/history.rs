//! Tracks archived keys over time, using only their summaries.

use super::builds::{Contents, DatedBuild, Wanted};
use super::date::Date;
use super::error::{ArchiveError, Result};
use super::key::Key;
use super::keys::{Archive, StoredKey};
use crate::by::By;
use crate::compare::{Growth, Runs, Setup};
use crate::error::BoxError;
use crate::metric::Metric;
use crate::notice::{Notice, Notify};
use analyzeme::{CounterInfo, Filter, Spread, Step};
use serde::Serialize;
use std::collections::BTreeMap;

/// The maximum number of skipped keys that get their own warning.
const MAX_WARNINGS: usize = 5;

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
    #[serde(skip)]
    setup: Setup,
}

#[derive(Serialize)]
pub struct FoundStep {
    pub series: String,
    /// The first key after the step.
    pub key: String,
    /// The last key before it. Any commit after that one, up to `key`, may be the cause.
    pub previous_key: String,
    /// The keys between the two that could not be measured.
    pub left_out: Vec<String>,
    /// Whether it is the sum of several changes, each too small to be a step.
    pub is_gradual: bool,
    /// Whether the builds on its two sides are unlike. Then `growth` has only their settings.
    pub is_unlike: bool,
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
        let unusable = Vec::from_iter(
            keys.iter().zip(&measured).filter(|(_, it)| it.is_err()).map(|(key, _)| key),
        );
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
            found.extend(
                steps_in(&series.points, metric, min_percent)
                    .into_iter()
                    .map(|step| (series, step)),
            );
        }
        let steps = archive.in_parallel(&found, |&(series, step)| reader.explain(series, step))?;
        let mut steps = steps.into_iter().collect::<Result<Vec<_>>>()?;
        let dates = archive.in_parallel(&unusable, |stored| Ok(reader.date_of(stored)))?;
        let dates = dates.into_iter().collect::<Result<Vec<_>>>()?;
        for (step, (series, Span { start, end, .. })) in steps.iter_mut().zip(&found) {
            let range = series.points[*start].date..=series.points[*end].date;
            let is_inside = |(stored, date): &(&&StoredKey, &Date)| {
                series_name(&stored.key, prefix) == series.name && range.contains(date)
            };
            step.left_out = unusable
                .iter()
                .zip(&dates)
                .filter(is_inside)
                .map(|(it, _)| it.key.to_string())
                .collect();
        }
        Ok(Self { metric, counter, steps, series })
    }
}

/// A step, by the positions of the last point before it and the first after it.
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
    before: u64,
    after: u64,
}

/// Finds the steps within each sequence of like builds, and adds one wherever the settings change.
fn steps_in(points: &[Point], metric: Metric, min_percent: f64) -> Vec<Span> {
    let (mut spans, mut first) = (Vec::new(), 0_usize);
    for alike in points.chunk_by(|a, b| a.setup.changed_in(&b.setup).is_empty()) {
        if let Some(start) = first.checked_sub(1) {
            spans.push(Span {
                start,
                end: first,
                before: points[start].value,
                after: alike[0].value,
            });
        }
        let values = Vec::from_iter(alike.iter().map(|point| point.value));
        let steps = match metric.is_noisy() {
            true => Step::find(&values, min_percent, metric.min_step_length()),
            false => Step::find_exact(&values, min_percent),
        };
        spans.extend(steps.into_iter().map(|Step { start, position, before, after, .. }| Span {
            start: first + start,
            end: first + position,
            before,
            after,
        }));
        first += alike.len();
    }
    spans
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
        if let Some(reason) = summary.why_incomplete() {
            return Err(summary
                .skipped
                .pop()
                .map_or(ArchiveError::Incomplete(reason), ArchiveError::from));
        }
        Ok(DatedRuns { date, runs: summary.into() })
    }

    fn measure(&self, stored: &StoredKey) -> Result<Measured> {
        let DatedRuns { date, runs } = self.runs(stored)?;
        let value = Spread::of(runs.totals(self.metric)?).median;
        let point = Point {
            key: stored.key.to_string(),
            date,
            value,
            stored: stored.clone(),
            setup: Setup::of(&runs),
        };
        Ok(Measured { point, counter: runs.counter_of(self.metric) })
    }

    fn date_of(&self, stored: &StoredKey) -> Date {
        let date = self.archive.with_manifest(&stored.key, |manifest| Ok(manifest.date));
        date.ok().flatten().unwrap_or(stored.uploaded)
    }

    /// Returns the runs of the first few like `points`, which lead away from a step. For an exact
    /// metric, one is enough.
    fn side<'p>(&self, mut points: impl Iterator<Item = &'p Point>) -> Result<Runs> {
        let first = points.next().ok_or(ArchiveError::NoKeys)?;
        let mut all = self.runs(&first.stored)?.runs;
        let more = if self.metric.is_noisy() { self.metric.min_step_length() - 1 } else { 0 };
        for point in points.take(more).take_while(|it| it.setup == first.setup) {
            all.add(self.runs(&point.stored)?.runs)?;
        }
        Ok(all)
    }

    fn explain(
        &self,
        series: &Series,
        Span { start, end, before, after }: Span,
    ) -> Result<FoundStep> {
        let points = &series.points;
        let settings = points[start].setup.changed_in(&points[end].setup);
        let is_unlike = !settings.is_empty();
        let growth = if is_unlike {
            Growth { settings, ..Growth::default() }
        } else {
            let (base, change) =
                (self.side(points[..=start].iter().rev())?, self.side(points[end..].iter())?);
            Growth::without_dependencies(self.metric, &base, &change)?
        };
        Ok(FoundStep {
            series: series.name.clone(),
            key: points[end].key.clone(),
            previous_key: points[start].key.clone(),
            left_out: Vec::new(),
            is_gradual: end - start > 1,
            is_unlike,
            date: points[end].date,
            before,
            after,
            percent: (before > 0).then(|| (after as f64 / before as f64 - 1.0) * 100.0),
            growth,
        })
    }
}
