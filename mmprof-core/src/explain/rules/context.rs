//! What a rule can ask about a build.

use crate::explain::cause::Cause;
use crate::explain::dependencies::Graph;
use crate::explain::spending::Piece;
use crate::explain::wall_costs::WallCost;
use crate::recording::Cost;
use crate::recording::{BuildLog, Declaration, Setting, Shape, Sign, Trigger, Unit, UnitFacts};
use analyzeme::unstable::{Work, last_segment};
use std::collections::{BTreeMap, BTreeSet};

pub(in crate::explain) struct Context<'a> {
    pub(in crate::explain) log: &'a BuildLog,
    pub(in crate::explain) graph: &'a Graph<'a>,
    pub(in crate::explain) costs: &'a [WallCost],
    pub(in crate::explain) pieces: &'a [Piece<'a>],
    /// For each piece, whether a rule has given it a cause.
    pub(in crate::explain) is_explained: Vec<bool>,
    /// The time in which the build left a core unused, summed over the cores.
    pub(in crate::explain) unused_core_time: u64,
    /// Whether to keep the findings that are too small to show to a user.
    pub(in crate::explain) is_exhaustive: bool,
}

pub(super) struct Finding {
    pub(super) cause: Cause,
    /// The pieces that need no other cause.
    pub(super) explains: Vec<usize>,
}

/// Some pieces, and their wall time.
#[derive(Default)]
pub(super) struct Selection {
    pub(super) pieces: Vec<usize>,
    pub(super) time: u64,
}

pub(super) fn scaled(time: u64, factor: f64) -> u64 {
    (time as f64 * factor) as u64
}

impl<'a> Context<'a> {
    /// Selects the pieces that match `is_wanted`, skipping profiler overhead and pieces that a rule
    /// has already explained.
    pub(super) fn select(&self, is_wanted: impl Fn(&Piece<'_>) -> bool) -> Selection {
        let mut selection = Selection::default();
        for (position, piece) in self.pieces.iter().enumerate() {
            if !self.is_explained[position]
                && piece.work != Some(Work::Profiler)
                && is_wanted(piece)
            {
                selection.pieces.push(position);
                selection.time += piece.time;
            }
        }
        selection
    }

    /// Returns the time of `selection` without the share in which its units were not running on a
    /// core, so that a busy machine does not inflate it.
    pub(super) fn busy_time(&self, selection: &Selection) -> u64 {
        let of_piece = |&position: &usize| {
            let Piece { unit, time, .. } = self.pieces[position];
            let (costs, whole) =
                (&self.log.units[unit].costs, self.log.units[unit].plain_duration());
            let busy = costs.get(Cost::CpuTime).map_or(whole, |it| it.min(whole));
            scaled(time, busy as f64 / whole.max(1) as f64)
        };
        selection.pieces.iter().map(of_piece).sum()
    }

    pub(super) fn of_packages(&self, packages: &BTreeSet<usize>) -> Selection {
        self.select(|piece| {
            self.graph.package_of[piece.unit].is_some_and(|it| packages.contains(&it))
        })
    }

    /// Returns each unit's codegen time that no rule has explained yet. For a library without a
    /// profile, that is what follows its metadata.
    pub(super) fn codegen_times(
        &self,
        counts: impl Fn(&Piece<'_>) -> bool,
    ) -> BTreeMap<usize, u64> {
        let mut times = BTreeMap::new();
        for position in
            self.select(|piece| self.facts(piece.unit).makes_code && counts(piece)).pieces
        {
            let Piece { unit, work, time, .. } = self.pieces[position];
            *times.entry(unit).or_default() += match work {
                Some(Work::Codegen) => time,
                None => self.costs[unit].after_metadata.min(time),
                _ => 0,
            };
        }
        times
    }

    pub(super) fn facts(&self, unit: usize) -> &'a UnitFacts {
        &self.log.facts.units[unit]
    }

    /// Returns a setting of the profile, unless rustflags may override it.
    pub(super) fn setting(&self, name: &str) -> Option<&'a Setting> {
        self.log.facts.profile.as_ref().filter(|it| !it.is_overridden)?.get(name)
    }

    pub(super) fn fat_lto(&self) -> Option<&'a Setting> {
        self.setting("lto").filter(|it| it.value == "fat" || it.value == "true")
    }

    pub(super) fn one_codegen_unit(&self) -> Option<&'a Setting> {
        self.setting("codegen-units").filter(|it| it.value == "1")
    }

    /// Returns each item for which `read` returns `Some` on one of its signs, paired with that
    /// value. No item appears twice.
    pub(super) fn signs<T>(&self, read: impl Fn(&'a Sign) -> Option<T>) -> Vec<(&'a Shape, T)> {
        let shapes =
            self.log.facts.units.iter().flat_map(|it| &it.source).flat_map(|it| &it.shapes);
        let found = shapes.filter_map(|shape| {
            Some(((&shape.location, &shape.name), (shape, shape.signs.iter().find_map(&read)?)))
        });
        BTreeMap::from_iter(found).into_values().collect()
    }

    /// Returns the members' declarations of `package`.
    pub(super) fn declarations(&self, package: usize) -> impl Iterator<Item = &'a Declaration> {
        self.log.facts.declarations.iter().filter(move |it| it.package == package)
    }

    /// Returns the unit that a rebuild's cause is about, if it ran for this reason.
    pub(super) fn rebuilt(
        &self,
        cause: &Cause,
        trigger: Trigger,
    ) -> Option<(&'a Unit, &'a UnitFacts)> {
        let unit = cause.subject.unit.filter(|_| cause.kind.is_of_rebuild())?;
        (self.log.units[unit].trigger == Some(trigger))
            .then(|| (&self.log.units[unit], self.facts(unit)))
    }
}

/// A set of items by location and name. The location is not enough, since generated items share the
/// line that includes them.
pub(super) struct Items<'a>(BTreeSet<(&'a str, &'a str)>);

impl<'a> Items<'a> {
    pub(super) fn of(shapes: impl IntoIterator<Item = &'a Shape>) -> Self {
        Self(shapes.into_iter().map(|it| (&*it.location, &*it.name)).collect())
    }

    pub(super) fn own(&self, piece: &Piece<'_>) -> bool {
        let Some(owner) = piece.candidate.map(|it| &it.owner) else { return false };
        owner
            .location
            .as_ref()
            .is_some_and(|it| self.0.contains(&(&*it.to_string(), last_segment(&owner.name))))
    }
}
