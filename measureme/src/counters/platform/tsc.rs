//! The CPU's time-stamp counter.
#![allow(unsafe_code)]

use super::cpu;
use std::arch::x86_64::{_mm_lfence, _rdtsc};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Proof that the counter ticks at one rate and agrees across cores.
#[derive(Clone, Copy)]
pub(in crate::counters) struct Tsc(());

impl Tsc {
    /// The kernel checks that the cores agree, and leaves the `tsc` clock source if they do not.
    pub(in crate::counters) fn if_trustworthy() -> Option<Self> {
        const UNKNOWN: u8 = 2;
        const SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
        // Not a `OnceLock`, which a fork could leave locked.
        static VERDICT: AtomicU8 = AtomicU8::new(UNKNOWN);
        if VERDICT.load(Relaxed) == UNKNOWN {
            let kernel_uses_it =
                std::fs::read(SOURCE).is_ok_and(|name| name.trim_ascii() == b"tsc");
            VERDICT.store(u8::from(kernel_uses_it && cpu::has_invariant_tsc()), Relaxed);
        }
        (VERDICT.load(Relaxed) == 1).then_some(Self(()))
    }

    #[inline(always)]
    pub(in crate::counters) fn ticks(self) -> u64 {
        // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }

    /// As [`Self::ticks`], but only after all earlier instructions have finished.
    pub(in crate::counters) fn ticks_in_order(self) -> u64 {
        // SAFETY: `lfence` is part of SSE2, which every x86-64 CPU has.
        unsafe { _mm_lfence() };
        self.ticks()
    }
}
