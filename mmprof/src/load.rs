//! Has the library summarise builds, and tells the user how that goes.

use crate::text;
use analyzeme::Filter;
use analyzeme::build::{Build, BuildSummary, By, Input, Metric, Runs};
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ByArg {
    /// The activity or query
    #[default]
    Label,
    /// The item of source code; needs query keys
    Item,
    /// The crate
    Crate,
    /// The thread id
    Thread,
    /// The kind of event
    Kind,
    /// The arguments of the event
    Arg,
}

impl From<ByArg> for By {
    fn from(by: ByArg) -> Self {
        match by {
            ByArg::Label => Self::Label,
            ByArg::Item => Self::Item,
            ByArg::Crate => Self::Crate,
            ByArg::Thread => Self::Thread,
            ByArg::Kind => Self::Kind,
            ByArg::Arg => Self::Arg,
        }
    }
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum MetricArg {
    /// Self time
    #[default]
    Time,
    /// Invocations of queries and activities, which repeat exactly
    Count,
    /// The compilers' instructions; needs `--profiler counters` or `cachegrind`
    Instructions,
    /// The compilers' CPU time
    Cpu,
    /// The largest peak of a compiler's memory
    Memory,
    /// The bytes of the artifacts
    Size,
}

impl From<MetricArg> for Metric {
    fn from(metric: MetricArg) -> Self {
        match metric {
            MetricArg::Time => Self::Time,
            MetricArg::Count => Self::Count,
            MetricArg::Instructions => Self::Instructions,
            MetricArg::Cpu => Self::Cpu,
            MetricArg::Memory => Self::Memory,
            MetricArg::Size => Self::Size,
        }
    }
}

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
        text::report_skipped(error);
    }
    for profile in &summary.profiles {
        text::report_findings(profile.path.display(), &profile.findings);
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
    /// Each word is one run, unless it holds the same compilation several times.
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
            let runs = Runs::from(summarize(&build, by, filter)?);
            // A build that failed may lack anything, and its failure is the better explanation.
            let why =
                if runs.is_complete() { "" } else { ", whose build or profile is incomplete" };
            runs.totals(metric).with_context(|| format!("cannot use `{}`{why}", word.display()))?;
            if runs.left_out() > 0 {
                text::warn(format!(
                    "`{}` holds more runs of some crates than of others; using {} of each",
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
