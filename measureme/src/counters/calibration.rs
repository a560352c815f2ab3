//! Maps ticks to nanoseconds: monotonic, close to the system's clock, and without ever waiting.
//!
//! The map is a chain of short linear segments. Each is created when the previous one expires,
//! starts no earlier than that one ended, and converges on the system's clock.

/// How long the system's clock is used before the tick rate is known well enough.
pub(super) const WARM_UP_NANOS: u64 = 100_000;
const LONGEST_SEGMENT_NANOS: u64 = 100_000_000;
/// A rate further than this from the known one means that the counter jumped, as after a suspend.
const RATE_TOLERANCE: f64 = 0.01;
const SCALE_BITS: u32 = 32;

/// Returns true for a counter between 8 MHz and 100 GHz. A slower counter's steps would spoil the
/// first measurement.
pub(super) fn is_usable_rate(nanos_per_tick: f64) -> bool {
    (0.01..125.0).contains(&nanos_per_tick)
}

/// The values of both clocks at the same moment.
#[derive(Clone, Copy, Debug)]
pub(super) struct Anchor {
    pub(super) ticks: u64,
    pub(super) nanos: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Segment {
    pub(super) start_ticks: u64,
    pub(super) start_nanos: u64,
    pub(super) length_ticks: u64,
    /// Nanoseconds for each tick, in fixed point.
    pub(super) scale: u64,
}

impl Segment {
    #[inline(always)]
    pub(super) fn contains(self, ticks: u64) -> bool {
        ticks.wrapping_sub(self.start_ticks) < self.length_ticks
    }

    /// Converts `ticks`, which must lie in the segment or at its end so that the product fits in 64
    /// bits.
    #[inline(always)]
    pub(super) fn nanos_at(self, ticks: u64) -> u64 {
        self.start_nanos
            + (ticks.wrapping_sub(self.start_ticks).wrapping_mul(self.scale) >> SCALE_BITS)
    }
}

pub(super) struct Calibration {
    anchor: Anchor,
    /// Nanoseconds for each tick: the rate in use, and the one measured last.
    rate: Option<f64>,
    measured_rate: f64,
    pub(super) segment: Segment,
    /// The system's time at the start of the segment.
    created_at: u64,
}

impl Calibration {
    pub(super) fn new(anchor: Anchor) -> Self {
        Self { anchor, rate: None, measured_rate: 0.0, segment: Segment::default(), created_at: 0 }
    }

    /// Returns the time at `now`, on a new segment if the current one does not reach it.
    pub(super) fn advance(&mut self, now: Anchor) -> u64 {
        let old = self.segment;
        if old.contains(now.ticks) {
            return old.nanos_at(now.ticks);
        }
        // The thread that created the segment read its clocks later, or on a core a few ticks
        // ahead.
        if now.nanos < self.created_at || old.start_ticks.wrapping_sub(now.ticks) < old.length_ticks
        {
            return old.start_nanos;
        }
        self.measure_rate(now);
        let Some(rate) = self.rate else {
            return now.nanos;
        };

        let start_nanos =
            now.nanos.max(old.nanos_at(old.start_ticks.wrapping_add(old.length_ticks)));
        // Never predict further than has been observed.
        let length_nanos = now.nanos.clamp(WARM_UP_NANOS, LONGEST_SEGMENT_NANOS);
        let lead = (start_nanos - now.nanos).min(length_nanos / 2);
        let length_ticks = (length_nanos as f64 / rate) as u64;
        let scale = ((length_nanos - lead) << SCALE_BITS) / length_ticks.max(1);
        self.segment = Segment { start_ticks: now.ticks, start_nanos, length_ticks, scale };
        self.created_at = now.nanos;
        start_nanos
    }

    fn measure_rate(&mut self, now: Anchor) {
        let nanos = now.nanos.saturating_sub(self.anchor.nanos);
        if nanos < WARM_UP_NANOS / 2 {
            return;
        }
        let measured = nanos as f64 / now.ticks.wrapping_sub(self.anchor.ticks) as f64;
        let is_near = |other: f64| (measured / other - 1.0).abs() < RATE_TOLERANCE;
        // Two measurements that agree replace the rate in use.
        if is_usable_rate(measured)
            && (self.rate.is_none_or(is_near) || is_near(self.measured_rate))
        {
            self.rate = Some(measured);
        }
        self.measured_rate = measured;
        self.anchor = now;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000_000;

    /// Reads a simulated counter every 50 μs for ten seconds, checks that time never decreases, and
    /// returns the worst distance from the true time in the last second.
    fn final_error(ticks_at: impl Fn(u64) -> u64) -> u64 {
        let mut calibration = Calibration::new(Anchor { ticks: ticks_at(0), nanos: 0 });
        let (mut latest, mut worst) = (0, 0);
        for nanos in (WARM_UP_NANOS..10 * SECOND).step_by(50_021) {
            let jitter = nanos % 61;
            let time =
                calibration.advance(Anchor { ticks: ticks_at(nanos), nanos: nanos + jitter });
            assert!(time >= latest, "time fell from {latest} to {time}");
            latest = time;
            if nanos > 9 * SECOND {
                worst = worst.max(time.abs_diff(nanos));
            }
        }
        worst
    }

    #[test]
    fn a_steady_counter_is_followed_closely() {
        assert!(final_error(|nanos| 77 + nanos * 26 / 10) < 500);
    }

    /// Arm's usual 19.2, 24 and 25 MHz, and 1 GHz that moves 40 ticks at a time.
    #[test]
    fn a_counter_with_coarse_steps_is_followed_closely() {
        for kilohertz in [19_200, 24_000, 25_000] {
            assert!(is_usable_rate(1e6 / kilohertz as f64));
            assert!(final_error(|nanos| 77 + nanos * kilohertz / 1_000_000) < 500);
        }
        assert!(final_error(|nanos| nanos / 40 * 40) < 500);
        assert!(!is_usable_rate(1000.0) && !is_usable_rate(f64::INFINITY));
    }

    #[test]
    fn a_slewed_system_clock_is_followed() {
        assert!(final_error(|nanos| nanos * 3 + nanos.saturating_sub(SECOND) * 3 / 2000) < 500);
    }

    #[test]
    fn a_timestamp_that_was_overtaken_creates_no_segment() {
        let at = |nanos| Anchor { ticks: nanos * 3, nanos };
        let mut calibration = Calibration::new(at(0));
        calibration.advance(at(5 * SECOND));
        assert_eq!(calibration.advance(at(4 * SECOND)), 5 * SECOND);
        assert!(calibration.advance(at(5 * SECOND + 1000)).abs_diff(5 * SECOND + 1000) < 5);
    }

    #[test]
    fn jumps_and_a_new_rate_are_recovered_from() {
        for at in [WARM_UP_NANOS / 2, 3 * SECOND] {
            let reset = |nanos| if nanos < at { (1 << 50) + nanos * 3 } else { (nanos - at) * 3 };
            assert!(final_error(reset) < 500);
            assert!(final_error(|nanos| nanos * 3 + if nanos < at { 0 } else { 1 << 40 }) < 500);
            assert!(final_error(|nanos| nanos * 2 + nanos.saturating_sub(at)) < 500);
        }
    }
}
