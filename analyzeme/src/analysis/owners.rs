//! Gives each nanosecond of a profile one owner.

use super::tally::Tally;
use super::walk::{SelfTime, Visit, Visitor, walk};
use super::{Needs, Row};
use crate::compiler::{Details, EXPAND_PROC_MACRO, Item, Owner, Owners, Rest, Work, WorkTimes};
use crate::events::{Filter, ProfilingData};
use crate::strings::Label;
use foldhash::HashMap;

/// To prove that one of this many impls holds, rustc mostly spends its time ruling out the others.
const MANY_IMPLS: usize = 100;

/// All that one owner has of a profile.
pub(crate) struct Owned {
    pub(crate) owner: Owner,
    /// What it is, if it has no item.
    pub(crate) rest: Option<Rest>,
    pub(crate) costs: Row<()>,
    pub(crate) by_work: WorkTimes,
    /// The part of its self time that was LLVM's.
    pub(crate) llvm_time: u64,
    /// Whether the filter left out some of its intervals by their names.
    pub(crate) is_partial: bool,
    /// For a trait, the paths of the crate's impls of it.
    pub(crate) impls: Vec<String>,
}

impl Owned {
    pub(crate) fn new(owner: Owner, rest: Option<Rest>) -> Self {
        let (costs, by_work) = (Row::new(()), WorkTimes::default());
        Self { owner, rest, costs, by_work, llvm_time: 0, is_partial: false, impls: Vec::new() }
    }
}

impl ProfilingData {
    pub(crate) fn owners<'a>(&self, details: &'a Details) -> Owners<'a> {
        Owners::new(details, self.metadata().compiler_unit().map(|unit| unit.crate_name))
    }

    /// Divides up the intervals that `filter` takes, in no order.
    pub(crate) fn owned(&self, details: &Details, filter: &Filter) -> Vec<Owned> {
        let new_divider = || Divider {
            data: self,
            owners: self.owners(details),
            meanings: Vec::new(),
            item_slots: Vec::new(),
            rest_slots: Vec::new(),
            named_slots: HashMap::default(),
            entries: Vec::new(),
            tally: Tally::default(),
            impls: Vec::new(),
            proving: HashMap::default(),
        };
        let needs = Needs { items: true, ..Needs::LABELS };
        let walked = walk(self, &filter.hiding_naming(), needs, new_divider);
        walked.visitor.finish()
    }
}

/// What a label says.
#[derive(Clone, Copy)]
struct Meaning {
    work: Option<Work>,
    rest: Option<Rest>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    Waits,
    CallsMacro,
    /// It checks an impl, inside a check of the impl's trait.
    ChecksImpl,
    Proves,
    /// It finds the names by which users know foreign items.
    FindsNames,
}

impl Meaning {
    const NONE: Self = Self { work: None, rest: None, role: Role::Plain };

    fn of(label: &str) -> Self {
        let role = match label {
            EXPAND_PROC_MACRO => Role::CallsMacro,
            "orphan_check_impl" => Role::ChecksImpl,
            "evaluate_obligation" => Role::Proves,
            "visible_parent_map" => Role::FindsNames,
            _ if Rest::is_wait(label) => Role::Waits,
            _ => Role::Plain,
        };
        Self { work: Work::started_by(label), rest: Rest::started_by(label), role }
    }
}

struct Entry {
    owned: Owned,
    /// The first item that it was found by.
    item: Option<Item>,
}

struct ImplOf {
    implementation: Item,
    of_trait: Item,
}

struct Divider<'a> {
    data: &'a ProfilingData,
    owners: Owners<'a>,
    /// By label, for those that have been looked at.
    meanings: Vec<Option<Meaning>>,
    /// By item, likewise.
    item_slots: Vec<Option<Option<u32>>>,
    rest_slots: Vec<Option<u32>>,
    named_slots: HashMap<String, u32>,
    entries: Vec<Entry>,
    tally: Tally,
    impls: Vec<ImplOf>,
    /// By an item's number, the time of proving the bounds that it asks for itself.
    proving: HashMap<usize, u64>,
}

#[derive(Clone, Copy, Default)]
struct Open {
    /// Where its self time goes.
    slot: u32,
    /// The nearest owner around it, or its own, that is not a [`Rest`].
    named: Option<u32>,
    item: Option<Item>,
    proves_for: Option<Item>,
    rest: Rest,
    work: Work,
    kind: Option<Label>,
}

