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
    /// The profiler's own recorded work: naming the queries, writing LLVM's trace, and a traced
    /// sink's writes.
    pub profiler: u64,
}

/// The time of each phase so far. Indexing avoids a branch for each interval.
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

impl Phases {
    /// Returns the sum of all phases but `waiting`, which overlaps the work of other threads.
    pub fn work(&self) -> u64 {
        [self.codegen, self.linking, self.profiler]
            .into_iter()
            .fold(self.front_end, u64::saturating_add)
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
