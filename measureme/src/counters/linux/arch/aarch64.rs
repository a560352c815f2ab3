//! Linux keeps aarch64's counters from programs by default, so they are read by a system call.
#![allow(unsafe_code)]

use crate::counters::linux::cpu::Cpu;

pub(crate) const READS_REGISTERS: bool = false;

pub(crate) fn this_cpu() -> Cpu {
    Cpu::decode(b"Arm", 0)
}

/// # Safety
///
/// Nothing calls this, because [`READS_REGISTERS`] is false.
pub(crate) unsafe fn read_register(_register: u32) -> u64 {
    0
}
