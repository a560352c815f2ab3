//! Decides whether a costly string may be expanded, without expanding it.
//!
//! References can form a cycle, or double a string at each level. Every cost is remembered, so all
//! strings together take time in proportion to the string data. So is every approval: a string that
//! one analysis has read, all can read, and `findings` knows of any that was refused.

use super::parts::{Cursor, Part};
use super::{Fault, Strings};
use crate::parallel::lock;
use foldhash::{HashMap, HashSet};

/// What following a reference counts for, in bytes of text.
pub(super) const REF_COST: u64 = 16;
/// Any number of strings may cost this much.
pub(super) const FREE_COST: u64 = 64 * 1024;
/// The most that one string may cost beyond what the string data itself holds.
const MAX_STRING_COST: u64 = 16 << 20;
/// The same for all of a profile's strings that are not free.
const MAX_TOTAL_COST: u64 = 1 << 30;

#[derive(Default)]
pub(super) struct Budget {
    /// By address. `None` marks a string that is on a cycle or leads to one.
    costs: HashMap<usize, Option<u64>>,
    approved: HashSet<usize>,
    spent: u64,
}

struct Unfinished<'a> {
    addr: usize,
    cursor: Cursor<'a>,
    cost: u64,
}

impl Strings<'_> {
    #[cold]
    pub(super) fn approve(&self, addr: usize) -> Result<(), Fault> {
        let mut budget = lock(&self.table.budget);
        let cost = self.cost_of(addr, &mut budget.costs)?;
        if cost <= FREE_COST || budget.approved.contains(&addr) {
            return Ok(());
        }
        // A reference costs at most four times its stored size.
        let stored = (self.stream.len() as u64).saturating_mul(4);
        if cost > stored.saturating_add(MAX_STRING_COST)
            || budget.spent > stored.saturating_add(MAX_TOTAL_COST)
        {
            return Err(Fault::Oversize);
        }
        budget.spent += cost;
        budget.approved.insert(addr);
        Ok(())
    }

    fn cost_of(&self, addr: usize, known: &mut HashMap<usize, Option<u64>>) -> Result<u64, Fault> {
        let mut stack: Vec<Unfinished<'_>> = Vec::new();
        let mut entering = Some(addr);
        loop {
            let finished = match (entering.take(), stack.last_mut()) {
                (Some(addr), _) => match known.get(&addr) {
                    Some(&cost) => cost.ok_or(Fault::Invalid)?,
                    None => {
                        // Unfinished strings count as cyclic, which is right if one is met again.
                        known.insert(addr, None);
                        stack.push(Unfinished { addr, cursor: Cursor::at(addr), cost: 0 });
                        continue;
                    }
                },
                (None, Some(top)) => match top.cursor.next(self.stream) {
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
