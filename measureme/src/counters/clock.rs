//! Wall time, from the CPU's tick counter where that is safe and from `Instant` elsewhere.

use super::calibration::{Anchor, Calibration, Segment, WARM_UP_NANOS};
use super::platform::Tsc;
use crate::UnknownName;
use crate::lock::{HomeProcess, Lock};
use crate::setting::choose;
use std::str::FromStr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};
use std::time::Instant;

/// Where wall time comes from. It parses from the name that `MEASUREME_CLOCK` takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Clock {
    /// `auto`: the time-stamp counter on x86-64 Linux, if the CPU calls it invariant and the kernel
    /// itself uses it. Otherwise the operating system's clock.
    #[default]
    Auto,
    /// `os`: always [`Instant`].
    Os,
}

impl FromStr for Clock {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        choose(name, &[Self::Auto, Self::Os], |clock| match clock {
            Self::Auto => "auto",
            Self::Os => "os",
        })
    }
}

pub(crate) struct WallClock {
    origin: Instant,
    ticker: Option<Ticker>,
}

struct Ticker {
    tsc: Tsc,
    current: SharedSegment,
    calibration: Lock<Calibration>,
    home: HomeProcess,
}

impl WallClock {
    pub(super) fn start(clock: Clock) -> Self {
        let tsc = if clock == Clock::Auto { Tsc::if_trustworthy() } else { None };
        let origin = Instant::now();
        let ticker = tsc.map(|tsc| Ticker {
            tsc,
            current: SharedSegment::default(),
            calibration: Lock::new(Calibration::new(read_anchor(tsc, origin))),
            home: HomeProcess::current(),
        });
        Self { origin, ticker }
    }

    /// Nanoseconds since the start.
    #[inline(always)]
    pub(super) fn now(&self) -> u64 {
        let from_ticks = self.ticker.as_ref().and_then(|ticker| ticker.current.now(ticker.tsc));
        from_ticks.unwrap_or_else(|| self.now_from_system())
    }

    #[cold]
    #[inline(never)]
    fn now_from_system(&self) -> u64 {
        let nanos = nanos_since(self.origin);
        let Some(ticker) = self.ticker.as_ref().filter(|_| nanos >= WARM_UP_NANOS) else {
            return nanos;
        };
        let Some(mut calibration) = ticker.calibration.lock_in(ticker.home) else {
            return nanos;
        };
        let nanos = calibration.advance(read_anchor(ticker.tsc, self.origin));
        ticker.current.publish(calibration.segment);
        nanos
    }
}

fn nanos_since(origin: Instant) -> u64 {
    let elapsed = origin.elapsed();
    elapsed.as_secs() * 1_000_000_000 + u64::from(elapsed.subsec_nanos())
}

/// Keeps the tightest of a few tries, because an interrupt can fall between the two clocks.
fn read_anchor(tsc: Tsc, origin: Instant) -> Anchor {
    let mut best = Anchor { ticks: 0, nanos: 0 };
    let mut least_gap = u64::MAX;
    for _ in 0..3 {
        let before = tsc.ticks_in_order();
        let nanos = nanos_since(origin);
        let gap = tsc.ticks_in_order().wrapping_sub(before);
        if gap <= least_gap {
            least_gap = gap;
            best = Anchor { ticks: before.wrapping_add(gap / 2), nanos };
        }
    }
    best
}

/// A segment under a sequence lock, whose sequence number is the segment's start.
#[derive(Default)]
struct SharedSegment {
    start_ticks: AtomicU64,
    start_nanos: AtomicU64,
    length_ticks: AtomicU64,
    scale: AtomicU64,
}

impl SharedSegment {
    /// So far from any real count that no reading falls in a segment that starts here.
    const BEING_WRITTEN: u64 = 1 << 63;

    #[inline(always)]
    fn now(&self, tsc: Tsc) -> Option<u64> {
        let ticks = tsc.ticks();
        let segment = Segment {
            start_ticks: self.start_ticks.load(Acquire),
            start_nanos: self.start_nanos.load(Relaxed),
            length_ticks: self.length_ticks.load(Relaxed),
            scale: self.scale.load(Relaxed),
        };
        fence(Acquire);
        segment.nanos_at(ticks).filter(|_| self.start_ticks.load(Relaxed) == segment.start_ticks)
    }

    fn publish(&self, segment: Segment) {
        if self.start_ticks.load(Relaxed) != segment.start_ticks {
            self.start_ticks.store(Self::BEING_WRITTEN, Relaxed);
            fence(Release);
            self.start_nanos.store(segment.start_nanos, Relaxed);
            self.length_ticks.store(segment.length_ticks, Relaxed);
            self.scale.store(segment.scale, Relaxed);
            self.start_ticks.store(segment.start_ticks, Release);
        }
    }
}
