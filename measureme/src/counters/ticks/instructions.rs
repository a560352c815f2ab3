//! The fallback for processors whose counter is not used.

pub(super) const LINUX_CLOCK_SOURCE: Option<&str> = None;

pub(super) fn is_steady() -> bool {
    false
}

pub(super) fn ticks() -> u64 {
    0
}

pub(super) use ticks as ticks_in_order;
