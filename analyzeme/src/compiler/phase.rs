//! The stages of a compilation.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    #[default]
    FrontEnd,
    Codegen,
    Linking,
    Waiting,
    Profiler,
}

impl Phase {
    /// The phase that an interval with this kind or label starts. Others stay in their parent's.
    pub(crate) fn started_by(name: &str) -> Option<Self> {
        let starts_with =
            |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        match name {
            "self_profile_alloc_query_strings" | measureme::SINK_EVENT_KIND => Some(Self::Profiler),
            // The first is the coordinator's wait for the workers, whose time is recorded too.
            "LLVM_passes" | "join_worker_thread" | measureme::rustc::QUERY_BLOCKED_EVENT_KIND => {
                Some(Self::Waiting)
            }
            "link" | "link_crate" | "link_binary" | "link_rlib" | "run_linker" => {
                Some(Self::Linking)
            }
            "codegen_crate" | "collect_and_partition_mono_items" | "finish_ongoing_codegen" => {
                Some(Self::Codegen)
            }
            _ if starts_with(&["LLVM", "codegen_module", "codegen_copy_artifacts"]) => {
                Some(Self::Codegen)
            }
            _ => None,
        }
    }
}

/// A compilation's busy time, split by stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Phases {
    /// Parsing, macros, type checking, borrow checking, metadata: all that is in no other phase.
    pub front_end: u64,
    /// Monomorphization, building LLVM's input, and LLVM itself.
    pub codegen: u64,
    /// Linking, or writing an archive.
    pub linking: u64,
    /// Intervals in which one thread only waits for others.
    pub waiting: u64,
    /// The profiler's own recorded work: naming the queries, and a traced sink's writes.
    pub profiler: u64,
}

/// The time of each phase so far. Indexing spares a branch for each interval.
#[derive(Default)]
pub(crate) struct PhaseTimes([u64; 5]);

impl PhaseTimes {
    #[inline(always)]
    pub(crate) fn of(&mut self, phase: Phase) -> &mut u64 {
        &mut self.0[phase as usize]
    }
}

impl From<PhaseTimes> for Phases {
    fn from(PhaseTimes([front_end, codegen, linking, waiting, profiler]): PhaseTimes) -> Self {
        Self { front_end, codegen, linking, waiting, profiler }
    }
}

impl std::ops::Add for Phases {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            front_end: self.front_end.saturating_add(other.front_end),
            codegen: self.codegen.saturating_add(other.codegen),
            linking: self.linking.saturating_add(other.linking),
            waiting: self.waiting.saturating_add(other.waiting),
            profiler: self.profiler.saturating_add(other.profiler),
        }
    }
}
