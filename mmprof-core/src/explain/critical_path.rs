//! The longest chain of units that wait for each other.

use crate::recording::{Milestone, Unit};
use serde::Serialize;

/// One unit of the critical path.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PathStep {
    /// The unit.
    #[serde(flatten)]
    pub unit: Unit,
    /// Its index in [`Report::units`](crate::Report::units).
    #[serde(skip)]
    pub index: usize,
    /// The unit's time on the path. It ends at the metadata if the next unit needs only that.
    pub time: u64,
}

/// The longest chain that starts with a certain unit.
#[derive(Clone, Copy, Default)]
struct Chain {
    first: Option<usize>,
    time: u64,
}

impl Chain {
    fn keep_if_longer(&mut self, other: Self) {
        if other.time >= self.time {
            *self = other;
        }
    }
}

/// The longest chain that follows each of a unit's milestones.
#[derive(Clone, Copy, Default)]
struct Tail {
    after_metadata: Chain,
    after_end: Chain,
}

impl Tail {
    fn after(&self, milestone: Milestone) -> Chain {
        if milestone == Milestone::Metadata { self.after_metadata } else { self.after_end }
    }

    /// Returns the earliest end of the build, considering only what waits for `milestone`.
    fn earliest_end(&self, unit: &Unit, milestone: Milestone) -> u64 {
        unit.time_of(milestone).saturating_add(self.after(milestone).time)
    }

    /// Returns the milestone through which the unit's longest chain goes.
    fn critical_milestone(&self, unit: &Unit) -> Milestone {
        let is_metadata =
            self.earliest_end(unit, Milestone::Metadata) > self.earliest_end(unit, Milestone::End);
        if is_metadata { Milestone::Metadata } else { Milestone::End }
    }
}

pub(super) struct Tails {
    of_units: Vec<Tail>,
    longest: Chain,
}

impl Tails {
    /// Finds the longest chains. A unit waits only for earlier ones, so one pass backwards is
    /// enough.
    pub(super) fn of(units: &[Unit]) -> Self {
        let (mut tails, mut longest) = (vec![Tail::default(); units.len()], Chain::default());
        for (position, unit) in units.iter().enumerate().rev() {
            let tail = tails[position];
            let time = tail.earliest_end(unit, tail.critical_milestone(unit)) - unit.start;
            let chain = Chain { first: Some(position), time };
            longest.keep_if_longer(chain);
            for wait in &unit.waited_for {
                match wait.until {
                    Milestone::Metadata => tails[wait.unit].after_metadata.keep_if_longer(chain),
                    Milestone::End => tails[wait.unit].after_end.keep_if_longer(chain),
                }
            }
        }
        Self { of_units: tails, longest }
    }

    /// Returns the earliest end of the build with unlimited cores, considering only the unit's
    /// remaining milestones from `next` on.
    pub(super) fn earliest_end(&self, position: usize, unit: &Unit, next: Milestone) -> u64 {
        let tail = &self.of_units[position];
        tail.earliest_end(unit, next).max(tail.earliest_end(unit, Milestone::End))
    }

    pub(super) fn critical_path(&self, units: &[Unit]) -> Vec<PathStep> {
        let (mut path, mut next) = (Vec::new(), self.longest.first);
        while let Some(position) = next {
            let (unit, tail) = (&units[position], &self.of_units[position]);
            let milestone = tail.critical_milestone(unit);
            let time = unit.time_of(milestone) - unit.start;
            path.push(PathStep { unit: unit.clone(), index: position, time });
            next = tail.after(milestone).first;
        }
        path
    }
}
