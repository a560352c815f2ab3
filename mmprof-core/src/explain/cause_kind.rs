//! The kinds of cause.

use analyzeme::unstable::Work;
use serde::{Deserialize, Serialize};

/// The kinds of [`Cause`](crate::Cause).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CauseKind {
    /// A change that made units run again. Their work may be further causes.
    Rebuild,
    /// A build script that runs in every build.
    AlwaysDirty,
    /// A unit that was still running when the build was stopped.
    Unfinished,
    /// The run of a build script.
    BuildScript,
    /// Compiling crates from outside the workspace.
    Dependency,
    /// A setting of the cargo profile.
    Setting,
    /// A package that is in the build twice.
    Duplicate,
    /// Dependencies that no code uses.
    UnusedDependency,
    /// Features of a dependency that no code needs to compile.
    Feature,
    /// Resolving glob imports.
    Imports,
    /// Compiling a crate of the workspace that has no profile to break the time down.
    Crate,
    /// Expanding macros, or compiling what one generates.
    Macros,
    /// Running a procedural macro.
    ProcMacro,
    /// Running a derive, and compiling what it generates.
    Derive,
    /// Checking that the many impls of one trait do not overlap.
    Impls,
    /// Compiling the many instantiations of one generic function.
    Copies,
    /// Checking the types in function bodies.
    TypeChecking,
    /// Trait solving and coherence checking.
    Traits,
    /// Types so large that their names outgrew the limit on a profile.
    HugeTypes,
    /// Checking borrows.
    BorrowChecking,
    /// Evaluating constants and statics.
    Constants,
    /// Loading and saving the incremental cache.
    IncrementalCache,
    /// The rest of the front end.
    Checking,
    /// Monomorphization.
    Generics,
    /// Generating and optimising machine code.
    Codegen,
    /// Linking.
    Linking,
    /// rustdoc, writing pages.
    Documentation,
    /// Compiling and running doctests.
    Doctests,
    /// Running tests or benchmarks.
    Tests,
    /// Running any other program.
    Program,
    /// The time in which no unit ran.
    Cargo,
    /// A kind that only a later release knows.
    #[serde(other)]
    Other,
}

impl CauseKind {
    /// Describes what the build was doing, in a form that `in CRATE` can follow.
    pub(super) fn activity(self) -> &'static str {
        match self {
            Self::Macros | Self::ProcMacro | Self::Derive => "expanding macros",
            Self::TypeChecking | Self::HugeTypes => "checking types",
            Self::Traits | Self::Impls => "trait solving",
            Self::BorrowChecking => "checking borrows",
            Self::Constants => "computing constants",
            Self::IncrementalCache => "loading and saving the incremental cache",
            Self::Generics => "monomorphization",
            Self::Codegen | Self::Copies => "codegen",
            Self::Linking => "linking",
            Self::Checking => "parsing and analysis",
            Self::BuildScript => "running build scripts",
            Self::Documentation => "writing documentation",
            Self::Doctests => "the doctests",
            Self::Tests => "running tests",
            Self::Program => "running the program",
            Self::Rebuild | Self::AlwaysDirty => "building again",
            Self::Cargo => "cargo itself",
            _ => "compiling",
        }
    }

    pub(super) fn is_of_rebuild(self) -> bool {
        matches!(self, Self::Rebuild | Self::AlwaysDirty)
    }

    /// Returns the kind for `work`, or `None` for profiler overhead, which is never a cause.
    pub(super) fn of_work(work: Work) -> Option<Self> {
        Some(match work {
            Work::Checking => Self::Checking,
            Work::Macros => Self::Macros,
            Work::Types => Self::TypeChecking,
            Work::Traits | Work::Impls => Self::Traits,
            Work::Borrows => Self::BorrowChecking,
            Work::Constants => Self::Constants,
            Work::IncrementalCache => Self::IncrementalCache,
            Work::Generics => Self::Generics,
            Work::Codegen => Self::Codegen,
            Work::Linking => Self::Linking,
            Work::Profiler => return None,
        })
    }
}
