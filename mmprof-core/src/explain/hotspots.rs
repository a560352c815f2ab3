//! The causes that are one function, type, constant or macro.

use super::breakdown::Candidate;
use super::cause::{Cause, Subject};
use super::cause_kind::CauseKind;
use super::spending::Piece;
use crate::recording::BuildLog;
use analyzeme::unstable::{OwnerKind, Work, WorkTimes};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// With fewer instantiations than this, a slow function is blamed on its body.
const MANY_COPIES: u64 = 4;

/// One owner's wall time over all units.
struct Case<'a> {
    /// The candidate of the owner's longest piece. `longest` and `unit` describe that piece.
    candidate: &'a Candidate,
    longest: u64,
    unit: usize,
    time: u64,
    by_work: WorkTimes,
    /// The number of instantiations in each unit.
    copies: BTreeMap<usize, u64>,
}

#[derive(Default)]
pub(super) struct Hotspots<'a> {
    pub(super) causes: Vec<Cause>,
    /// The owners whose time is counted in `causes`.
    pub(super) names: BTreeSet<&'a str>,
}

pub(super) fn of<'a>(
    log: &BuildLog,
    pieces: &[Piece<'a>],
    is_significant: impl Fn(&Cause) -> bool,
) -> Hotspots<'a> {
    let mut cases = BTreeMap::<&str, Case<'_>>::new();
    for &Piece { unit, work, candidate, time } in pieces {
        let (Some(work), Some(candidate)) = (work, candidate) else { continue };
        let (by_work, copies) = Default::default();
        let new = Case { candidate, longest: 0, unit, time: 0, by_work, copies };
        let case = cases.entry(&candidate.owner.name).or_insert(new);
        if time > case.longest {
            (case.candidate, case.longest, case.unit) = (candidate, time, unit);
        }
        case.time += time;
        *case.by_work.of(work) += time;
        case.copies.insert(unit, candidate.copies);
    }

    let mut hotspots = Hotspots::default();
    let mut small_calls = BTreeMap::<&str, Vec<(&str, Case<'_>)>>::new();
    for (name, case) in cases {
        let cause = case.cause(log);
        if is_significant(&cause) && case.candidate.owner.macro_name.is_none() {
            hotspots.causes.push(cause);
            hotspots.names.insert(name);
        } else if let Some(macro_name) = &case.candidate.owner.macro_name {
            small_calls.entry(macro_name).or_default().push((name, case));
        }
    }
    for (macro_name, mut calls) in small_calls {
        calls.sort_by_key(|(_, case)| case.time);
        // A call that takes most of the remaining time is its own cause. The rest are grouped.
        while let Some((_, largest)) = calls.last() {
            let time: u64 = calls.iter().map(|(_, case)| case.time).sum();
            let alone = largest.cause(log);
            let (cause, count) = if largest.time > time / 2 && is_significant(&alone) {
                (alone, 1)
            } else {
                (largest.grouped_cause(alone, macro_name, calls.len(), time), calls.len())
            };
            if !is_significant(&cause) {
                break;
            }
            hotspots.causes.push(cause);
            hotspots.names.extend(calls.drain(calls.len() - count..).map(|(name, _)| name));
        }
    }
    hotspots
}

impl Case<'_> {
    fn cause(&self, log: &BuildLog) -> Cause {
        let Candidate { owner, impls, first_impl, .. } = self.candidate;
        let (name, macro_name) = (&owner.name, owner.macro_name.as_deref().unwrap_or_default());
        let work = Work::ALL.into_iter().min_by_key(|&work| Reverse(self.by_work.get(work)));
        let (work, copies) =
            (work.unwrap_or_default(), self.copies.values().copied().fold(0, u64::saturating_add));
        let is_mixed = self.by_work.get(work) < self.time / 3 * 2;
        let mut location = owner.location.clone();
        let (kind, text) = match (owner.kind, work) {
            (OwnerKind::Derive, _) => {
                let type_name = owner.type_name.as_deref().unwrap_or_default();
                (CauseKind::Derive, format!("deriving `{macro_name}` for `{type_name}`"))
            }
            (OwnerKind::Macro, Work::Macros) => {
                (CauseKind::ProcMacro, format!("running the macro `{macro_name}`"))
            }
            (OwnerKind::Macro, _) => {
                (CauseKind::Macros, format!("compiling what `{macro_name}` generates"))
            }
            (_, Work::Impls) if *impls > 1 => {
                location = first_impl.clone().or(location.map(|it| it.without_line()));
                (CauseKind::Impls, format!("checking {impls} impls of `{name}` in pairs"))
            }
            (_, Work::Codegen | Work::Generics) if copies >= MANY_COPIES => {
                (CauseKind::Copies, format!("compiling `{name}`, in {copies} copies"))
            }
            _ if is_mixed => (
                CauseKind::of_work(work).unwrap_or(CauseKind::Checking),
                format!("compiling `{name}`"),
            ),
            (_, Work::Codegen) => (CauseKind::Codegen, format!("LLVM's work on `{name}`")),
            _ => {
                let kind = CauseKind::of_work(work).unwrap_or(CauseKind::Checking);
                (kind, format!("{} for `{name}`", kind.activity()))
            }
        };
        let cause = Cause::in_unit(kind, text, self.time, self.unit, log);
        let subject = Subject {
            item: Some(name.clone()),
            is_editable: location.is_some(),
            copies,
            ..cause.subject
        };
        Cause { location: location.map_or(cause.location, String::from), subject, ..cause }
    }

    /// Extends `cause`, this call's own, to a group of `count` calls that took `time` in total.
    /// This call must be the largest.
    fn grouped_cause(&self, cause: Cause, macro_name: &str, count: usize, time: u64) -> Cause {
        let name = match &self.candidate.owner.type_name {
            _ if count == 1 => cause.name,
            Some(largest) => {
                format!(
                    "deriving `{macro_name}` for {count} types, of which `{largest}` costs most"
                )
            }
            None => format!("{} at {count} places, of which this costs most", cause.name),
        };
        Cause { name, time, ..cause }
    }
}
