//! Why the totals of a build may be too low.

use serde::Serialize;

/// Why a summary does not stand for a whole build. It displays as a clause that follows its subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Incomplete {
    /// A later `mmprof record` into the same directory has not replaced it.
    #[error(
        "is left from before a `record` that did not finish (delete its `mmprof-outdated` to use it anyway)"
    )]
    Outdated,
    /// The build was stopped.
    #[error("is of a build that was interrupted")]
    Interrupted,
    /// Cargo or a compiler failed.
    #[error("is of a build that failed")]
    Failed,
    /// A profile is damaged or missing, or a saved summary says that it is incomplete.
    #[error("has a damaged or missing profile, or is of a build that did not finish")]
    Damaged,
}
