//! What kept each unit from starting sooner.

use crate::recording::{Unit, Wait};

/// What a unit waited for.
#[derive(Clone, Copy, Debug)]
pub struct Delay {
    /// The wait that ended last, if it had any.
    pub last_wait: Option<Wait>,
    /// When it could have started. No unit is ready before the build's first one starts.
    pub ready: u64,
    /// How long it then waited for a core. If nothing else ran, the delay was cargo's own, and this is 0.
    pub queued: u64,
}

/// Returns the delay of each unit of a sanitized log.
pub(super) fn of(units: &[Unit]) -> impl Iterator<Item = Delay> {
    let first_start = units.iter().map(|unit| unit.start).min().unwrap_or(0);
    let end_of = |wait: &Wait| units[wait.unit].time_of(wait.until);
    let mut busy_until = 0;
    units.iter().map(move |unit| {
        let last_wait = unit.waited_for.iter().copied().max_by_key(end_of);
        let ready = last_wait.as_ref().map_or(first_start, end_of).min(unit.start);
        let queued = if busy_until > ready { unit.start - ready } else { 0 };
        busy_until = unit.end.max(busy_until);
        Delay { last_wait, ready, queued }
    })
}
