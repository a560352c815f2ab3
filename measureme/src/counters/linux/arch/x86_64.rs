//! The instructions of x86-64 that identify the CPU and read its counters.
#![allow(unsafe_code)]

use crate::counters::linux::cpu::Cpu;
use std::arch::asm;
use std::arch::x86_64::{__cpuid, CpuidResult};

pub(crate) const READS_REGISTERS: bool = true;

// Newer compilers than the oldest we support consider the intrinsic safe.
#[allow(unused_unsafe)]
fn cpuid(leaf: u32) -> CpuidResult {
    // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
    unsafe { __cpuid(leaf) }
}

pub(crate) fn this_cpu() -> Cpu {
    let CpuidResult { ebx, edx, ecx, .. } = cpuid(0);
    Cpu::decode([ebx, edx, ecx].map(u32::to_le_bytes).as_flattened(), cpuid(1).eax)
}

/// Reads a performance counter. `cpuid` makes every earlier instruction retire first, which
/// `lfence` does not promise. Without it, the same code would give counts that differ by a few.
///
/// # Safety
///
/// The kernel must have granted `rdpmc` to this process, and named `register`.
pub(crate) unsafe fn read_register(register: u32) -> u64 {
    let (low, high): (u32, u32);
    // SAFETY: the caller vouches for `rdpmc`. The compiler reserves `rbx`, so it is put back.
    unsafe {
        asm!(
            "mov {saved}, rbx", "xor eax, eax", "cpuid", "mov rbx, {saved}", "mov ecx, esi", "rdpmc",
            saved = out(reg) _, in("esi") register, out("eax") low, out("edx") high, out("ecx") _,
            options(nostack),
        );
    }
    u64::from(high) << 32 | u64::from(low)
}
