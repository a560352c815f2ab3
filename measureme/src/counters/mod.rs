//! The counters in which the start and end of an event are measured.
//!
//! Wall time works everywhere. The other counters need Linux on x86-64 or aarch64, and count for
//! each thread separately, from that thread's first event. The hardware ones also need a CPU that
//! exposes its performance counters, which many virtual machines do not.

mod calibration;
mod clock;
#[doc(hidden)]
pub mod cores;
mod error;
mod kind;
#[cfg_attr(
    not(all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64"),
        target_endian = "little",
        not(any(target_env = "ohos", miri, measureme_portable)),
    )),
    path = "unsupported.rs"
)]
mod linux;
mod ticks;

pub use clock::Clock;
pub use error::CounterError;
pub use kind::CounterKind;

use crate::format::BoxError;
use clock::WallClock;
use error::Cause;
use linux::PerThreadCounter;

/// A counter that is known to work, for [`Profiler::with_counter`](crate::Profiler::with_counter).
/// [`CounterKind`] has three more.
#[derive(Debug)]
pub enum Counter {
    /// `wall-time`
    WallTime(WallTime),
    /// `instructions:u`
    Instructions(Instructions),
    /// `instructions-minus-irqs:u`
    InstructionsMinusIrqs(InstructionsMinusIrqs),
    /// `instructions-minus-r0420:u`
    InstructionsMinusRaw0420(InstructionsMinusRaw0420),
}

impl Counter {
    /// Returns the counter of this name, if the machine has it.
    pub fn by_name(name: &str) -> Result<Self, BoxError> {
        Ok(match name.parse()? {
            CounterKind::WallTime => Self::WallTime(WallTime::new()),
            CounterKind::Instructions => Self::Instructions(Instructions::new()?),
            CounterKind::InstructionsMinusIrqs => {
                Self::InstructionsMinusIrqs(InstructionsMinusIrqs::new()?)
            }
            CounterKind::InstructionsMinusRaw0420 => {
                Self::InstructionsMinusRaw0420(InstructionsMinusRaw0420::new()?)
            }
            other => return Err(CounterError::new(other, Cause::NeedsBuilder).into()),
        })
    }
}

impl From<Counter> for CounterKind {
    fn from(counter: Counter) -> Self {
        match counter {
            Counter::WallTime(_) => Self::WallTime,
            Counter::Instructions(_) => Self::Instructions,
            Counter::InstructionsMinusIrqs(_) => Self::InstructionsMinusIrqs,
            Counter::InstructionsMinusRaw0420(_) => Self::InstructionsMinusRaw0420,
        }
    }
}

/// Nanoseconds of monotonic time since the profiler started.
#[derive(Debug, Default)]
pub struct WallTime(());

impl WallTime {
    /// Creates the counter, which is always available.
    pub fn new() -> Self {
        Self(())
    }
}

macro_rules! hardware_counter {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name(());

        impl $name {
            /// Checks that this thread can open the counter.
            pub fn new() -> Result<Self, BoxError> {
                PerThreadCounter::open(CounterKind::$name)?;
                Ok(Self(()))
            }
        }
    };
}

hardware_counter! {
    /// Instructions retired in user space.
    Instructions
}
hardware_counter! {
    /// [`Instructions`] less hardware interrupts, each of which the CPU counts as one more.
    InstructionsMinusIrqs
}
hardware_counter! {
    /// [`Instructions`] less the raw event `0x0420` of AMD Zen.
    InstructionsMinusRaw0420
}

/// The value that a [`Meter`] returns on a thread that cannot read its counter.
pub(crate) const UNMEASURED: u64 = u64::MAX;

/// A running counter.
pub(crate) enum Meter {
    Wall(WallClock),
    PerThread(PerThreadCounter),
}

impl Meter {
    pub(crate) fn start(kind: CounterKind, clock: Clock) -> Result<Self, CounterError> {
        match kind {
            CounterKind::WallTime => Ok(Self::Wall(WallClock::start(clock))),
            _ => PerThreadCounter::open(kind).map(Self::PerThread),
        }
    }

    /// Reads the start of an interval. Any wait inside the read comes before the returned value.
    #[inline(always)]
    pub(crate) fn read_start(&self) -> u64 {
        match self {
            Self::Wall(clock) => clock.time_after_call(),
            Self::PerThread(counter) => counter.read().unwrap_or(UNMEASURED),
        }
    }

    /// Reads the end of an interval. Any wait inside the read comes after the returned value.
    #[inline(always)]
    pub(crate) fn read_end(&self) -> u64 {
        match self {
            Self::Wall(clock) => clock.time_of_call(),
            Self::PerThread(counter) => counter.read().unwrap_or(UNMEASURED),
        }
    }

    /// Returns the time for deadlines, or `None` under any other counter, so that its counts stay
    /// reproducible.
    #[inline(always)]
    pub(crate) fn wall_time(&self) -> Option<u64> {
        match self {
            Self::Wall(clock) => Some(clock.time_of_call()),
            Self::PerThread(_) => None,
        }
    }
}
