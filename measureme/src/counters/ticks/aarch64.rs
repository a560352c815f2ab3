//! The virtual counter of aarch64. All cores share it, and a step can be tens of nanoseconds.
#![allow(unsafe_code)]

use crate::counters::calibration::is_usable_rate;
use std::arch::asm;

pub(super) const LINUX_CLOCK_SOURCE: Option<&str> = Some("arch_sys_counter");

/// Returns true if the counter's rate is usable. The architecture fixes the rate, but firmware may
/// fail to report it.
pub(super) fn is_steady() -> bool {
    let hertz: u64;
    // SAFETY: a system that lets programs read the counter lets them read its frequency too.
    unsafe { asm!("mrs {}, cntfrq_el0", out(reg) hertz, options(nomem, nostack, preserves_flags)) };
    is_usable_rate(1e9 / hertz as f64)
}

/// Reads the counter. Without the barrier, the CPU could reorder this with an earlier read.
#[inline(always)]
pub(super) fn ticks() -> u64 {
    let ticks: u64;
    // SAFETY: a `TickCounter` exists only on systems that let programs read this register.
    unsafe { asm!("isb", "mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
    ticks
}

pub(super) use ticks as ticks_in_order;
