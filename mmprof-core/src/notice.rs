//! Progress and warnings, which the caller may show.

use crate::error::BoxError;
use analyzeme::{Finding, ReadError};
use std::path::PathBuf;
use std::time::Duration;

/// The callback that takes notices. It may be called on any thread.
pub type Notify<'a> = &'a (dyn Fn(Notice) + Sync);

/// A progress report or a warning. It does not stop the work.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[doc(hidden)]
pub enum Notice {
    #[error("{input}: {finding}")]
    Finding { input: String, finding: Finding },
    #[error("skipped: {0}")]
    Skipped(#[source] BoxError),

    #[error("waiting for another recording in `{}`", .directory.display())]
    WaitingForLock { directory: PathBuf },
    #[error("profiled crates bypass your compiler cache, which would hide what they cost")]
    BypassesCompilerCache,
    #[error(
        "this cargo is too old to name its runners, so the runs of tests and programs are not timed"
    )]
    RunnerLeftInPlace,
    #[error("{message}")]
    Fallback {
        message: String,
        #[source]
        cause: Option<BoxError>,
    },
    #[error("this machine has no hardware events, so perf samples cpu-clock")]
    NoHardwareEvents,
    #[error("run {number} of {total}")]
    Run { number: u32, total: u32 },
    #[error("that run shared the machine with the dependencies, so it does not count")]
    RunDiscarded,
    #[error("{side}: preparing")]
    PreparingSide { side: &'static str },
    #[error("{side}: run {number} of {total}")]
    RunOfSide { side: &'static str, number: u32, total: u32 },
    #[error("{}:{:02} left: {step}", .time_left.as_secs() / 60, .time_left.as_secs() % 60)]
    Tuning { step: String, time_left: Duration },
    #[error("`{profile}` stays unpacked: {cause}")]
    StaysUnpacked {
        profile: String,
        #[source]
        cause: BoxError,
    },
    #[error(transparent)]
    TraceNotStopped(BoxError),

    #[error("expanding the macros of `{crate_name}` again, to name the costly one")]
    ExpandingMacros { crate_name: String },
    #[error("the items of `{}` get no lines, as its line {line} cannot be parsed: {cause}", .file.display())]
    UnparsedSource {
        file: PathBuf,
        line: usize,
        #[source]
        cause: BoxError,
    },
    #[error("LLVM's trace of `{crate_name}` gives no functions: {cause}")]
    NoLlvmFunctions {
        crate_name: String,
        #[source]
        cause: BoxError,
    },
    #[error("a crate's items stay without names: {0}")]
    NoItemNames(#[source] BoxError),

    #[error("not stored, as it cannot be redacted: {0}")]
    UnreadableNotStored(#[source] ReadError),
    #[error("not stored, as it is {reason}: `{}`", .path.display())]
    NotStored { path: PathBuf, reason: &'static str },
    #[error("the files that were replaced stay until `prune`: {0}")]
    OldFilesStay(#[source] BoxError),
    #[error("left alone: {0}")]
    NotPruned(#[source] BoxError),
    #[error("left out `{key}`: {cause}")]
    KeyLeftOut {
        key: String,
        #[source]
        cause: BoxError,
    },
    #[error("left out {count} keys in all")]
    KeysLeftOut { count: usize },
}

impl Notice {
    /// Returns true if something has gone wrong, and false for progress and remarks.
    pub fn is_warning(&self) -> bool {
        match self {
            Self::Finding { finding, .. } => finding.kind.is_damage(),
            Self::WaitingForLock { .. }
            | Self::BypassesCompilerCache
            | Self::RunnerLeftInPlace
            | Self::NoHardwareEvents
            | Self::Run { .. }
            | Self::RunDiscarded
            | Self::PreparingSide { .. }
            | Self::RunOfSide { .. }
            | Self::Tuning { .. }
            | Self::ExpandingMacros { .. } => false,
            _ => true,
        }
    }

    /// Passes each finding of `input` to `notify`.
    pub fn of_findings(input: impl ToString, findings: &[Finding], notify: Notify<'_>) {
        for &finding in findings {
            notify(Self::Finding { input: input.to_string(), finding });
        }
    }
}
