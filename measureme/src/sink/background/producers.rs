//! Detects when the threads that fill pages occupy every core.
//!
//! A writer thread could then run only by preempting one of them. That costs two context switches
//! for each page, and a copy from another core's cache, so they are faster writing by themselves.

use crate::sync::current_thread_id;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// The sets below have one bit for each thread.
const MAX_CORES: u32 = u64::BITS;
/// A period lasts for this many pages for each core.
const PAGES_IN_PERIOD: u32 = 8;

/// The threads that have filled a page recently. The sets change only under the queue's lock.
#[derive(Default)]
pub(super) struct Producers {
    /// The number of cores, or 0 until the writer thread has looked it up.
    cores: AtomicU32,
    in_this_period: AtomicU64,
    in_last_period: AtomicU64,
    pages: AtomicU32,
}

impl Producers {
    pub(super) fn knows_cores(&self) -> bool {
        self.cores.load(Relaxed) != 0
    }

    /// Looks up the number of cores. This reads files and allocates, so call it under no lock.
    pub(super) fn count_cores(&self) {
        let cores = std::thread::available_parallelism().map_or(usize::MAX, usize::from);
        self.cores.store(cores.min(MAX_CORES as usize) as u32, Relaxed);
    }

    /// Records that the calling thread has filled a page.
    pub(super) fn count_page(&self) {
        self.in_this_period.fetch_or(1 << (current_thread_id() % MAX_CORES), Relaxed);
        let cores = if self.knows_cores() { self.cores.load(Relaxed) } else { MAX_CORES };
        if self.pages.fetch_add(1, Relaxed) + 1 >= PAGES_IN_PERIOD * cores {
            self.in_last_period.store(self.in_this_period.swap(0, Relaxed), Relaxed);
            self.pages.store(0, Relaxed);
        }
    }

    pub(super) fn occupy_every_core(&self) -> bool {
        let threads = self.in_this_period.load(Relaxed) | self.in_last_period.load(Relaxed);
        self.knows_cores() && threads.count_ones() >= self.cores.load(Relaxed)
    }
}

#[cfg(all(test, not(measureme_loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_has_stopped_filling_pages_frees_its_core() {
        let producers = Producers { cores: 2.into(), ..Producers::default() };
        producers.count_page();
        assert!(!producers.occupy_every_core());
        std::thread::scope(|scope| drop(scope.spawn(|| producers.count_page())));
        assert!(producers.occupy_every_core());
        (0..4 * PAGES_IN_PERIOD).for_each(|_| producers.count_page());
        assert!(!producers.occupy_every_core());
    }
}
