//! Summarises builds with a progress bar, and reports what was wrong with their inputs.

use crate::messages;
use analyzeme::Filter;
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use mmprof_core::compare::Side;
use mmprof_core::{Build, BuildSummary, By, Metric, Runs};
use std::path::{Path, PathBuf};

/// Summarises a build. A bad input is reported and skipped.
pub fn summarize(build: &Build, by: By, filter: &Filter) -> Result<BuildSummary> {
    // The bar is drawn only on a terminal.
    let progress = ProgressBar::new(build.inputs().len() as u64)
        .with_style(ProgressStyle::with_template("reading profiles {bar:30} {pos}/{len}")?);
    let summary =
        build.summarize_with_progress(by, filter, |done| progress.set_position(done as u64));
    progress.finish_and_clear();

    let summary = summary?;
    for error in &summary.skipped {
        messages::report_skipped(error);
    }
    for profile in &summary.profiles {
        messages::report_findings(profile.path.display(), &profile.findings);
    }
    Ok(summary)
}

/// Loads one side. Each argument is one run, unless it was recorded with `--runs`.
pub fn load_side(
    words: &[PathBuf],
    find: impl Fn(&Path) -> Result<Build>,
    metric: Metric,
    by: By,
    filter: &Filter,
) -> Result<Side> {
    let (mut all, mut builds) = (None::<Runs>, Vec::new());
    for word in words {
        let build = find(word)?;
        let summary = summarize(&build, by, filter)?;
        let runs = Runs::from(summary);
        // A failed build may lack any metric, and the failure is the more useful error.
        let why = if runs.is_complete() { "" } else { ", whose build or profile is incomplete" };
        runs.totals(metric).with_context(|| format!("cannot use `{}`{why}", word.display()))?;
        if runs.left_out() > 0 {
            messages::warn(format!(
                "some runs in `{}` lack crates that others have; using {} of them",
                word.display(),
                runs.count()
            ));
        }
        match &mut all {
            Some(all) => all.add(runs)?,
            None => all = Some(runs),
        }
        builds.push(build);
    }
    Ok(Side { runs: all.context("there are no runs")?, builds, filter: filter.clone() })
}
