//! Attributes each nanosecond of a profile to one owner: an item, a macro call or a compiler pass.

use super::decode::Needs;
use super::owner_table::OwnerTable;
use super::row::Row;
use super::tally::Tally;
use super::walk::{SelfTime, Visit, Visitor, walk};
use crate::events::{Filter, ProfilingData};
use crate::rustc::{Details, Item, Owner, Pass, Role, Work, WorkTimes};
use crate::strings::Label;
use foldhash::HashMap;

/// A trait with this many impls is charged for proving them: most of that time goes to ruling out
/// the other impls.
const MANY_IMPLS: usize = 100;

/// The costs attributed to one owner.
#[doc(hidden)]
pub struct Owned {
    pub owner: Owner,
    /// Present if the owner is a compiler pass.
    pub pass: Option<Pass>,
    pub costs: Row<()>,
    pub by_work: WorkTimes,
    /// The part of the self time that LLVM spent.
    pub llvm_time: u64,
    /// Whether the filter's kinds or labels excluded some of the owner's intervals.
    pub is_partial: bool,
    /// For a trait, the paths of its impls in this crate.
    pub impls: Vec<String>,
}

impl Owned {
    /// Creates an owner with no costs.
    pub fn new(owner: Owner, pass: Option<Pass>) -> Self {
        let (costs, by_work) = (Row::new(()), WorkTimes::default());
        Self { owner, pass, costs, by_work, llvm_time: 0, is_partial: false, impls: Vec::new() }
    }
}

impl ProfilingData {
    /// Totals the intervals that match `filter` by [item](crate::EventRef::item), sorted by
    /// descending self time and then by path.
    ///
    /// An interval that names no item is attributed to the nearest enclosing item, or to the key
    /// `None` if there is none. All time goes to `None` unless rustc ran with
    /// `-Zself-profile-events=default,query-keys`. Queries that rustc runs only to print the query
    /// keys are not attributed to any item.
    ///
    /// The keys are rustc's own paths. The crate `mmprof-core` merges these rows under the names
    /// written in the source, and adds the other data of a recording.
    ///
    /// ```
    /// # let mut builder = analyzeme::ProfilingDataBuilder::new();
    /// # builder.interval("Query", "typeck\x1Eapp::main", 1, 0, 100, |b| { b.interval("Query", "layout_of\x1Eu8", 1, 20, 50, |_| {}); });
    /// # let data = builder.into_profiling_data();
    /// let slowest = &data.rows_by_item(&analyzeme::Filter::new())[0];
    /// assert_eq!((slowest.key.as_deref(), slowest.self_time), (Some("app::main"), 100));
    /// ```
    pub fn rows_by_item(&self, filter: &Filter) -> Vec<Row<Option<String>>> {
        let row = |it: Owned| it.costs.with_key(it.pass.is_none().then_some(it.owner.name));
        Row::merge(self.attribute(None, filter).into_iter().map(row))
    }

    /// Attributes the intervals that match `filter` to their owners. The result is unordered.
    #[doc(hidden)]
    pub fn attribute(&self, details: Option<&Details>, filter: &Filter) -> Vec<Owned> {
        let new_attributor = || Attributor {
            data: self,
            table: OwnerTable::new(self, details),
            owned: Vec::new(),
            tally: Tally::default(),
            impls: Vec::new(),
            proving: HashMap::default(),
        };
        let needs = Needs { items: true, ..Needs::LABELS };
        walk(self, &filter.hiding_naming(), needs, new_attributor).visitor.finish()
    }
}

struct ImplOf {
    implementation: Item,
    of_trait: Item,
}

struct Attributor<'a> {
    data: &'a ProfilingData,
    table: OwnerTable<'a>,
    /// Indexed by the slots of `table`.
    owned: Vec<Owned>,
    tally: Tally,
    impls: Vec<ImplOf>,
    /// The time spent proving each item's own trait bounds, by item number.
    proving: HashMap<usize, u64>,
}

#[derive(Clone, Copy, Default)]
struct Open {
    /// The owner that is charged with the interval's self time.
    slot: u32,
    /// The interval's own or nearest enclosing owner that is not a [`Pass`].
    named: Option<u32>,
    item: Option<Item>,
    proves_for: Option<Item>,
    pass: Pass,
    work: Work,
    /// `None` if the filter excludes the interval.
    kind: Option<Label>,
}