impl Divider<'_> {
    fn slot_of(&mut self, owner: Owner, rest: Option<Rest>, item: Option<Item>) -> u32 {
        *self.named_slots.entry(owner.name.clone()).or_insert_with(|| {
            self.entries.push(Entry { owned: Owned::new(owner, rest), item });
            self.entries.len() as u32 - 1
        })
    }

    #[inline(always)]
    fn item_slot(&mut self, item: Item) -> Option<u32> {
        match self.item_slots.get(item.number()) {
            Some(&Some(slot)) => slot,
            _ => self.find_item_slot(item),
        }
    }

    #[cold]
    fn find_item_slot(&mut self, item: Item) -> Option<u32> {
        let owner = self.owners.of_item(&item.path(self.data.strings()));
        let slot = owner.map(|owner| self.slot_of(owner, None, Some(item)));
        self.item_slots.resize(self.item_slots.len().max(item.number() + 1), None);
        *self.item_slots[item.number()].insert(slot)
    }

    fn rest_slot(&mut self, rest: Rest) -> u32 {
        if let Some(&Some(slot)) = self.rest_slots.get(rest as usize) {
            return slot;
        }
        let slot = self.slot_of(rest.owner(), Some(rest), None);
        self.rest_slots.resize(self.rest_slots.len().max(rest as usize + 1), None);
        *self.rest_slots[rest as usize].insert(slot)
    }

    #[cold]
    fn macro_slot(&mut self, event_index: usize) -> Option<u32> {
        let owner = self.owners.of_macro(self.data.event(event_index)?)?;
        Some(self.slot_of(owner, None, None))
    }

    fn known_slot(&self, item: Item) -> Option<usize> {
        Some((*self.item_slots.get(item.number())?)?? as usize)
    }

    /// Gives a trait with many impls the time of proving each.
    fn gather_proofs(&mut self) {
        for ImplOf { implementation, of_trait } in &self.impls {
            let (Some(from), Some(to)) =
                (self.known_slot(*implementation), self.known_slot(*of_trait))
            else {
                continue;
            };
            if self.entries[to].owned.impls.len() < MANY_IMPLS {
                continue;
            }
            let Owned { costs, by_work, .. } = &mut self.entries[from].owned;
            let time = self.proving.remove(&implementation.number()).unwrap_or(0);
            let time = time.min(costs.self_time).min(by_work.get(Work::Traits));
            costs.self_time -= time;
            *by_work.of(Work::Traits) -= time;
            let Owned { costs, by_work, .. } = &mut self.entries[to].owned;
            for sum in [&mut costs.self_time, &mut costs.total_time, by_work.of(Work::Impls)] {
                *sum = sum.saturating_add(time);
            }
        }
    }

    fn finish(mut self) -> Vec<Owned> {
        let path = |item: Item| item.path(self.data.strings()).to_string();
        for ImplOf { implementation, of_trait } in self.impls.iter().rev() {
            self.owners.traits.insert(path(*implementation), path(*of_trait));
            if let Some(slot) = self.known_slot(*of_trait) {
                self.entries[slot].owned.impls.push(path(*implementation));
            }
        }
        for (slot, Entry { owned, item }) in self.entries.iter_mut().enumerate() {
            owned.costs = self.tally.row(slot).unwrap_or(Row::new(()));
            // Only now are the traits of unnamed impls known.
            let unnamed = item.filter(|_| owned.owner.name.contains("<impl #"));
            if let Some(owner) = unnamed.and_then(|item| self.owners.of_item(&path(item))) {
                owned.owner = owner;
            }
        }
        self.gather_proofs();
        let is_taken = |slot: usize, owned: &Owned| {
            owned.costs.self_time > 0 || self.tally.row(slot).is_some()
        };
        let all = self.entries.into_iter().map(|entry| entry.owned).enumerate();
        all.filter(|(slot, owned)| is_taken(*slot, owned)).map(|(_, owned)| owned).collect()
    }
}

impl Visitor for Divider<'_> {
    type Frame = Open;

    #[inline(always)]
    fn enter(&mut self, visit: Visit<'_>, parent: Option<&Open>) -> Open {
        let (interval, outer) = (visit.interval, parent.copied().unwrap_or_default());
        let find = || match self.data.is_of_rustc() {
            true => Meaning::of(&self.data.strings().text_of(interval.label)),
            false => Meaning::NONE,
        };
        let meaning = *interval.label.slot(&mut self.meanings).get_or_insert_with(find);
        let mut own = interval.item.and_then(|item| self.item_slot(item));
        let mut rest = meaning.rest.unwrap_or(outer.rest);
        let mut work = meaning.work.unwrap_or(outer.work);
        match (meaning.role, interval.item, outer.item) {
            (Role::CallsMacro, ..) => own = self.macro_slot(interval.index),
            (Role::ChecksImpl, Some(implementation), Some(of_trait))
                if outer.work == Work::Impls =>
            {
                self.impls.push(ImplOf { implementation, of_trait });
            }
            // There, only `-Zdump-mono-stats` asks for it.
            (Role::FindsNames, ..) if outer.rest == Rest::Collecting => work = Work::Profiler,
            _ => {}
        }
        if outer.work == Work::Profiler || work == Work::Profiler {
            (own, rest, work) = (None, Rest::Profiler, Work::Profiler);
        }
        let named = own.or(outer.named).filter(|_| work != Work::Profiler);
        let waits = meaning.role == Role::Waits || interval.kind == Label::QUERY_BLOCKED;
        let slot = match named {
            Some(slot) if !waits => slot,
            _ => self.rest_slot(if waits { Rest::Waiting } else { rest }),
        };

        if visit.is_taken {
            let totals = self.tally.enter(slot as usize, &visit);
            // Otherwise it is part of an interval that has been counted.
            if own.is_some() || outer.kind.is_none() || outer.slot != slot {
                totals.count(&visit, true);
            }
        } else {
            self.entries[slot as usize].owned.is_partial = true;
        }
        let kind = Some(interval.kind).filter(|_| visit.is_taken);
        let proves = meaning.role == Role::Proves && own.is_none() && outer.slot == slot;
        let proves_for = outer.item.filter(|_| proves);
        Open { slot, named, item: interval.item, proves_for, rest, work, kind }
    }

    #[inline(always)]
    fn account(&mut self, open: Open, change: SelfTime) {
        let Some(kind) = open.kind else { return };
        self.tally.account(open.slot as usize, kind, change);
        let owned = &mut self.entries[open.slot as usize].owned;
        change.apply(owned.by_work.of(open.work));
        if let Some(item) = open.proves_for {
            change.apply(self.proving.entry(item.number()).or_default());
        }
        if open.rest.is_llvm() && owned.rest != Some(Rest::Waiting) {
            change.apply(&mut owned.llvm_time);
        }
    }
}
