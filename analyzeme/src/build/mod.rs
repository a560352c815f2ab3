//! Many profiles as one build: what `mmprof report`, `summarize`, `diff` and `aggregate` compute.
//!
//! ```no_run
//! use analyzeme::Filter;
//! use analyzeme::build::{Build, By, Comparison, Runs};
//!
//! let items = Build::open("before")?.summarize(By::Item, &Filter::new())?;
//! for row in items.rows().iter().take(10) {
//!     println!("{:>10}  {}", items.counter.format(row.self_time), row.key);
//! }
//!
//! let runs = |path| Build::open_runs(path)?.summarize(By::Label, &Filter::new()).map(Runs::from);
//! let comparison = Comparison::between(&runs("before")?, &runs("after")?)?;
//! println!("{:?}% more", comparison.rows.total.percent());
//! # Ok::<(), analyzeme::build::BuildError>(())
//! ```

mod comparison;
mod details;
mod error;
mod find;
mod growth;
mod input;
mod items;
mod kept;
mod log;
mod metric;
mod profile_summary;
mod report;
mod runs;
mod saved;
mod settings;
mod spans;
mod stats;
mod summary;

pub use crate::compiler::{GenericCopy, NO_ITEM, OwnerKind};
pub use comparison::Comparison;
pub use error::BuildError;
#[doc(hidden)]
pub use find::{
    RUNS_FOLDER, UNFINISHED_FOLDER, is_of_earlier_run, is_profile_name, profile_of_side_file,
};
pub use growth::{Grown, Growth};
pub use input::Input;
pub use items::ItemRow;
#[doc(hidden)]
pub use kept::BuildFacts;
pub use kept::KeptCause;
pub use log::{BuildLog, Milestone, Package, Reuse, Scope, Status, Trigger, Unit, UnitKind, Wait};
pub use metric::{Metric, is_size_in_bytes};
pub use profile_summary::{By, ProfileSummary};
pub use report::{Cause, CauseKind, Dependency, Part, PathStep, Report, Spending};
pub use runs::Runs;
pub use settings::ChangedSetting;
pub use spans::{GaugeRow, SpanRow};
pub use stats::CompilerStats;
pub use summary::BuildSummary;

use crate::compiler::Details;
use crate::events::Filter;
use crate::parallel::{Width, in_order};
use foldhash::HashSet;
use std::path::Path;

/// The profiles of a build, found but not yet read. Any of them may be a saved summary instead.
#[derive(Debug, Default)]
pub struct Build {
    inputs: Vec<Input>,
    unlisted: Vec<BuildError>,
    log: Option<Input>,
}

impl Build {
    /// Finds what `path` stands for: a file, a pipe, a profile's name without its extension, or all
    /// the profiles under a folder, such as one that `mmprof record` has filled. Of a recording
    /// with several runs, it takes the last. A profile beside its packed form counts once.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, BuildError> {
        find::build_at(path.as_ref(), find::Extent::LastRun)
    }

    /// As [`open`](Self::open), but with every run, for [`Runs`]. Of a recording that has no
    /// profiles, it takes the [statistics](CompilerStats).
    pub fn open_runs(path: impl AsRef<Path>) -> Result<Self, BuildError> {
        find::build_at(path.as_ref(), find::Extent::AllRuns)
    }

    /// The inputs of all `builds`, each profile once. It has a log only if it is made of one build.
    pub fn join(builds: impl IntoIterator<Item = Build>) -> Self {
        let mut joined = Self::default();
        for (position, Self { inputs, unlisted, log }) in builds.into_iter().enumerate() {
            joined.log = log.filter(|_| position == 0);
            joined.inputs.extend(inputs);
            joined.unlisted.extend(unlisted);
        }
        Self { inputs: find::without_duplicates(joined.inputs), ..joined }
    }

    /// Whether to [map](crate::OpenOptions::map) the profiles instead of reading them into memory.
    #[must_use]
    pub fn map(self, map: bool) -> Self {
        Self { inputs: self.inputs.into_iter().map(|input| input.map(map)).collect(), ..self }
    }

    /// Gives it the [`BuildLog`] that a recording's folder would have.
    #[must_use]
    pub fn with_log(self, log: Input) -> Self {
        Self { log: Some(log), ..self }
    }

    /// What cargo ran, if `mmprof record` made this build.
    pub fn log(&self) -> Result<Option<BuildLog>, BuildError> {
        self.log.as_ref().map(BuildLog::read).transpose()
    }

    /// The profiles and the log.
    pub fn files(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().chain(&self.log)
    }

    /// The profiles. Those of a folder are in order of path.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// As [`inputs`](Self::inputs), but an error for a recording that has only its log.
    pub fn profiles(&self) -> Result<&[Input], BuildError> {
        match self.log.as_ref().and_then(|log| log.path().parent()) {
            Some(folder) if self.inputs.is_empty() => {
                Err(BuildError::NoProfiles { folder: folder.to_owned() })
            }
            _ => Ok(&self.inputs),
        }
    }

    /// Why parts of the folder could not be searched.
    pub fn unlisted(&self) -> &[BuildError] {
        &self.unlisted
    }

    /// Reads the profiles on all cores, and keeps only their totals.
    ///
    /// An input that cannot be read is [skipped](BuildSummary::skipped), unless none can.
    pub fn summarize(&self, by: By, filter: &Filter) -> Result<BuildSummary, BuildError> {
        self.summarize_with_progress(by, filter, |_| {})
    }

    /// As [`summarize`](Self::summarize), and tells `progress` how many inputs are done.
    pub fn summarize_with_progress(
        &self,
        by: By,
        filter: &Filter,
        mut progress: impl FnMut(usize),
    ) -> Result<BuildSummary, BuildError> {
        self.profiles()?;
        let (mut profiles, mut skipped, mut done) = (Vec::new(), Vec::new(), 0);
        let read = |(): &mut (), input| {
            let mut faults = Vec::new();
            let details = (by == By::Item).then(|| Details::or_none(input, &mut faults));
            (ProfileSummary::read(input, &details.unwrap_or_default(), by, filter), faults)
        };
        in_order(
            Width::WHOLE_PROFILES,
            &self.inputs,
            || (),
            read,
            |(read, faults)| {
                skipped.extend(faults);
                match read {
                    Ok(parts) => profiles.extend(parts),
                    Err(error) => skipped.push(error),
                }
                done += 1;
                progress(done);
            },
        );

        let skipped = error::ensure_room(skipped)?;
        if profiles.is_empty() {
            return Err(BuildError::of_all(skipped));
        }
        if self.is_cut_short() {
            for profile in &mut profiles {
                profile.facts.cut_short = true;
            }
        }
        BuildSummary::new(by, profiles, skipped)
    }

    /// Whether its log tells of a unit that did not finish, or of a profile that is not there.
    fn is_cut_short(&self) -> bool {
        let present = HashSet::from_iter(self.inputs.iter().map(|it| find::identity(it.path())));
        let is_whole = |log: BuildLog| {
            let mut profiles = log.units.iter().filter_map(|unit| unit.profile.as_ref());
            log.built_everything()
                && profiles.all(|it| present.contains(&find::identity(it.as_ref())))
        };
        !self.log().is_ok_and(|log| log.is_none_or(is_whole))
    }
}

impl FromIterator<Input> for Build {
    fn from_iter<I: IntoIterator<Item = Input>>(inputs: I) -> Self {
        Self { inputs: inputs.into_iter().collect(), ..Self::default() }
    }
}
