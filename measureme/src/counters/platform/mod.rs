//! The counters of x86-64 Linux.

mod cpu;
mod per_thread;
mod perf_event;
mod tsc;

pub(super) use per_thread::PerThreadCounter;
pub(super) use tsc::Tsc;
