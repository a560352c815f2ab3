//! What `diff` and `compare` share: the metric, and the limit on its growth.

use super::choices::MetricArg;
use crate::load::Side;
use crate::messages;
use crate::outcome::Outcome;
use crate::report::verdict::Judgement;
use analyzeme::Verdict;
use analyzeme::build::{Comparison, Growth, Metric};
use anyhow::Result;

#[derive(clap::Args)]
pub struct GateArgs {
    /// What to compare
    #[arg(long, value_enum, default_value_t)]
    metric: MetricArg,
    /// Exit with 1 if the metric, or the mean time of an async span, grew by more than this (with several runs: with 95% confidence), or an input is incomplete
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_above: Option<f64>,
}

pub fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse::<f64>().ok();
    percent
        .filter(|percent| percent.is_finite() && *percent >= 0.0)
        .ok_or("expected a percentage, such as 5")
}

impl GateArgs {
    pub fn metric(&self) -> Metric {
        self.metric.into()
    }

    pub fn has_limit(&self) -> bool {
        self.fail_above.is_some()
    }

    /// `None` without a limit. `comparison` is of the two sides, by the metric.
    pub fn judge(
        &self,
        comparison: &Comparison,
        base: &Side,
        change: &Side,
    ) -> Result<Option<Judgement>> {
        let Some(limit) = self.fail_above else { return Ok(None) };
        let (metric, diff) = (self.metric(), &comparison.rows);
        let is_complete = base.runs.is_complete() && change.runs.is_complete();
        let verdict = is_complete.then(|| comparison.judge(limit));
        let spans = comparison.spans_above(limit).filter(|_| is_complete).cloned().collect();
        let growth = match is_complete.then(|| diff.judge(limit)) {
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
        Ok(Some(Judgement { metric, counter, limit, verdict, growth, spans, cannot_tell_noise }))
    }
}

/// Tells the user what needs their attention.
pub fn conclude(judgement: Option<&Judgement>) -> Outcome {
    let Some(judgement) = judgement else { return Outcome::Done };
    if let Some(caveat) = judgement.caveat() {
        messages::warn(caveat);
    }
    if judgement.passes() {
        return Outcome::Done;
    }
    messages::error([vec![judgement.sentence()], judgement.growth_lines()].concat().join("\n  "));
    Outcome::Failed
}
