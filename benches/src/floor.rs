//! The least that an interval can cost: two reads of the tick counter, and a store.
#![allow(unsafe_code)]

use std::hint::black_box;
use std::time::{Duration, Instant};

/// As many as a page holds.
const RECORDS: usize = 8192;

pub fn time(calls: usize) -> Duration {
    let ticks = tick_counter();
    let mut page = vec![[0_u64; 4]; RECORDS];
    let start = Instant::now();
    for call in 0..calls {
        page[call % RECORDS] = [1, black_box(2), ticks(), ticks()];
    }
    black_box(page);
    start.elapsed()
}

/// The bare instruction, since a library's choice of clock would raise the floor.
#[cfg(target_arch = "x86_64")]
fn tick_counter() -> impl Fn() -> u64 {
    // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
    || unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(not(target_arch = "x86_64"))]
fn tick_counter() -> impl Fn() -> u64 {
    let clock = quanta::Clock::new();
    move || clock.raw()
}
