//! Checks whether each string can be read in full, including its arguments.

use super::cost::FREE_COST;
use super::{CHEAP_COST, CachedLookup, Fault, IdCache, Joined, Lookup, Strings};
use measureme::StringId;

pub(crate) struct Faults<'a>(CachedLookup<'a, FaultLookup<'a>>);

impl<'a> Faults<'a> {
    pub(crate) fn new(strings: Strings<'a>) -> Self {
        Self(CachedLookup::new(strings, &strings.table.faults))
    }

    #[inline(always)]
    pub(crate) fn of(&mut self, id: StringId) -> Option<Fault> {
        Fault::from_bits(self.0.of(id))
    }
}

struct FaultLookup<'a> {
    strings: Strings<'a>,
    /// Caches 1 for a string that is damaged or costly, and 0 otherwise.
    needs_check: IdCache,
    buffer: Vec<u8>,
}

impl FaultLookup<'_> {
    fn is_intact_and_cheap(&mut self, id: StringId) -> bool {
        let mut needs_check = || {
            let cost = self.strings.expand_into(id, &mut self.buffer);
            !(cost.is_ok_and(|cost| cost <= CHEAP_COST) && str::from_utf8(&self.buffer).is_ok())
        };
        self.needs_check.get_or(id, || needs_check().into()) == 0
    }
}

impl<'a> Lookup<'a> for FaultLookup<'a> {
    fn new(strings: Strings<'a>) -> Self {
        Self { strings, needs_check: IdCache::many(strings), buffer: Vec::new() }
    }

    fn compute(&mut self, id: StringId) -> u32 {
        // Many ids share each label and key, and two cheap strings are within every limit.
        const { assert!(3 * CHEAP_COST <= FREE_COST) };
        if let Some(Joined { label, argument }) = self.strings.joined(id)
            && self.is_intact_and_cheap(label)
            && self.is_intact_and_cheap(argument)
        {
            return 0;
        }
        self.strings.text_in(id, &mut self.buffer).err().map_or(0, |fault| fault as u32)
    }
}