impl Attributor<'_> {
    #[cold]
    fn add_new_owners(&mut self) {
        let new = &self.table.entries[self.owned.len()..];
        self.owned.extend(new.iter().map(|entry| Owned::new(entry.owner.clone(), entry.pass)));
    }

    /// For each trait with many impls, moves the time spent proving those impls to the trait.
    fn move_proof_time_to_traits(&mut self) {
        for ImplOf { implementation, of_trait } in &self.impls {
            let [Some(from), Some(to)] =
                [implementation, of_trait].map(|it| self.table.known_slot(*it))
            else {
                continue;
            };
            if self.owned[to].impls.len() < MANY_IMPLS {
                continue;
            }
            let Owned { costs, by_work, .. } = &mut self.owned[from];
            let time = self.proving.remove(&implementation.number()).unwrap_or(0);
            let time = time.min(costs.self_time).min(by_work.get(Work::Traits));
            costs.self_time -= time;
            *by_work.of(Work::Traits) -= time;
            let Owned { costs, by_work, .. } = &mut self.owned[to];
            for sum in [&mut costs.self_time, &mut costs.total_time, by_work.of(Work::Impls)] {
                *sum = sum.saturating_add(time);
            }
        }
    }

    fn finish(mut self) -> Vec<Owned> {
        let path = |item: Item| item.path(self.data.strings()).to_string();
        for ImplOf { implementation, of_trait } in self.impls.iter().rev() {
            if let Some(names) = &mut self.table.names {
                names.traits.insert(path(*implementation), path(*of_trait));
            }
            if let Some(slot) = self.table.known_slot(*of_trait) {
                self.owned[slot].impls.push(path(*implementation));
            }
        }
        for (slot, (owned, entry)) in self.owned.iter_mut().zip(&self.table.entries).enumerate() {
            owned.costs = self.tally.row(slot).unwrap_or_default();
            // The traits of unnamed impls are known only after the walk.
            let unnamed = entry.item.filter(|_| owned.owner.has_unnamed_impl);
            if let Some(owner) = unnamed.and_then(|item| self.table.owner_of(item)) {
                owned.owner = owner;
            }
        }
        self.move_proof_time_to_traits();
        let is_selected = |(slot, owned): &(usize, Owned)| {
            owned.costs.self_time > 0 || self.tally.row(*slot).is_some()
        };
        self.owned.into_iter().enumerate().filter(is_selected).map(|(_, owned)| owned).collect()
    }
}

impl Visitor for Attributor<'_> {
    type Frame = Open;

    #[inline(always)]
    fn enter(&mut self, visit: Visit<'_>, parent: Option<&Open>) -> Open {
        let (interval, outer) = (visit.interval, parent.copied().unwrap_or_default());
        let meaning = self.table.meaning_of(interval.label);
        let mut own = self.table.named_by(interval, meaning);
        let mut pass = meaning.pass.unwrap_or(outer.pass);
        let mut work = meaning.work.unwrap_or(outer.work);
        match (meaning.role, interval.item, outer.item) {
            (Role::ChecksImpl, Some(implementation), Some(of_trait))
                if outer.work == Work::Impls =>
            {
                self.impls.push(ImplOf { implementation, of_trait });
            }
            // During monomorphization, only `-Zdump-mono-stats` asks for these paths.
            (Role::FindsPaths, ..) if outer.pass == Pass::Collecting => work = Work::Profiler,
            _ => {}
        }
        if outer.work == Work::Profiler || work == Work::Profiler {
            (own, pass, work) = (None, Pass::Profiler, Work::Profiler);
        }
        let named = own.or(outer.named).filter(|_| work != Work::Profiler);
        let is_blocked = interval.kind == Label::QUERY_BLOCKED && self.table.names.is_some();
        let waits = meaning.role == Role::Waits || is_blocked;
        let slot = match named {
            Some(slot) if !waits => slot,
            _ => self.table.pass_slot(if waits { Pass::Waiting } else { pass }),
        };
        if self.owned.len() < self.table.entries.len() {
            self.add_new_owners();
        }

        if visit.is_selected {
            let totals = self.tally.enter(slot as usize, &visit);
            // Don't count an interval whose parent was already counted for the same owner.
            if own.is_some() || outer.kind.is_none() || outer.slot != slot {
                totals.count(&visit, true);
            }
        } else {
            self.owned[slot as usize].is_partial = true;
        }
        let kind = Some(interval.kind).filter(|_| visit.is_selected);
        let proves = meaning.role == Role::ProvesBound && own.is_none() && outer.slot == slot;
        let proves_for = outer.item.filter(|_| proves);
        Open { slot, named, item: interval.item, proves_for, pass, work, kind }
    }

    #[inline(always)]
    fn account(&mut self, open: Open, change: SelfTime) {
        let Some(kind) = open.kind else { return };
        self.tally.account(open.slot as usize, kind, change);
        let owned = &mut self.owned[open.slot as usize];
        change.apply(owned.by_work.of(open.work));
        if let Some(item) = open.proves_for {
            change.apply(self.proving.entry(item.number()).or_default());
        }
        if open.pass.is_llvm() && owned.pass != Some(Pass::Waiting) {
            change.apply(&mut owned.llvm_time);
        }
    }
}
