//! Totals by any key.

use super::tally::Tally;
use super::walk::{SelfTime, Visit, Visitor, walk};
use super::{Needs, Row};
use crate::events::{EventRef, Filter, ProfilingData};
use crate::strings::{ArgumentTexts, Label};
use foldhash::HashMap;
use std::cell::RefCell;
use std::cmp::Reverse;
use std::hash::Hash;

impl ProfilingData {
    /// Totals the intervals that match `filter` by the key that `key_of` returns, sorted by
    /// descending self time.
    ///
    /// `key_of` may be called twice for an interval of a damaged profile.
    ///
    /// ```
    /// # let mut builder = analyzeme::ProfilingDataBuilder::new();
    /// # builder.interval("Query", "a", 1, 0, 100, |b| { b.interval("Query", "b", 1, 20, 50, |_| {}); });
    /// # let data = builder.into_profiling_data();
    /// let kinds = data.rows_by(&analyzeme::Filter::new(), |event| event.kind());
    /// let queries = &kinds[0];
    /// assert_eq!(queries.key, "Query");
    /// assert_eq!([queries.count, queries.summed_time, queries.total_time], [2, 130, 100]);
    /// ```
    pub fn rows_by<'a, K: Eq + Hash>(
        &'a self,
        filter: &Filter,
        key_of: impl FnMut(EventRef<'a>) -> K,
    ) -> Vec<Row<K>> {
        let key_of = RefCell::new(key_of);
        let new_grouper = || Grouper {
            data: self,
            key_of: |event| key_of.borrow_mut()(event),
            slots: HashMap::default(),
            tally: Tally::default(),
        };
        let Grouper { slots, tally, .. } = walk(self, filter, Needs::LABELS, new_grouper).visitor;

        let mut keys = Vec::from_iter(slots);
        keys.sort_unstable_by_key(|&(_, slot)| Reverse(slot));
        let row = |(key, slot)| Some(tally.row(slot)?.with_key(key));
        let mut rows: Vec<_> = keys.into_iter().filter_map(row).collect();
        rows.sort_by_key(|row| Reverse(row.self_time));
        rows
    }

    /// Like [`rows_by`](Self::rows_by), keyed by each interval's arguments joined with commas.
    #[doc(hidden)]
    pub fn rows_by_arguments(&self, filter: &Filter) -> Vec<Row> {
        let mut texts = ArgumentTexts::new(self.strings(), filter.field.clone());
        let rows = self.rows_by(filter, |it| texts.number(it.id()));
        let named = |row: &Row<u32>| row.with_key(texts.text(row.key).to_string());
        let mut rows = Vec::from_iter(rows.iter().map(named));
        Row::sort(&mut rows);
        rows
    }
}

struct Grouper<'a, K, F> {
    data: &'a ProfilingData,
    key_of: F,
    slots: HashMap<K, usize>,
    tally: Tally,
}

#[derive(Clone, Copy)]
struct Member {
    slot: usize,
    kind: Label,
}

impl<'a, K: Eq + Hash, F: FnMut(EventRef<'a>) -> K> Visitor for Grouper<'a, K, F> {
    type Frame = Option<Member>;

    fn enter(&mut self, visit: Visit<'_>, _: Option<&Option<Member>>) -> Option<Member> {
        if !visit.is_selected {
            return None;
        }
        let key = (self.key_of)(self.data.event(visit.interval.index)?);
        let next_slot = self.slots.len();
        let slot = *self.slots.entry(key).or_insert(next_slot);
        self.tally.enter(slot, &visit).count(&visit, true);
        Some(Member { slot, kind: visit.interval.kind })
    }

    fn account(&mut self, member: Option<Member>, change: SelfTime) {
        if let Some(Member { slot, kind }) = member {
            self.tally.account(slot, kind, change);
        }
    }
}
