//! How one compilation spent its wall time.

use super::Needs;
use super::walk::{SelfTime, Visit, Visitor, walk};
use crate::compiler::{Item, Work};
use crate::events::{Filter, ProfilingData};
use crate::strings::Strings;
use foldhash::HashMap;

/// The self time that one sort of work took for one item.
pub(crate) struct Spent {
    pub(crate) work: Work,
    pub(crate) item: Option<String>,
    pub(crate) time: u64,
}

impl ProfilingData {
    /// Divides up the time of the thread that `filter` takes, in no order.
    pub(crate) fn spent(&self, filter: &Filter) -> Vec<Spent> {
        let strings = self.strings();
        let new_divider = || Divider {
            strings,
            starts: Vec::new(),
            slots: HashMap::default(),
            times: Vec::new(),
        };
        let needs = Needs { items: true, ..Needs::LABELS };
        let Divider { slots, times, .. } =
            walk(self, &filter.hiding_naming(), needs, new_divider).visitor;
        let spent = |(Purpose { work, item }, slot): (Purpose, usize)| {
            let item = item.map(|item| item.path(strings).to_string());
            Spent { work, item, time: times[slot] }
        };
        slots.into_iter().map(spent).collect()
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Purpose {
    work: Work,
    item: Option<Item>,
}

struct Divider<'a> {
    strings: Strings<'a>,
    /// For each label that has been looked at, the work that it starts.
    starts: Vec<Option<Option<Work>>>,
    slots: HashMap<Purpose, usize>,
    times: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Open {
    purpose: Purpose,
    slot: usize,
}

impl Visitor for Divider<'_> {
    type Frame = Open;

    fn enter(&mut self, visit: Visit<'_>, parent: Option<&Open>) -> Open {
        let (label, outer) =
            (visit.interval.label, parent.map(|it| it.purpose).unwrap_or_default());
        let find = || Work::started_by(&self.strings.text_of(label));
        let started = *label.slot(&mut self.starts).get_or_insert_with(find);
        let purpose = Purpose {
            work: started.unwrap_or(outer.work),
            item: visit.interval.item.or(outer.item),
        };
        let slot = *self.slots.entry(purpose).or_insert_with(|| {
            self.times.push(0);
            self.times.len() - 1
        });
        Open { purpose, slot }
    }

    fn account(&mut self, open: Open, change: SelfTime) {
        change.apply(&mut self.times[open.slot]);
    }
}
