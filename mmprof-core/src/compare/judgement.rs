//! Decides whether a change is within a limit.

use super::comparison::Comparison;
use super::growth::Growth;
use super::row_key::RowKey;
use super::runs::Runs;
use crate::by::By;
use crate::error::BuildError;
use crate::metric::Metric;
use crate::recording::Build;
use analyzeme::{Change, CounterInfo, DiffRow, Filter, Verdict};

/// One side of a comparison.
pub struct Side {
    pub runs: Runs,
    /// The builds that the runs were summarised from, using `filter`.
    pub builds: Vec<Build>,
    pub filter: Filter,
}

impl Side {
    /// Summarises the runs again by item. Returns `None` unless all of them have items.
    fn by_item(&self) -> Option<Runs> {
        let runs = |build: &Build| {
            let summary = build.summarize(By::Item, &self.filter).ok();
            summary.filter(|summary| summary.skipped.is_empty()).map(Runs::from)
        };
        let (first, others) = self.builds.split_first()?;
        let mut all = runs(first)?;
        for build in others {
            all.add(runs(build)?).ok()?;
        }
        Some(all)
    }
}

pub struct Judgement {
    pub metric: Metric,
    pub counter: CounterInfo,
    pub limit: f64,
    pub total: Change,
    /// `None` if an input is incomplete.
    pub verdict: Option<Verdict>,
    /// Present if the total is above the limit.
    pub growth: Option<Growth>,
    /// The async spans that are above the limit.
    pub spans: Vec<DiffRow<RowKey>>,
    pub cannot_tell_noise: bool,
}

impl Judgement {
    /// Judges `comparison`, which compares the two sides by `metric`, against `limit` percent.
    pub fn of(
        metric: Metric,
        limit: f64,
        comparison: &Comparison,
        base: &Side,
        change: &Side,
    ) -> Result<Self, BuildError> {
        let is_complete = base.runs.is_complete() && change.runs.is_complete();
        let verdict = is_complete.then(|| comparison.judge(limit));
        let spans = comparison.spans_above(limit).filter(|_| is_complete).cloned().collect();
        let growth = match is_complete.then(|| comparison.rows.judge(limit)) {
            Some(Verdict::Above) => Some(match base.by_item().zip(change.by_item()) {
                Some((base, change)) => Growth::of(metric, &base, &change)?,
                None => Growth::of(metric, &base.runs, &change.runs)?,
            }),
            _ => None,
        };
        let is_exact = metric == Metric::Time && !comparison.counter.is_time();
        let has_one_run = base.runs.count().min(change.runs.count()) < 2;
        let cannot_tell_noise = metric.is_noisy() && !is_exact && has_one_run;
        let counter = comparison.counter.clone();
        Ok(Self {
            metric,
            counter,
            limit,
            total: comparison.rows.total,
            verdict,
            growth,
            spans,
            cannot_tell_noise,
        })
    }

    pub fn passes(&self) -> bool {
        self.verdict.is_some_and(|verdict| verdict != Verdict::Above)
    }
}
