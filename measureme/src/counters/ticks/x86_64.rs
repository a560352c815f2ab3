//! The time-stamp counter of x86-64.
#![allow(unsafe_code)]

use std::arch::x86_64::{__cpuid, _mm_lfence, _rdtsc};

pub(super) const LINUX_CLOCK_SOURCE: Option<&str> = Some("tsc");

/// Returns true if the CPU calls the counter invariant: neither its own speed nor its sleep affects
/// it.
// Newer compilers than the oldest we support consider the intrinsic safe.
#[allow(unused_unsafe)]
pub(super) fn is_steady() -> bool {
    const POWER_MANAGEMENT: u32 = 0x8000_0007;
    // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
    let cpuid = |leaf| unsafe { __cpuid(leaf) };
    cpuid(0x8000_0000).eax >= POWER_MANAGEMENT && cpuid(POWER_MANAGEMENT).edx & (1 << 8) != 0
}

#[inline(always)]
pub(super) fn ticks() -> u64 {
    // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
    unsafe { _rdtsc() }
}

pub(super) fn ticks_in_order() -> u64 {
    // SAFETY: `lfence` is part of SSE2, which every x86-64 CPU has.
    unsafe { _mm_lfence() };
    ticks()
}
