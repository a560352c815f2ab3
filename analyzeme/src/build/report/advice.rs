//! The words for each kind of cause.

use super::CauseKind;

impl CauseKind {
    /// What the build was doing, so that `in CRATE` can follow.
    pub(super) fn activity(self) -> &'static str {
        match self {
            Self::Macros => "expanding macros",
            Self::TypeChecking => "checking types",
            Self::Traits => "working out trait implementations",
            Self::BorrowChecking => "checking borrows",
            Self::Constants => "computing constants",
            Self::IncrementalCache => "loading and saving the incremental cache",
            Self::Generics => "finding the copies of generic code",
            Self::Codegen => "generating machine code",
            Self::Linking => "linking",
            Self::Checking => "reading and checking code",
            Self::Crate | Self::Dependency | Self::Unfinished => "compiling",
            Self::BuildScript => "running build scripts",
            Self::Documentation => "writing documentation",
            Self::Doctests => "the doctests",
            Self::Tests => "running tests",
            Self::Program => "running the program",
            Self::Rebuild | Self::AlwaysDirty => "building again",
            Self::Cargo => "cargo itself",
        }
    }

    pub(super) fn advice(self) -> &'static str {
        match self {
            Self::Macros => {
                "Use heavy macros less, or optimise them: `opt-level = 3` in `[profile.dev.build-override]`."
            }
            Self::TypeChecking => {
                "Split very long functions and method chains, and write out the types that are hard to infer."
            }
            Self::Traits => {
                "Box deeply nested types and futures, and replace long lists of impls with one generic impl."
            }
            Self::BorrowChecking => {
                "Split very large functions, above all those that macros generate."
            }
            Self::Constants => {
                "Compute it at run time with `LazyLock`, or once into a file that you check in."
            }
            Self::IncrementalCache => {
                "Put `target` on a faster disk, or set `CARGO_INCREMENTAL=0` where little is reused."
            }
            Self::Generics => {
                "Move the bodies of generic functions into inner ones that are not generic, or use `dyn`."
            }
            Self::Codegen => {
                "Lower `debug` or `opt-level`, turn off LTO, or cut generic and `#[inline(always)]` code."
            }
            Self::Linking => {
                "Use a faster linker such as mold, less debug information, or fewer test and example programs."
            }
            Self::Checking => {
                "Split the crate so that its parts build at once, and generate less code."
            }
            Self::Crate => {
                "Record with the default profiler, and a build that succeeds, to see what in it is slow."
            }
            Self::Dependency => {
                "Turn off features that you do not use (`default-features = false`), or find a lighter crate."
            }
            Self::BuildScript => {
                "Have it do less, keep its results between runs, or check in what it generates."
            }
            Self::Documentation => {
                "Mark generated or internal items `#[doc(hidden)]`, and inline fewer re-exports."
            }
            Self::Doctests => {
                "Edition 2024 builds them as one program, not one each. `--lib --tests` skips them."
            }
            Self::Tests => {
                "This is the tests' own time. `cargo nextest` finds slow ones; `--no-run` times the build alone."
            }
            Self::Program => {
                "This is the program's own time. Record `build` to time the build alone."
            }
            Self::Unfinished => {
                "Look for an endless constant or macro, or runaway types, by taking out half of the code at a time."
            }
            Self::Rebuild => {
                "Keep code that changes often in small crates that few others depend on."
            }
            Self::AlwaysDirty => {
                "Create the file, or print `cargo:rerun-if-changed` for it only if it exists."
            }
            Self::Cargo => {
                "Cargo may have been downloading, waiting for a lock or using a runner from `--config`. Try `cargo fetch`."
            }
        }
    }
}

/// For the build script of a crate that the user cannot edit.
pub(super) const FOREIGN_SCRIPT: &str =
    "It may be compiling C. See whether a feature or variable makes it use the system's library.";
pub(super) const UNFINISHED_RUN: &str = "Run it alone to see what it waits for.";
pub(super) const CHANGED_VARIABLE: &str =
    "Give the variable one value for every build, also in your editor, or stop depending on it.";
pub(super) const OTHER_CHANGE: &str = "Keep flags and features the same for every build, and have build scripts say `rerun-if-changed`.";
pub(super) const FOREIGN_PAGES: &str = "Document only your own crates, with `cargo doc --no-deps`.";
pub(super) const REWRITTEN_FILE: &str =
    "Write the file to `OUT_DIR`, or only when its contents change.";
pub(super) const FOREIGN_DIRT: &str =
    "Look for a newer version of the crate, or mend its build script in a copy under `[patch]`.";
pub(super) const RETRY: &str = "Record again after your next edit, to see what an edit costs.";
