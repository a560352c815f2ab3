//! Totals by the item of source code that the work was for.

use super::tally::Tally;
use super::walk::{SelfTime, Visit, Visitor, walk};
use super::{Group, Needs, Row};
use crate::compiler::{Item, without_namesake_mark};
use crate::events::{Filter, ProfilingData};
use crate::strings::Label;

impl ProfilingData {
    /// Totals the intervals that `filter` takes by [item](crate::EventRef::item), by falling self
    /// time and then by path.
    ///
    /// Work that names no item belongs to the nearest one around it; outside any, its key is
    /// `None`. That is all of it, unless rustc ran with `-Zself-profile-events=default,query-keys`.
    /// The queries that rustc runs only to print those keys are no item's work.
    ///
    /// The keys are rustc's own paths. [`BuildSummary::items`](crate::build::BuildSummary::items)
    /// joins these rows under the names that people wrote, and adds what a recording knows.
    ///
    /// ```
    /// # let mut builder = analyzeme::ProfilingDataBuilder::new();
    /// # builder.interval("Query", "typeck\x1Eapp::main", 1, 0, 100, |b| { b.interval("Query", "layout_of\x1Eu8", 1, 20, 50, |_| {}); });
    /// # let data = builder.into_profiling_data();
    /// let slowest = &data.rows_by_item(&analyzeme::Filter::new())[0];
    /// assert_eq!((slowest.key.as_deref(), slowest.self_time), (Some("app::main"), 100));
    /// ```
    pub fn rows_by_item(&self, filter: &Filter) -> Vec<Row<Option<String>>> {
        let needs = Needs { items: true, ..Needs::LABELS };
        let ItemGrouper(tally) =
            walk(self, &filter.hiding_naming(), needs, ItemGrouper::default).visitor;
        let row = |slot| {
            let path = || {
                Item::numbered(slot).map(|item| without_namesake_mark(&item.path(self.strings())))
            };
            tally.row(slot).map(|row| row.with_key(path()))
        };
        Row::merge((0..tally.len()).filter_map(row))
    }

    /// [`rows_by_item`](Self::rows_by_item), as groups.
    pub fn group_by_item(&self, filter: &Filter) -> Vec<Group<Option<String>>> {
        self.rows_by_item(filter).into_iter().map(Group::from).collect()
    }
}

/// Row 0 is for what no item owns.
#[derive(Default)]
struct ItemGrouper(Tally);

#[derive(Clone, Copy)]
struct Open {
    owner: Option<Item>,
    kind: Label,
    is_taken: bool,
}

impl Visitor for ItemGrouper {
    type Frame = Open;

    #[inline(always)]
    fn enter(&mut self, visit: Visit<'_>, parent: Option<&Open>) -> Open {
        let named = visit.interval.item;
        let owner = named.or(parent.and_then(|parent| parent.owner));
        if visit.is_taken {
            let totals = self.0.enter(owner.map_or(0, Item::number), &visit);
            // Otherwise it is part of an interval that has been counted.
            if named.is_some() || parent.is_none_or(|parent| !parent.is_taken) {
                totals.count(&visit, true);
            }
        }
        Open { owner, kind: visit.interval.kind, is_taken: visit.is_taken }
    }

    #[inline(always)]
    fn account(&mut self, open: Open, change: SelfTime) {
        if open.is_taken {
            self.0.account(open.owner.map_or(0, Item::number), open.kind, change);
        }
    }
}
