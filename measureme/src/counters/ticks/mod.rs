//! The CPU's tick counter, which is cheaper to read than the operating system's clock.

#[cfg_attr(all(target_arch = "x86_64", not(any(miri, measureme_portable))), path = "x86_64.rs")]
#[cfg_attr(all(target_arch = "aarch64", not(any(miri, measureme_portable))), path = "aarch64.rs")]
mod instructions;

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Proof that the counter ticks at one rate and agrees across cores.
#[derive(Clone, Copy)]
pub(super) struct TickCounter(());

impl TickCounter {
    pub(super) fn if_trustworthy() -> Option<Self> {
        const UNKNOWN: u8 = 2;
        // Not a `OnceLock`, which a fork could leave locked.
        static VERDICT: AtomicU8 = AtomicU8::new(UNKNOWN);
        if VERDICT.load(Relaxed) == UNKNOWN {
            VERDICT.store(u8::from(system_allows_it() && instructions::is_steady()), Relaxed);
        }
        (VERDICT.load(Relaxed) == 1).then_some(Self(()))
    }

    #[inline(always)]
    pub(super) fn ticks(self) -> u64 {
        instructions::ticks()
    }

    /// Like [`Self::ticks`], but only after all earlier instructions have finished.
    pub(super) fn ticks_in_order(self) -> u64 {
        instructions::ticks_in_order()
    }
}

/// Returns true if the operating system keeps the counter consistent across cores. Linux checks
/// that, and otherwise picks another clock source. Windows and macOS synchronize the cores at boot,
/// and let every program read the counter. Other systems may not.
fn system_allows_it() -> bool {
    const SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    if cfg!(target_os = "linux") {
        let is_counter = |name| instructions::LINUX_CLOCK_SOURCE == Some(name);
        return is_counter(std::fs::read_to_string(SOURCE).unwrap_or_default().trim());
    }
    cfg!(any(windows, target_os = "macos"))
}

/// The tests of the clock pass on the operating system's too, so CI says where it expects this one.
#[test]
fn the_counter_advances() {
    let Some(counter) = TickCounter::if_trustworthy() else {
        assert!(std::env::var_os("MEASUREME_TEST_EXPECT_TICKS").is_none(), "it is not trusted");
        let message = b"skipped: this machine's tick counter is not trusted\n";
        return std::io::Write::write_all(&mut std::io::stderr(), message).unwrap();
    };
    let before = counter.ticks();
    std::thread::sleep(std::time::Duration::from_millis(1));
    assert!(counter.ticks_in_order() > before);
}
