//! Works out what expanding a string would cost, without expanding it.
//!
//! References can form a cycle, or double a string at each level. Every answer is remembered, so
//! all strings together take time in proportion to the string data.

use super::parts::{Cursor, Part};
use super::{Fault, Strings};
use rustc_hash::FxHashMap;
use std::sync::{Mutex, PoisonError};

/// What following a reference counts for, in bytes of text.
pub(super) const REF_COST: u64 = 16;

/// `None` marks a string that is on a cycle or leads to one.
#[derive(Default)]
pub(crate) struct KnownCosts(Mutex<FxHashMap<usize, Option<u64>>>);

struct Unfinished<'a> {
    addr: usize,
    cursor: Cursor<'a>,
    cost: u64,
}

impl Strings<'_> {
    pub(super) fn cost_of(&self, addr: usize) -> Result<u64, Fault> {
        let mut known = self.costs.0.lock().unwrap_or_else(PoisonError::into_inner);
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
