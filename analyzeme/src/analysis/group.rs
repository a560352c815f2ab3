//! Totals by any key.

use super::timeline::Coverage;
use super::walk::{Interval, Times, Visitor, walk};
use crate::events::NameMatcher;
use crate::strings::Labels;
use crate::{EventRef, Filter, ProfilingData};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::cmp::Reverse;
use std::hash::Hash;

/// The totals of the intervals that share a key.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group<K> {
    /// The key.
    pub key: K,
    /// The number of intervals.
    pub count: u64,
    /// The time in them and in none of their children.
    pub own_time: u64,
    /// The time inside them, with recursion counted once.
    pub total_time: u64,
    /// The shortest duration.
    pub min: u64,
    /// The longest duration.
    pub max: u64,
}

impl ProfilingData {
    /// Totals the intervals that `filter` takes by `key_of`, by falling own time.
    ///
    /// `key_of` may be called twice for an interval of a damaged profile.
    ///
    /// ```
    /// # let mut builder = analyzeme::ProfilingDataBuilder::new();
    /// # builder.interval("Query", "a", 1, 0, 100, |b| { b.interval("Query", "b", 1, 20, 50, |_| {}); });
    /// # let data = builder.into_profiling_data();
    /// let kinds = data.group_by(&analyzeme::Filter::new(), |event| event.kind());
    /// let queries = &kinds[0];
    /// assert_eq!(queries.key, "Query");
    /// assert_eq!([queries.count, queries.min, queries.max, queries.total_time], [2, 30, 100, 100]);
    /// ```
    pub fn group_by<'a, K: Eq + Hash>(
        &'a self,
        filter: &Filter,
        mut key_of: impl FnMut(EventRef<'a>) -> K,
    ) -> Vec<Group<K>> {
        self.group_by_nearest(filter, |event| Some(key_of(event)), None)
    }

    /// As [`Self::group_by`], but an interval without a key adds its own time to the nearest one
    /// around it that has one, or else goes under `outside`.
    pub(crate) fn group_by_nearest<'a, K: Eq + Hash>(
        &'a self,
        filter: &Filter,
        key_of: impl FnMut(EventRef<'a>) -> Option<K>,
        outside: Option<fn() -> K>,
    ) -> Vec<Group<K>> {
        let key_of = RefCell::new(key_of);
        let new_grouper = || Grouper {
            data: self,
            key_of: |event| key_of.borrow_mut()(event),
            outside,
            labels: filter.limits_names().then(|| self.labels()),
            matcher: NameMatcher::new(filter),
            slots: FxHashMap::default(),
            totals: Vec::new(),
        };
        let Grouper { slots, totals, .. } = walk(self, filter, new_grouper).visitor;

        let mut keys: Vec<_> =
            slots.into_iter().filter(|&(_, slot)| totals[slot].is_taken).collect();
        keys.sort_unstable_by_key(|&(_, slot)| (Reverse(totals[slot].own_time), Reverse(slot)));
        let group = |(key, slot): (K, usize)| {
            let Totals { count, own_time, ref coverage, min, max, .. } = totals[slot];
            Group { key, count, own_time, total_time: coverage.total, min: min.unwrap_or(0), max }
        };
        keys.into_iter().map(group).collect()
    }
}

#[derive(Default)]
struct Totals {
    is_taken: bool,
    count: u64,
    own_time: u64,
    coverage: Coverage,
    min: Option<u64>,
    max: u64,
}

struct Grouper<'a, 'f, K, F> {
    data: &'a ProfilingData,
    key_of: F,
    outside: Option<fn() -> K>,
    labels: Option<Labels<'a>>,
    matcher: NameMatcher<'f>,
    slots: FxHashMap<K, usize>,
    totals: Vec<Totals>,
}

#[derive(Clone, Copy)]
struct Member {
    slot: usize,
    is_taken: bool,
}

impl<K: Eq + Hash, F> Grouper<'_, '_, K, F> {
    fn slot_of(&mut self, key: K) -> usize {
        *self.slots.entry(key).or_insert_with(|| {
            self.totals.push(Totals::default());
            self.totals.len() - 1
        })
    }
}

impl<'a, K: Eq + Hash, F: FnMut(EventRef<'a>) -> Option<K>> Visitor for Grouper<'a, '_, K, F> {
    type Frame = Option<Member>;

    fn enter(
        &mut self,
        interval: &Interval,
        times: Times,
        parent: Option<&Option<Member>>,
    ) -> Option<Member> {
        let is_taken = self.labels.as_mut().is_none_or(|labels| {
            let kind = labels.of(interval.raw.event_kind);
            let label = labels.of(interval.raw.event_id.to_string_id());
            self.matcher.takes(labels, kind, label)
        });
        if !is_taken && self.outside.is_none() {
            return None;
        }
        let parent = parent.copied().flatten();
        let key =
            (self.key_of)(EventRef { data: self.data, index: interval.index, raw: interval.raw });
        let has_key = key.is_some();
        let slot = match (key, parent) {
            (None, Some(parent)) => parent.slot,
            (key, _) => self.slot_of(key.or(self.outside.map(|outside| outside()))?),
        };

        if is_taken {
            let totals = &mut self.totals[slot];
            totals.is_taken = true;
            totals.coverage.add(interval.raw.thread_id, &times.span);
            if has_key || parent.is_none_or(|parent| !parent.is_taken) {
                totals.count += 1;
                totals.min = Some(totals.min.map_or(times.duration, |min| min.min(times.duration)));
                totals.max = totals.max.max(times.duration);
            }
        }
        Some(Member { slot, is_taken })
    }

    fn leave(&mut self, member: Option<Member>, own_time: u64) {
        if let Some(Member { slot, is_taken: true }) = member {
            self.totals[slot].own_time = self.totals[slot].own_time.saturating_add(own_time);
        }
    }
}
