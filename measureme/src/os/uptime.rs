//! The system's monotonic clock as a number, which unlike an `Instant` another process can use.
#![allow(unsafe_code)]

use std::hash::{Hash, Hasher};

/// A timestamp of the clock behind `Instant`, which is unaffected by changes to the date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uptime {
    /// Nanoseconds since some moment, most often the boot.
    pub nanos: u64,
    /// Identifies the clock. Timestamps can be compared only if this is equal.
    pub clock_id: u64,
}

impl Uptime {
    /// Reads the clock, where the system has one.
    pub fn now() -> Option<Self> {
        Some(Self { clock_id: clock_id(), nanos: nanos()? })
    }

    /// Returns the timestamp at which `wall_time`, a recording's clock, read 0.
    pub(crate) fn at_time_zero(wall_time: &dyn Fn() -> Option<u64>) -> Option<Self> {
        let (now, time) = Self::now().zip(wall_time())?;
        Some(Self { nanos: now.nanos.saturating_sub(time), ..now })
    }
}

/// Returns a hash that identifies the clock. On Linux, each boot of each machine has its own, and a
/// container can shift it.
fn clock_id() -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    if cfg!(all(target_os = "linux", not(miri))) {
        for path in ["/proc/sys/kernel/random/boot_id", "/proc/self/timens_offsets"] {
            std::fs::read(path).unwrap_or_default().hash(&mut hasher);
        }
    }
    hasher.finish()
}

#[cfg(unix)]
fn nanos() -> Option<u64> {
    #[cfg(not(target_vendor = "apple"))]
    use libc::CLOCK_MONOTONIC as CLOCK;
    #[cfg(target_vendor = "apple")]
    use libc::CLOCK_UPTIME_RAW as CLOCK;

    read_clock(CLOCK)
}

/// Returns the nanoseconds on one of the system's clocks.
#[cfg(unix)]
pub(crate) fn read_clock(clock: libc::clockid_t) -> Option<u64> {
    let mut time = std::mem::MaybeUninit::uninit();
    // SAFETY: `time` is read only after the call has filled it.
    let time: libc::timespec = unsafe {
        (libc::clock_gettime(clock, time.as_mut_ptr()) == 0).then(|| time.assume_init())?
    };
    Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

#[cfg(windows)]
fn nanos() -> Option<u64> {
    #[link(name = "kernel32")]
    // SAFETY: each function only stores a number through its argument.
    unsafe extern "system" {
        safe fn QueryPerformanceCounter(ticks: &mut u64) -> i32;
        safe fn QueryPerformanceFrequency(hertz: &mut u64) -> i32;
    }
    let (mut ticks, mut hertz) = (0, 0);
    QueryPerformanceCounter(&mut ticks);
    QueryPerformanceFrequency(&mut hertz);
    (u128::from(ticks) * 1_000_000_000).checked_div(hertz.into()).map(|nanos| nanos as u64)
}

#[cfg(not(any(unix, windows)))]
fn nanos() -> Option<u64> {
    None
}
