//! Wall time, from the CPU's tick counter where that is safe and from `Instant` elsewhere.

use super::calibration::{Anchor, Calibration, Segment, WARM_UP_NANOS};
use super::ticks::TickCounter;
use crate::os::fork::Process;
use crate::setting::{UnknownName, choose};
use crate::sync::{Instant, Lock};
use std::str::FromStr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

/// Where wall time comes from. It parses from the name that `MEASUREME_CLOCK` takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Clock {
    /// `auto`: the CPU's tick counter on x86-64 and aarch64, under Linux, Windows and macOS, if it
    /// can be trusted. Otherwise the operating system's clock.
    #[default]
    Auto,
    /// `os`: always [`Instant`](std::time::Instant).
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
    counter: TickCounter,
    current: SharedSegment,
    calibration: Lock<Calibration>,
    owner: Process,
}

impl WallClock {
    pub(super) fn start(clock: Clock) -> Self {
        let counter = if clock == Clock::Auto { TickCounter::if_trustworthy() } else { None };
        let origin = Instant::now();
        let ticker = counter.map(|counter| Ticker {
            counter,
            current: SharedSegment::default(),
            calibration: Lock::new(Calibration::new(read_anchor(counter, origin))),
            owner: Process::current(),
        });
        Self { origin, ticker }
    }

    /// Returns nanoseconds from the start to the moment of the call.
    #[inline(always)]
    pub(super) fn time_of_call(&self) -> u64 {
        match &self.ticker {
            Some(ticker) => ticker.now_or(|| ticker.renew(self.origin)),
            None => nanos_since(self.origin),
        }
    }

    /// Returns nanoseconds from the start to the moment of the return.
    #[inline(always)]
    pub(super) fn time_after_call(&self) -> u64 {
        match &self.ticker {
            Some(ticker) => ticker.now_or(|| ticker.renew_and_read(self.origin)),
            None => nanos_since(self.origin),
        }
    }
}

impl Ticker {
    /// Calls `fallback` if the current segment does not reach this far.
    #[inline(always)]
    fn now_or(&self, fallback: impl FnOnce() -> u64) -> u64 {
        let ticks = self.counter.ticks();
        if let Some(segment) = self.current.load()
            && segment.contains(ticks)
        {
            return segment.nanos_at(ticks);
        }
        fallback()
    }

    /// Creates the next segment, and returns the time from before the wait for the lock.
    #[cold]
    #[inline(never)]
    fn renew(&self, origin: Instant) -> u64 {
        let nanos = nanos_since(origin);
        if nanos < WARM_UP_NANOS {
            return nanos;
        }
        let anchor = read_anchor(self.counter, origin);
        if self.owner.has_forked() {
            return nanos;
        }
        let Some(mut calibration) = self.calibration.lock(self.owner) else {
            return nanos;
        };
        let nanos = calibration.advance(anchor);
        self.current.publish(calibration.segment);
        nanos
    }

    /// Creates the next segment and reads the time. It tries twice, because a wait can outlast a
    /// segment.
    #[cold]
    #[inline(never)]
    fn renew_and_read(&self, origin: Instant) -> u64 {
        self.renew(origin);
        self.now_or(|| self.renew(origin))
    }
}

#[inline(always)]
fn nanos_since(origin: Instant) -> u64 {
    let elapsed = origin.elapsed();
    elapsed.as_secs() * 1_000_000_000 + u64::from(elapsed.subsec_nanos())
}

/// Reads both clocks. It keeps the closest of a few tries, because an interrupt can fall between
/// the two reads.
fn read_anchor(counter: TickCounter, origin: Instant) -> Anchor {
    let mut best = Anchor { ticks: 0, nanos: 0 };
    let mut least_gap = u64::MAX;
    for _ in 0..3 {
        let before = counter.ticks_in_order();
        let nanos = nanos_since(origin);
        let gap = counter.ticks_in_order().wrapping_sub(before);
        if gap <= least_gap {
            least_gap = gap;
            best = Anchor { ticks: before.wrapping_add(gap / 2), nanos };
        }
    }
    best
}

/// The current segment, which any thread reads without a lock.
///
/// A reader must never mix the fields of two segments, which could give any time at all. So this is
/// a sequence lock, with `start_ticks` as its sequence number: no two segments start on the same
/// tick. The one writer, who holds the calibration's lock, first replaces the start by a mark, then
/// stores the other fields, then the new start. A reader loads the start before and after the
/// others. If one of those came from a later segment, the two fences make the second load see the
/// mark or a later start, and the result is discarded. If both loads see the mark, the tick count
/// lies in no segment that starts there.
#[derive(Default)]
struct SharedSegment {
    start_ticks: AtomicU64,
    start_nanos: AtomicU64,
    length_ticks: AtomicU64,
    scale: AtomicU64,
}

impl SharedSegment {
    /// So far from any real count that no tick count falls in a segment that starts here.
    const BEING_WRITTEN: u64 = 1 << 63;

    #[inline(always)]
    fn load(&self) -> Option<Segment> {
        let segment = Segment {
            start_ticks: self.start_ticks.load(Acquire),
            start_nanos: self.start_nanos.load(Relaxed),
            length_ticks: self.length_ticks.load(Relaxed),
            scale: self.scale.load(Relaxed),
        };
        fence(Acquire);
        (self.start_ticks.load(Relaxed) == segment.start_ticks).then_some(segment)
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
