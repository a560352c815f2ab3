//! Divides the wall time among the units that kept the build from ending sooner.
//!
//! While a ready unit waits for a core, all running units delay it, so they share that time
//! equally. Otherwise only the unit with the longest remaining chain matters, and the others cost
//! nothing. Chains of nearly equal length share the time, since shortening only one would gain
//! nothing. Time in which no unit runs is cargo's own.

use super::critical_path::Tails;
use super::delay;
use crate::recording::{BuildLog, Milestone, Scope};
use std::collections::BTreeMap;

/// Chains that differ by at most `wall_time / TIE` count as equally long.
const TIE: u64 = 40;

/// The wall time that one unit cost. A unit without separate metadata has only the first part.
#[derive(Clone, Copy, Default)]
pub(super) struct WallCost {
    pub(super) before_metadata: u64,
    pub(super) after_metadata: u64,
}

impl WallCost {
    pub(super) fn total(self) -> u64 {
        self.before_metadata + self.after_metadata
    }
}

/// A change in a unit's state. Simultaneous steps of one unit apply in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    BecomesReady,
    Starts,
    HasMetadata,
    Ends,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    time: u64,
    step: Step,
    position: usize,
}

fn moments(log: &BuildLog) -> Vec<Moment> {
    let units = &log.units;
    let mut moments = Vec::new();
    for (position, (unit, delay)) in units.iter().zip(delay::of(units)).enumerate() {
        for (step, time) in [
            (Step::BecomesReady, delay.ready),
            (Step::Starts, unit.start),
            (Step::HasMetadata, unit.time_of(Milestone::Metadata)),
            (Step::Ends, unit.end),
        ] {
            moments.push(Moment { time, step, position });
        }
    }
    moments.sort_unstable();
    moments
}

/// Returns the wall cost of each unit.
pub(super) fn of(log: &BuildLog, tails: &Tails) -> Vec<WallCost> {
    let mut costs = vec![WallCost::default(); log.units.len()];
    // The next milestone of each running unit, by unit index.
    let mut running = BTreeMap::<usize, Milestone>::new();
    let (mut waiting, mut now) = (0_usize, 0);
    for Moment { time, step, position } in moments(log) {
        let earliest_end = |(&position, &next): (&usize, &Milestone)| {
            tails.earliest_end(position, &log.units[position], next)
        };
        let furthest = running.iter().map(earliest_end).max().unwrap_or(0);
        let all_share = waiting > 0 || log.scope == Scope::ProfilesOnly;
        let delays_build =
            |unit: &_| all_share || furthest - earliest_end(*unit) <= log.wall_time / TIE;
        let blamed: Vec<_> = running.iter().filter(delays_build).collect();
        for &(&position, &next) in &blamed {
            let cost = &mut costs[position];
            *match next {
                Milestone::Metadata => &mut cost.before_metadata,
                Milestone::End => &mut cost.after_metadata,
            } += (time - now) / blamed.len() as u64;
        }

        now = time;
        match step {
            Step::BecomesReady => waiting += 1,
            Step::Starts => {
                waiting -= 1;
                running.insert(position, Milestone::Metadata);
            }
            Step::HasMetadata => drop(running.insert(position, Milestone::End)),
            Step::Ends => drop(running.remove(&position)),
        }
    }
    costs
}
