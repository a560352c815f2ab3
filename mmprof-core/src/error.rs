//! Why a build cannot be summarised or compared.

use crate::by::By;
use crate::metric::Metric;
use analyzeme::{CounterInfo, Origin, PackError, ReadError};
use std::io;
use std::path::PathBuf;

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// An error from a [`Build`](crate::Build) or one of its inputs. Causes are reported as in
/// [`ReadError`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A profile could not be opened.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A directory holds no profile.
    #[error(
        "there is no .mm_profdata file under `{}`; `mmprof record` makes some, under its default profiler",
        .directory.display()
    )]
    #[non_exhaustive]
    NoProfiles {
        /// The directory.
        directory: PathBuf,
    },
    /// A part of a directory could not be searched.
    #[error("cannot search `{}`: {cause}", .path.display())]
    #[non_exhaustive]
    Unlisted {
        /// The directory or link.
        path: PathBuf,
        /// The underlying error.
        #[source]
        cause: io::Error,
    },
    /// Two inputs are snapshots of one ring, so their sum could count events twice.
    #[error("`{}` is an earlier snapshot of the same ring as `{}`; name it alone to see it", .path.display(), .later.display())]
    #[non_exhaustive]
    EarlierSnapshot {
        /// The input that is left out.
        path: PathBuf,
        /// The input that counts.
        later: PathBuf,
    },
    /// A saved summary is in UTF-16, as Windows PowerShell's `>` makes it.
    #[error(
        "{origin} is UTF-16 text; save it as UTF-8, as `mmprof summarize --format json -o PATH` does"
    )]
    #[non_exhaustive]
    Utf16 {
        /// The input.
        origin: Origin,
    },
    /// An input starts like JSON, but is not a saved summary.
    #[error("{origin} is not a summary from `summarize`: {cause}")]
    #[non_exhaustive]
    NotASummary {
        /// The input.
        origin: Origin,
        /// The parser's error.
        #[source]
        cause: BoxError,
    },
    /// A saved summary has a newer format version.
    #[error(
        "{origin} is a saved summary of version {version}, newer than this reader knows; update the reader"
    )]
    #[non_exhaustive]
    NewerSummary {
        /// The input.
        origin: Origin,
        /// The input's format version.
        version: u64,
    },
    /// A recording's log is damaged.
    #[error(
        "{origin} is not the log of a recording: {cause}; record again, or delete it to use the profiles alone"
    )]
    #[non_exhaustive]
    NotALog {
        /// The input.
        origin: Origin,
        /// The parser's error.
        #[source]
        cause: BoxError,
    },
    /// A recording's log has a newer format version.
    #[error(
        "{origin} is a log of version {version}, newer than this reader knows; update the reader"
    )]
    #[non_exhaustive]
    NewerLog {
        /// The input.
        origin: Origin,
        /// The input's format version.
        version: u64,
    },
    /// The file in which a recording describes a profile's items cannot be used.
    #[error("{origin} gives no names, places or times of LLVM: {cause}")]
    #[non_exhaustive]
    NotItemDetails {
        /// The file.
        origin: Origin,
        /// What is wrong with it.
        #[source]
        cause: BoxError,
    },
    /// The request needs a profile, but the input is a saved summary.
    #[error(
        "{origin} is a saved summary, which has only totals by label and crate; give the profile instead"
    )]
    #[non_exhaustive]
    NeedsProfile {
        /// The input.
        origin: Origin,
    },
    /// A report was requested for a profile that counts something other than wall time.
    #[error("{origin} counts `{counter}`, and a report needs wall time; use `mmprof summarize`")]
    #[non_exhaustive]
    NotWallTime {
        /// The input.
        origin: Origin,
        /// The name of its counter.
        counter: String,
    },
    /// A report was requested for another program's profile.
    #[error(
        "{origin} is not a profile of rustc, and a report is about a build; use `mmprof summarize`"
    )]
    #[non_exhaustive]
    NotOfRustc {
        /// The input.
        origin: Origin,
    },
    /// A profile could not be packed.
    #[error("cannot pack {origin}: {cause}")]
    #[non_exhaustive]
    Pack {
        /// The input.
        origin: Origin,
        /// What went wrong.
        #[source]
        cause: PackError,
    },
    /// Several inputs all failed, or there were none.
    #[error("no input could be read{}", .causes.iter().map(|it| format!("\n  {it}")).collect::<String>())]
    #[non_exhaustive]
    NothingReadable {
        /// The error for each input.
        causes: Vec<BuildError>,
    },
    /// The profiles do not all count the same thing.
    #[error("the inputs mix the counters `{first}` and `{other}`; give inputs of one counter")]
    #[non_exhaustive]
    MixedCounters {
        /// The name of one counter.
        first: String,
        /// The name of another.
        other: String,
    },
    /// A run lacks the requested metric.
    #[error("the metric `{}` was not recorded; {}", .metric.name(), .metric.remedy())]
    #[non_exhaustive]
    LacksMetric {
        /// The metric.
        metric: Metric,
    },
    /// Summaries with different kinds of rows were combined.
    #[error("rows by {} do not pair with rows by {}", .first.name(), .other.name())]
    #[non_exhaustive]
    MixedRows {
        /// What some rows are keyed by.
        first: By,
        /// What others are keyed by.
        other: By,
    },
}

pub(crate) fn ensure_same_counter(
    first: &CounterInfo,
    other: &CounterInfo,
) -> Result<(), BuildError> {
    if first.name() == other.name() {
        return Ok(());
    }
    Err(BuildError::MixedCounters { first: first.name().into(), other: other.name().into() })
}

impl BuildError {
    /// Creates the error to return when every input has failed.
    pub(crate) fn of_all(mut causes: Vec<Self>) -> Self {
        if causes.len() == 1 { causes.swap_remove(0) } else { Self::NothingReadable { causes } }
    }
}

/// Fails if an input was skipped because the temporary directory is full. That is not the input's
/// fault, and skipping it would present part of the build as the whole.
pub(crate) fn ensure_temp_space(
    mut skipped: Vec<BuildError>,
) -> Result<Vec<BuildError>, BuildError> {
    let lacks_space =
        |it: &BuildError| matches!(it, BuildError::Read(ReadError::TemporaryFile { .. }));
    match skipped.iter().position(lacks_space) {
        Some(position) => Err(skipped.swap_remove(position)),
        None => Ok(skipped),
    }
}
