//! Sorts inputs into runs of one build each.

use crate::filter_args::FilterArgs;
use crate::input::Input;
use crate::load::{By, Loaded, Row, load, run_of};
use crate::text;
use analyzeme::{Metadata, Run};
use anyhow::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The profiles of one build.
pub type Build = Vec<Loaded>;

pub struct Side {
    pub builds: Vec<Build>,
    pub inputs: Vec<Input>,
    /// Whether a profile was unreadable or damaged, or is of a failed compilation.
    pub is_incomplete: bool,
}

impl Side {
    /// Each word is one run, unless it holds the same compilation several times.
    pub fn load(
        words: &[PathBuf],
        expand: impl Fn(&Path) -> Result<Vec<Input>>,
        by: By,
        filter: &FilterArgs,
    ) -> Result<Self> {
        let mut side = Self { builds: Vec::new(), inputs: Vec::new(), is_incomplete: false };
        for word in words {
            let inputs = expand(word)?;
            let mut repeats = BTreeMap::<_, Vec<Loaded>>::new();
            let loading = load(&inputs, by, filter)?;
            side.is_incomplete |= loading.skipped_any;
            for loaded in loading.all {
                let has_failed =
                    loaded.summary.rustc.as_ref().is_some_and(|stats| !stats.succeeded);
                side.is_incomplete |= has_failed || !loaded.summary.findings.is_empty();
                let unit = loaded.summary.metadata.as_ref().and_then(Metadata::compiler_unit);
                repeats
                    .entry((loaded.crate_name.clone(), unit.and_then(|unit| unit.disambiguator)))
                    .or_default()
                    .push(loaded);
            }
            let Some(runs) = repeats.values().map(Vec::len).min() else {
                bail!("`{}` holds no summary", word.display());
            };
            if repeats.values().any(|repeats| repeats.len() > runs) {
                text::warn(format!(
                    "`{}` holds more runs of some crates than of others; using {runs} of each",
                    word.display()
                ));
            }
            let mut repeats: Vec<_> = repeats.into_values().map(Vec::into_iter).collect();
            side.builds
                .extend((0..runs).map(|_| repeats.iter_mut().filter_map(Iterator::next).collect()));
            side.inputs.extend(inputs);
        }
        Ok(side)
    }

    pub fn profiles(&self) -> impl Iterator<Item = &Loaded> {
        self.builds.iter().flatten()
    }

    pub fn has_several_crates(&self) -> bool {
        self.builds.iter().any(|build| {
            build.iter().map(|loaded| &loaded.crate_name).collect::<BTreeSet<_>>().len() > 1
        })
    }

    pub fn runs(&self, rows: impl Fn(&Loaded) -> Vec<Row>) -> Vec<Run> {
        self.builds.iter().map(|build| run_of(build.iter().flat_map(&rows))).collect()
    }
}
