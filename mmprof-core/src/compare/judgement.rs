//! Decides whether a change is within a limit.

use super::comparison::Comparison;
use super::growth::{Grown, Growth};
use super::row_key::RowKey;
use super::runs::Runs;
use super::slowdowns;
use crate::by::By;
use crate::error::BuildError;
use crate::metric::Metric;
use crate::recording::Build;
use analyzeme::{Change, CounterInfo, DiffRow, Filter, Verdict};
use serde::Serialize;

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

/// What a change may not exceed.
#[derive(Clone, Copy)]
pub struct Gate {
    /// Without a metric, a build is judged by its count and by its slowdowns, and any other program
    /// by its time.
    pub metric: Option<Metric>,
    /// The limit in percent.
    pub limit: f64,
    /// Whether to judge builds whose settings do not match.
    pub allows_unlike: bool,
}

/// Why a gate cannot judge a change.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Refusal {
    Incomplete,
    Unlike,
    /// Neither side has any row.
    Empty,
}

pub struct Judgement {
    /// The metric whose total is held to the limit.
    pub metric: Metric,
    pub counter: CounterInfo,
    pub limit: f64,
    pub total: Change,
    pub verdict: Result<Verdict, Refusal>,
    /// Present if the total is above the limit.
    pub growth: Option<Growth>,
    /// The async spans that are above the limit.
    pub spans: Vec<DiffRow<RowKey>>,
    /// The work whose time is far outside the noise, or `None` if the gate does not look for any.
    pub slowdowns: Option<Vec<Grown>>,
    pub cannot_tell_noise: bool,
}

impl Gate {
    /// Judges the change. `shown` compares the two sides by the gate's metric, or else by time.
    pub fn judge(
        self,
        shown: &Comparison,
        base: &Side,
        change: &Side,
    ) -> Result<Judgement, BuildError> {
        let Self { limit, .. } = self;
        let has_noisy_times =
            shown.counter.is_time() && base.runs.is_of_rustc() && change.runs.is_of_rustc();
        let by_count = self.metric.is_none() && has_noisy_times;
        let counted = by_count
            .then(|| Comparison::of(Metric::Count, &base.runs, &change.runs))
            .transpose()?;
        let (metric, comparison) = match &counted {
            Some(counted) => (Metric::Count, counted),
            None => (self.metric.unwrap_or_default(), shown),
        };
        let is_exact = metric == Metric::Time && !comparison.counter.is_time();
        let has_one_run = base.runs.count().min(change.runs.count()) < 2;
        let mut judgement = Judgement {
            metric,
            counter: comparison.counter.clone(),
            limit,
            total: comparison.rows.total,
            verdict: self.refusal(comparison).map_or_else(|| Ok(comparison.judge(limit)), Err),
            growth: None,
            spans: Vec::new(),
            slowdowns: None,
            cannot_tell_noise: metric.is_noisy() && !is_exact && has_one_run,
        };
        let Ok(verdict) = &mut judgement.verdict else { return Ok(judgement) };
        judgement.spans = comparison.spans_above(limit).cloned().collect();
        judgement.slowdowns = by_count.then(|| slowdowns::between(&base.runs, &change.runs, limit));
        if judgement.slowdowns.as_ref().is_some_and(|it| !it.is_empty()) {
            *verdict = Verdict::Above;
        }
        if comparison.rows.judge(limit) == Verdict::Above {
            judgement.growth = Some(match base.by_item().zip(change.by_item()) {
                Some((base, change)) => Growth::of(metric, &base, &change)?,
                None => Growth::of(metric, &base.runs, &change.runs)?,
            });
        }
        Ok(judgement)
    }

    fn refusal(self, comparison: &Comparison) -> Option<Refusal> {
        if comparison.incomplete_base.or(comparison.incomplete_change).is_some() {
            Some(Refusal::Incomplete)
        } else if !comparison.is_of_like_builds() && !self.allows_unlike {
            Some(Refusal::Unlike)
        } else {
            let Change { before, after, .. } = comparison.rows.total;
            (before.max == 0 && after.max == 0 && comparison.spans.is_empty())
                .then_some(Refusal::Empty)
        }
    }
}

impl Judgement {
    pub fn passes(&self) -> bool {
        self.verdict.is_ok_and(|verdict| verdict != Verdict::Above)
    }
}
