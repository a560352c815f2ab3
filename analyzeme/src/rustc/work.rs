//! The categories into which a report divides rustc's time.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Work {
    /// Front-end work that is in none of the next seven categories.
    #[default]
    Checking,
    Macros,
    Types,
    Traits,
    Impls,
    Borrows,
    Constants,
    IncrementalCache,
    Generics,
    Codegen,
    Linking,
    Profiler,
}

#[derive(Clone, Copy, Default)]
pub struct WorkTimes([u64; Work::ALL.len()]);

impl WorkTimes {
    #[inline(always)]
    pub fn of(&mut self, work: Work) -> &mut u64 {
        &mut self.0[work as usize]
    }

    pub fn get(&self, work: Work) -> u64 {
        self.0[work as usize]
    }
}

impl Work {
    pub const ALL: [Self; 12] = {
        use Work::*;
        [
            Checking,
            Macros,
            Types,
            Traits,
            Impls,
            Borrows,
            Constants,
            IncrementalCache,
            Generics,
            Codegen,
            Linking,
            Profiler,
        ]
    };
}
