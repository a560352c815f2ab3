//! Has the library summarise builds, and tells the user how that goes.

use crate::messages;
use analyzeme::Filter;
use analyzeme::build::{Build, BuildSummary, By, Input, Metric, Runs};
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use std::path::{Path, PathBuf};

/// A bad input is named, and the others go on.
pub fn summarize(build: &Build, by: By, filter: &Filter) -> Result<BuildSummary> {
    // It draws only on a terminal.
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

/// One side of a comparison.
pub struct Side {
    pub runs: Runs,
    builds: Vec<Build>,
    filter: Filter,
}

impl Side {
    /// Each word is one run, unless it was recorded with `--runs`.
    pub fn load(
        words: &[PathBuf],
        find: impl Fn(&Path) -> Result<Build>,
        metric: Metric,
        by: By,
        filter: &Filter,
    ) -> Result<Self> {
        let (mut all, mut builds) = (None::<Runs>, Vec::new());
        for word in words {
            let build = find(word)?;
            let summary = summarize(&build, by, filter)?;
            let runs = Runs::from(summary);
            // A build that failed may lack anything, and its failure is the better explanation.
            let why =
                if runs.is_complete() { "" } else { ", whose build or profile is incomplete" };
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
        Ok(Self { runs: all.context("there are no runs")?, builds, filter: filter.clone() })
    }

    /// What the output must not replace.
    pub fn files(&self) -> impl Iterator<Item = &Input> {
        self.builds.iter().flat_map(Build::files)
    }

    /// The same runs again, if all can give their items.
    pub fn by_item(&self) -> Option<Runs> {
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
