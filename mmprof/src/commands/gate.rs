//! The flags that `diff` and `compare` share: the metric, and the limit on its growth.

use super::choices::MetricArg;
use crate::messages;
use crate::outcome::Outcome;
use crate::render::context::Context;
use crate::render::verdict::{caveat, explanation, sentence};
use anyhow::Result;
use mmprof_core::compare::{Gate, Judgement, Side};
use mmprof_core::{Comparison, Metric};

#[derive(clap::Args)]
pub struct GateArgs {
    /// What to compare. Without this flag, `--fail-above` judges builds by count, and by time only if the change is far outside the noise [default: time]
    #[arg(long, value_enum)]
    metric: Option<MetricArg>,
    /// Exit with 1 if the metric or an async span's mean time grew by more than this; with several runs, that needs 95% confidence. Also exit with 1 if a build is incomplete, or the builds' settings differ
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_above: Option<f64>,
    /// Let the gate judge builds whose command, target, events or mode of recording differ
    #[arg(long, requires = "fail_above")]
    allow_unlike: bool,
}

pub fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse::<f64>().ok();
    percent
        .filter(|percent| percent.is_finite() && *percent >= 0.0)
        .ok_or("expected a percentage, such as 5")
}

impl GateArgs {
    pub fn metric(&self) -> Metric {
        self.metric.unwrap_or_default().into()
    }

    pub fn has_limit(&self) -> bool {
        self.fail_above.is_some()
    }

    /// Judges `comparison`, which must compare `base` with `change` by [`Self::metric`]. Returns
    /// `None` without a limit.
    pub fn judge(
        &self,
        comparison: &Comparison,
        base: &Side,
        change: &Side,
    ) -> Result<Option<Judgement>> {
        let Some(limit) = self.fail_above else { return Ok(None) };
        let gate =
            Gate { metric: self.metric.map(Metric::from), limit, allows_unlike: self.allow_unlike };
        Ok(Some(gate.judge(comparison, base, change)?))
    }
}

/// Prints the gate's warnings and failure, and returns its outcome.
pub fn conclude(judgement: Option<&Judgement>, context: &Context) -> Outcome {
    let Some(judgement) = judgement else { return Outcome::Done };
    if let Some(caveat) = caveat(judgement) {
        messages::warn(caveat);
    }
    if judgement.passes() {
        return Outcome::Done;
    }
    messages::error(
        [vec![sentence(judgement)], context.lines(), explanation(judgement)].concat().join("\n  "),
    );
    Outcome::Failed
}
