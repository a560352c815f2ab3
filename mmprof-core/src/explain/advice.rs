//! The description and advice for each kind of cause.

use super::cause_kind::CauseKind;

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
            Self::Crate | Self::Dependency | Self::Unfinished | Self::Other => "compiling",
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
            Self::ProcMacro => {
                "Have it work offline or from a cache, or optimise it: `opt-level = 3` in `[profile.dev.build-override]`."
            }
            Self::Derive => {
                "Drop the derive where it is not used, write the impl by hand, or move the type to a crate that seldom changes."
            }
            Self::Impls => {
                "rustc compares the impls for one type with each other. Replace them with one generic impl."
            }
            Self::Copies => {
                "Move its body into an inner function that is not generic, or have it take `&dyn Trait`."
            }
            Self::TypeChecking => {
                "Split very long functions and method chains, and write out the types that are hard to infer."
            }
            Self::Traits => {
                "Box deeply nested types and futures, and replace long lists of impls with one generic impl."
            }
            Self::HugeTypes => {
                "Look for a chain of calls that each wrap the last one's type, and box the value along the way."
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
                "What is slow in it shows only with the default profiler, a recent Rust and a build that succeeds."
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
            Self::Other => "",
            Self::Cargo => {
                "Cargo may have been downloading, waiting for a lock or using a runner that hides the runs. Try `cargo fetch`."
            }
        }
    }
}

/// Advice for the build script of a crate that the user cannot edit.
pub(super) const FOREIGN_SCRIPT: &str =
    "It may be compiling C. See whether a feature or variable makes it use the system's library.";
pub(super) const UNFINISHED_RUN: &str = "Run it alone to see what it waits for.";
pub(super) const CHANGED_VARIABLE: &str =
    "Give the variable one value for every build, also in your editor, or stop depending on it.";
pub(super) const OTHER_CHANGE: &str = "Keep flags and features the same for every build, and have build scripts say `rerun-if-changed`.";
pub(super) const FOREIGN_DOCS: &str = "Document only your own crates, with `cargo doc --no-deps`.";
pub(super) const REWRITTEN_FILE: &str =
    "Write the file to `OUT_DIR`, or only when its contents change.";
pub(super) const FOREIGN_ALWAYS_DIRTY: &str =
    "Look for a newer version of the crate, or fix its build script in a copy under `[patch]`.";
pub(super) const RETRY: &str = "Record again after your next edit, to see what an edit costs.";
pub(super) const LARGE_FUNCTION: &str =
    "Split it, or have less inlined into it: take `#[inline(always)]` off what it calls.";
pub(super) const LARGE_ITEM: &str =
    "Split it, or move large literal data into a file for `include_bytes!`.";
pub(super) const FOREIGN_COPIES: &str = "Use it with fewer types and closures. `mmprof generics DIR --copies 10` lists the largest copies.";
pub(super) const GENERATED_CODE: &str =
    "Have it generate less: move what its expansions share into ordinary functions.";
pub(super) const RULES_MACRO: &str = "A macro that calls itself for each token takes quadratic time. Match the list at once, with `$(...)*`.";
