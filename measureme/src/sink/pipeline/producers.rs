//! Notices when the threads that fill pages take every core.
//!
//! A writer thread could then run only in the place of one of them. That costs two context switches
//! for each page, and a copy from another core's cache, so they are faster writing by themselves.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The sets below have a bit for each thread.
const MAX_CORES: u32 = u64::BITS;
/// A period lasts for this many pages for each core.
const PAGES_IN_PERIOD: u32 = 8;

#[derive(Default)]
pub(super) struct Producers {
    /// Unknown until the writer thread has looked it up.
    pub(super) cores: Option<u32>,
    in_this_period: u64,
    in_last_period: u64,
    pages: u32,
}

impl Producers {
    /// It reads files and allocates, so call it under no lock.
    pub(super) fn count_cores() -> u32 {
        let cores = std::thread::available_parallelism();
        cores.map_or(MAX_CORES, |cores| cores.get().min(MAX_CORES as usize) as u32)
    }

    /// Notes that the calling thread has filled a page.
    pub(super) fn note_page(&mut self) {
        self.in_this_period |= own_bit();
        self.pages += 1;
        if self.pages >= PAGES_IN_PERIOD * self.cores.unwrap_or(MAX_CORES) {
            (self.in_last_period, self.pages) = (std::mem::take(&mut self.in_this_period), 0);
        }
    }

    pub(super) fn take_every_core(&self) -> bool {
        let threads = (self.in_this_period | self.in_last_period).count_ones();
        self.cores.is_some_and(|cores| threads >= cores)
    }
}

fn own_bit() -> u64 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    crate::sync::thread_local! {
        static BIT: Cell<u64> = const { Cell::new(0) };
    }
    let assign_once = |bit: &Cell<u64>| {
        if bit.get() == 0 {
            bit.set(1 << (NEXT.fetch_add(1, Relaxed) % MAX_CORES));
        }
        bit.get()
    };
    BIT.try_with(assign_once).unwrap_or(0)
}

#[cfg(all(test, not(measureme_loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_has_stopped_filling_pages_frees_its_core() {
        let producers = &mut Producers { cores: Some(2), ..Producers::default() };
        producers.note_page();
        assert!(!producers.take_every_core());
        std::thread::scope(|scope| drop(scope.spawn(|| producers.note_page())));
        assert!(producers.take_every_core());
        (0..4 * PAGES_IN_PERIOD).for_each(|_| producers.note_page());
        assert!(!producers.take_every_core());
    }
}
