//! The ways in which a unit can get less profiling than was asked for.

use serde::{Deserialize, Serialize};

/// Why a unit was not simply compiled once under the profiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fallback {
    /// Its query keys outgrew the limit, so it was profiled again without them.
    KeysTooLarge,
    /// The compiler crashed while it recorded query keys, so it was profiled again without them.
    CrashedWithKeys,
    /// It compiles only without the profiler, so it has no profile.
    FailedWithProfiler,
    /// The user's wrapper succeeded and left no profile, as a cache does on a hit.
    WrapperSkipped,
    /// Its code can notice the profiler, so it was compiled again without it for the output.
    CompiledTwice,
    /// A reason that only a later release knows.
    #[serde(other)]
    Other,
}

impl Fallback {
    pub(super) fn leaves_no_profile(self) -> bool {
        matches!(self, Self::FailedWithProfiler | Self::WrapperSkipped)
    }

    /// Returns what happened, in words that follow the unit's name.
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::KeysTooLarge => {
                "has types too large to spell out, so it was profiled again without query keys"
            }
            Self::CrashedWithKeys => {
                "crashed the profiled compiler, so it was profiled again without query keys"
            }
            Self::FailedWithProfiler => {
                "failed under the profiler and was compiled without it, so the recording is incomplete"
            }
            Self::WrapperSkipped => {
                "left no profile, so the recording is incomplete; if your rustc wrapper is a cache, record with `RUSTC_WRAPPER=` set to nothing"
            }
            Self::CompiledTwice => {
                "can tell a profiled compiler from a normal one, so it was also compiled normally"
            }
            Self::Other => "was not profiled as asked",
        }
    }
}
