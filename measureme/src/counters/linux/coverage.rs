//! Checks that `perf` events have counted everything that their thread did.
//!
//! The kernel stops an event silently when the thread moves to a kind of core that the event is not
//! for, or when another program takes the hardware counter. The count then stalls. This is detected
//! by comparing the time for which the event ran with the time for which it was enabled.

/// The events of a hybrid start a moment apart, which must not be mistaken for a loss.
const TOLERANCE_NANOS: u64 = 1_000_000;

/// The fields of an event's control page.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Page {
    /// One more than the number of the register that counts the event, or 0 if none does now.
    pub(super) index: u32,
    pub(super) offset: i64,
    pub(super) width: u16,
    pub(super) enabled: u64,
    pub(super) running: u64,
}

/// The state of one event at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sample {
    pub(super) count: u64,
    pub(super) running: u64,
    /// `None` if it is out of date, as on the page of an event that does not count now.
    pub(super) enabled: Option<u64>,
}

impl Page {
    /// Reads the event. The register holds a signed value of `width` bits, relative to the kernel's
    /// `offset`.
    pub(super) fn sample(self, read_register: impl FnOnce(u32) -> u64) -> Sample {
        let Some(register) = self.index.checked_sub(1) else {
            return Sample { count: self.offset as u64, running: self.running, enabled: None };
        };
        let unused_bits = 64_u32.saturating_sub(self.width.into());
        let value =
            (read_register(register) as i64).wrapping_shl(unused_bits).wrapping_shr(unused_bits);
        Sample {
            count: self.offset.wrapping_add(value) as u64,
            running: self.running,
            enabled: Some(self.enabled),
        }
    }
}

impl Sample {
    /// Adds the same event on another kind of core. The earlier time is one that both have reached.
    pub(super) fn and(self, other: Self) -> Self {
        Self {
            count: self.count.wrapping_add(other.count),
            running: self.running.wrapping_add(other.running),
            enabled: self.enabled.into_iter().chain(other.enabled).min(),
        }
    }
}

/// Tracks the time that a thread's events have missed.
#[derive(Default)]
pub(super) struct Coverage {
    reported_nanos: u64,
    last_enabled: u64,
    last_running: u64,
}

impl Coverage {
    /// Returns the count, unless it is stalled now or has stalled since the last one returned.
    pub(super) fn validate(&mut self, sample: Sample) -> Option<u64> {
        let enabled = sample.enabled?;
        let is_stalled = enabled > self.last_enabled && sample.running == self.last_running;
        (self.last_enabled, self.last_running) = (enabled, sample.running);
        let missed = enabled.saturating_sub(sample.running);
        if is_stalled || missed > self.reported_nanos.saturating_add(TOLERANCE_NANOS) {
            self.reported_nanos = missed;
            return None;
        }
        Some(sample.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    fn counting(count: i64, running: u64, enabled: u64) -> Sample {
        Page { index: 1, offset: count - 5, width: 48, running, enabled }.sample(|_| 5)
    }

    fn stopped(count: i64, running: u64) -> Sample {
        let page = Page { index: 0, offset: count, width: 48, running, enabled: running };
        page.sample(|_| panic!("there is no register to read"))
    }

    #[test]
    fn the_register_is_sign_extended() {
        let page = |width| Page { index: 3, offset: 1000, width, ..Page::default() };
        assert_eq!(page(48).sample(u64::from).count, 1002);
        assert_eq!(page(48).sample(|_| (1 << 48) - 5).count, 995);
        assert_eq!(page(64).sample(|_| 5).count, 1005);
    }

    #[test]
    fn both_kinds_of_core_add_up() {
        let mut coverage = Coverage::default();
        let on_big = counting(100, 10 * MS, 10 * MS + 30_000).and(stopped(0, 0));
        assert_eq!(coverage.validate(on_big), Some(100));
        let on_small = stopped(150, 15 * MS).and(counting(40, 20 * MS, 35 * MS));
        assert_eq!(coverage.validate(on_small), Some(190));
    }

    #[test]
    fn a_count_that_is_stalled_is_never_given() {
        let mut coverage = Coverage::default();
        assert_eq!(coverage.validate(stopped(100, 10 * MS)), None);
        assert_eq!(coverage.validate(stopped(100, 10 * MS).and(stopped(7, MS))), None);
    }

    #[test]
    fn nor_is_one_that_a_system_call_gives_with_fresh_times() {
        let mut coverage = Coverage::default();
        let mut read = |running, enabled| {
            coverage.validate(Sample { count: 9, running, enabled: Some(enabled) })
        };
        assert_eq!([read(MS, MS), read(MS, MS)], [Some(9); 2]);
        assert!((1..1000).all(|step| read(MS, MS + step * 10_000).is_none()));
        assert_eq!(read(MS + 10_000, 11 * MS), Some(9));
    }

    #[test]
    fn time_missed_between_two_samples_is_reported_once() {
        let mut coverage = Coverage::default();
        assert_eq!(coverage.validate(counting(100, 10 * MS, 10 * MS)), Some(100));
        assert_eq!(coverage.validate(counting(110, 11 * MS, 40 * MS)), None);
        assert_eq!(coverage.validate(counting(120, 12 * MS, 41 * MS)), Some(120));
    }
}
