//! Resolves a path to the profiles that it names.

use super::input::Input;
use super::log::{BuildLog, Status};
use super::names::{
    OUTDATED_MARKER, UNIT_MARKER, identity, is_of_earlier_run, is_profile_name,
    profile_of_side_file,
};
use super::search::{Search, search, without_duplicates};
use super::stats::CompilerStats;
use crate::error::BuildError;
use analyzeme::unstable::complete_stem;
use foldhash::HashSet;
use std::path::Path;

/// The profiles of a build, found but not yet read. Any of them may be a saved summary instead.
#[derive(Debug, Default)]
pub struct Build {
    inputs: Vec<Input>,
    unlisted: Vec<BuildError>,
    /// The log of the whole build, if it is one recording.
    log: Option<Input>,
    /// The log of each run of each recording that the inputs come from.
    logs: Vec<Input>,
    is_outdated: bool,
}

impl Build {
    /// Finds what `path` names: a file, a pipe, a profile's name without its extension, or all the
    /// profiles under a directory, such as one that `mmprof record` has filled. If a recording has
    /// several runs, only the last is used. A profile beside its packed form counts once.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, BuildError> {
        build_at(path.as_ref(), Extent::LastRun)
    }

    /// Like [`open`](Self::open), but includes every run, for [`Runs`](crate::Runs). If a recording
    /// has no profiles, its [statistics](CompilerStats) are used instead.
    pub fn open_runs(path: impl AsRef<Path>) -> Result<Self, BuildError> {
        build_at(path.as_ref(), Extent::AllRuns)
    }

    /// Joins `builds`, without duplicate profiles. The log is kept only if there is one build.
    pub fn join(builds: impl IntoIterator<Item = Build>) -> Self {
        let mut joined = Self::default();
        for (position, Self { inputs, unlisted, log, logs, is_outdated }) in
            builds.into_iter().enumerate()
        {
            joined.log = log.filter(|_| position == 0);
            joined.logs.extend(logs);
            joined.is_outdated |= is_outdated;
            joined.inputs.extend(inputs);
            joined.unlisted.extend(unlisted);
        }
        Self {
            inputs: without_duplicates(joined.inputs),
            logs: without_duplicates(joined.logs),
            ..joined
        }
    }

    /// Sets whether to [map](analyzeme::OpenOptions::map) the profiles instead of reading them into
    /// memory.
    #[must_use]
    pub fn map(self, map: bool) -> Self {
        Self { inputs: self.inputs.into_iter().map(|input| input.map(map)).collect(), ..self }
    }

    /// Attaches the [`BuildLog`] that a recording's directory would have.
    #[must_use]
    pub fn with_log(self, log: Input) -> Self {
        Self { log: Some(log.clone()), ..self.with_logs(vec![log]) }
    }

    /// Sets the logs of all its runs and recordings.
    pub(crate) fn with_logs(self, logs: Vec<Input>) -> Self {
        Self { logs, ..self }
    }

    pub(crate) fn logs(&self) -> &[Input] {
        &self.logs
    }

    /// Returns true if a later `mmprof record` was to replace this recording, and did not finish.
    pub fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    /// Reads the log of what cargo ran, if `mmprof record` made this build.
    pub fn log(&self) -> Result<Option<BuildLog>, BuildError> {
        self.log.as_ref().map(BuildLog::read).transpose()
    }

    /// Returns the profiles and the log.
    pub fn files(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().chain(&self.log)
    }

    /// Returns the profiles. Those from a directory are sorted by path.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// Like [`inputs`](Self::inputs), but fails for a recording that has only a log.
    pub fn profiles(&self) -> Result<&[Input], BuildError> {
        match self.log.as_ref().and_then(|log| log.path().parent()) {
            Some(directory) if self.inputs.is_empty() => {
                Err(BuildError::NoProfiles { directory: directory.to_owned() })
            }
            _ => Ok(&self.inputs),
        }
    }

    /// Returns the errors for parts of the directory that could not be searched.
    pub fn unlisted(&self) -> &[BuildError] {
        &self.unlisted
    }

    /// Returns true if `log`, one of the [logs](Self::logs), is of a build that succeeded and whose
    /// profiles are all here.
    pub(crate) fn has_all_of(&self, log: &BuildLog) -> bool {
        let present = HashSet::from_iter(self.inputs.iter().map(|it| identity(it.path())));
        let mut profiles = log.units.iter().filter_map(|unit| unit.profile.as_ref());
        log.status == Status::Succeeded
            && !log.lacks_profiles()
            && profiles.all(|it| present.contains(&identity(it.as_ref())))
    }

    pub(crate) fn is_incomplete(&self) -> bool {
        self.is_outdated
            || !self
                .logs
                .iter()
                .all(|log| BuildLog::read(log).is_ok_and(|log| self.has_all_of(&log)))
    }
}

impl FromIterator<Input> for Build {
    fn from_iter<I: IntoIterator<Item = Input>>(inputs: I) -> Self {
        Self { inputs: inputs.into_iter().collect(), ..Self::default() }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    LastRun,
    AllRuns,
}

fn build_at(path: &Path, extent: Extent) -> Result<Build, BuildError> {
    if path.is_dir() {
        return build_under(path, extent);
    }
    let input = if !path.exists() {
        Input::file(complete_stem(path))
    } else if path.is_file() {
        Input::file(profile_of_side_file(path).unwrap_or(path.to_owned()))
    } else {
        Input::from_reader(path, Input::file(path).reader()?)?
    };
    Ok(Build::from_iter([input]))
}

fn build_under(directory: &Path, extent: Extent) -> Result<Build, BuildError> {
    let Search { files, errors } = search(directory);
    let inputs_named = |is_wanted: fn(&Path) -> bool| {
        Vec::from_iter(files.iter().filter(|path| is_wanted(path)).map(Input::file))
    };
    let mut build = Build {
        inputs: inputs_named(is_profile_name),
        unlisted: errors,
        log: None,
        logs: without_duplicates(inputs_named(|path| path.ends_with(BuildLog::FILE_NAME))),
        is_outdated: files.iter().any(|path| path.ends_with(OUTDATED_MARKER))
            || (directory.join(UNIT_MARKER).exists()
                && directory.join("..").join(OUTDATED_MARKER).exists()),
    };
    let is_earlier =
        |input: &Input| input.path().strip_prefix(directory).is_ok_and(is_of_earlier_run);
    if extent == Extent::LastRun {
        build.inputs.retain(|input| !is_earlier(input));
        build.logs.retain(|log| !is_earlier(log));
    } else if build.inputs.is_empty() {
        build.inputs = inputs_named(CompilerStats::is_file_name);
    }
    build.inputs = without_duplicates(build.inputs);
    build.log =
        Some(directory.join(BuildLog::FILE_NAME)).filter(|path| path.exists()).map(Input::file);
    if build.inputs.is_empty() && build.log.is_none() {
        let no_profiles = || BuildError::NoProfiles { directory: directory.to_owned() };
        return Err(build.unlisted.pop().unwrap_or_else(no_profiles));
    }
    Ok(build)
}
