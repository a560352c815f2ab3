//! The instructions that identify the CPU and read its counters, for each architecture.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod instructions;

pub(super) use instructions::{READS_REGISTERS, read_register, this_cpu};
