//! Has the library summarise builds, and tells the user how that goes.

use crate::text;
use analyzeme::Filter;
use analyzeme::build::{Build, BuildSummary, By, Runs};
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
}

impl From<ByArg> for By {
    fn from(by: ByArg) -> Self {
        match by {
            ByArg::Label => Self::Label,
            ByArg::Item => Self::Item,
            ByArg::Crate => Self::Crate,
            ByArg::Thread => Self::Thread,
            ByArg::Kind => Self::Kind,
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
    /// What the output must not replace.
    pub paths: Vec<PathBuf>,
}

impl Side {
    /// Each word is one run, unless it holds the same compilation several times.
    pub fn load(
        words: &[PathBuf],
        find: impl Fn(&Path) -> Result<Build>,
        by: By,
        filter: &Filter,
    ) -> Result<Self> {
        let (mut all, mut paths) = (None::<Runs>, Vec::new());
        for word in words {
            let build = find(word)?;
            paths.extend(build.inputs().iter().map(|input| input.path().to_owned()));
            let runs = Runs::from(summarize(&build, by, filter)?);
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
        }
        Ok(Self { runs: all.context("there are no runs")?, paths })
    }
}
