//! Decides whether a costly string may be expanded, without expanding it.
//!
//! References can form a cycle, or double a string's length at each level. Costs are memoized, so
//! checking all strings takes time linear in the string data.
//!
//! The costliest strings share one budget. On first use, it is allocated to all the profile's names
//! in file order, so that every analysis and thread accepts the same strings.

use super::parts::{Cursor, Part};
use super::{Fault, StringIndex};
use crate::container::{Container, Stream};
use foldhash::{HashMap, HashSet};
use measureme::format::ids::METADATA_STRING_ID;
use measureme::{PageTag, StringId};

/// The cost of following a reference, in bytes of text.
pub(super) const REF_COST: u64 = 16;
/// Strings up to this cost do not count against the budget.
pub(super) const FREE_COST: u64 = 64 * 1024;
/// The maximum cost of one string, in addition to that of the stored string data.
const MAX_STRING_COST: u64 = 16 << 20;
/// The maximum total cost of the strings above `FREE_COST`, in addition to that of the stored
/// string data.
const MAX_TOTAL_COST: u64 = 1 << 30;

#[derive(Default)]
pub(super) struct Budget {
    costs: Costs,
    /// The addresses of the strings above `FREE_COST` that may be expanded.
    approved: Option<HashSet<usize>>,
}

/// Costs by address. `None` marks a string that is on a cycle or leads to one.
type Costs = HashMap<usize, Option<u64>>;

struct Unfinished<'a> {
    addr: usize,
    cursor: Cursor<'a>,
    cost: u64,
}

/// A profile's strings, as a graph of references.
pub(super) struct References<'a> {
    pub(super) container: &'a Container,
    pub(super) index: &'a StringIndex,
}

impl<'a> References<'a> {
    fn stream(&self) -> Stream<'a> {
        self.container.stream(PageTag::StringData)
    }

    fn addr_of(&self, id: StringId) -> Option<usize> {
        self.index.resolve(id, self.container.stream(PageTag::StringIndex))
    }

    pub(super) fn approve(
        &self,
        addr: usize,
        budget: &mut Budget,
        is_budgeted: bool,
    ) -> Result<(), Fault> {
        let Budget { costs, approved } = budget;
        let is_approved = match self.cost_of(addr, costs)? {
            ..=FREE_COST => true,
            cost if !is_budgeted => cost <= self.beyond_stored(MAX_STRING_COST),
            _ => approved.get_or_insert_with(|| self.spend_budget(costs)).contains(&addr),
        };
        if is_approved { Ok(()) } else { Err(Fault::Oversize) }
    }

    /// Adds the cost of the stored string data to `cost`. A reference costs at most four times its
    /// stored size.
    fn beyond_stored(&self, cost: u64) -> u64 {
        (self.stream().len() as u64).saturating_mul(4).saturating_add(cost)
    }

    fn spend_budget(&self, costs: &mut Costs) -> HashSet<usize> {
        let (mut approved, mut spent) = (HashSet::default(), 0_u64);
        let mut consider = |id: StringId| {
            let Some(addr) = self.addr_of(id).filter(|addr| !approved.contains(addr)) else {
                return;
            };
            let cost = self.cost_of(addr, costs).unwrap_or(0);
            if cost <= FREE_COST
                || cost > self.beyond_stored(MAX_STRING_COST)
                || spent > self.beyond_stored(MAX_TOTAL_COST)
            {
                return;
            }
            spent += cost;
            approved.insert(addr);
            // Also approve the label and the query key, which are read separately.
            let mut cursor = Cursor::at(addr);
            for _ in 0..3 {
                if let Part::Ref(part) = cursor.next(self.stream()) {
                    approved.extend(self.addr_of(part));
                }
            }
        };
        consider(StringId::new(METADATA_STRING_ID));
        for index in 0..self.container.events().len() {
            let event = self.container.event(index);
            consider(event.event_kind);
            consider(event.event_id.to_string_id());
        }
        approved
    }

    fn cost_of(&self, addr: usize, known: &mut Costs) -> Result<u64, Fault> {
        let mut stack: Vec<Unfinished<'_>> = Vec::new();
        let mut entering = Some(addr);
        loop {
            let finished = match (entering.take(), stack.last_mut()) {
                (Some(addr), _) => match known.get(&addr) {
                    Some(&cost) => cost.ok_or(Fault::Invalid)?,
                    None => {
                        // Mark the string as cyclic until it is finished: meeting it earlier is a
                        // cycle.
                        known.insert(addr, None);
                        stack.push(Unfinished { addr, cursor: Cursor::at(addr), cost: 0 });
                        continue;
                    }
                },
                (None, Some(top)) => match top.cursor.next(self.stream()) {
                    Part::Text(text) => text.len() as u64,
                    Part::Ref(id) => {
                        entering = self.addr_of(id);
                        REF_COST
                    }
                    Part::End | Part::Unwritten => {
                        let cost = top.cost;
                        known.insert(top.addr, Some(cost));
                        stack.pop();
                        cost
                    }
                },
                (None, None) => 0,
            };
            match stack.last_mut() {
                Some(top) => top.cost = top.cost.saturating_add(finished),
                None => return Ok(finished),
            }
        }
    }
}
