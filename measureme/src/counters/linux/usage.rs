//! Counters that the kernel keeps for every thread. Reading them needs no descriptor and no
//! permission.
#![allow(unsafe_code)]

use crate::counters::error::Cause;
use crate::os::fork::generation;
use crate::os::uptime::read_clock;
use std::cell::Cell;
use std::io;
use std::mem::MaybeUninit;

#[derive(Clone, Copy)]
pub(super) enum Usage {
    CpuTime,
    PageFaults,
}

/// A thread's first value of a counter. A forked child inherits its parent's, but the kernel counts
/// from zero for it.
#[derive(Clone, Copy)]
struct Baseline {
    generation: u32,
    value: u64,
}

thread_local! {
    // Without a destructor, so that it also serves while a thread is being torn down.
    static FIRST: [Cell<Option<Baseline>>; 2] = const { [Cell::new(None), Cell::new(None)] };
}

impl Usage {
    pub(super) fn checked(self) -> Result<Self, Cause> {
        self.total().map(|_| self).ok_or_else(|| Cause::NoUsage(io::Error::last_os_error()))
    }

    pub(super) fn since_baseline(self) -> Option<u64> {
        let now = Baseline { generation: generation(), value: self.total()? };
        let since_first = |firsts: &[Cell<Option<Baseline>>; 2]| {
            let place = &firsts[self as usize];
            let first = place.get().filter(|it| it.generation == now.generation).unwrap_or(now);
            place.set(Some(first));
            now.value.saturating_sub(first.value)
        };
        FIRST.try_with(since_first).ok()
    }

    fn total(self) -> Option<u64> {
        match self {
            Self::CpuTime => read_clock(libc::CLOCK_THREAD_CPUTIME_ID),
            Self::PageFaults => {
                let mut usage = MaybeUninit::zeroed();
                // SAFETY: the call fills `usage`, whose padding some C libraries leave as zeros.
                let usage = unsafe {
                    (libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr()) == 0)
                        .then(|| usage.assume_init())
                }?;
                Some((usage.ru_minflt + usage.ru_majflt) as u64)
            }
        }
    }
}
