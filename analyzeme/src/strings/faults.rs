//! Checks whether each string can be read in full, including its arguments.

use super::cost::FREE_COST;
use super::{Answers, CHEAP_COST, Fault, Joined, Question, Recent, Strings};
use measureme::StringId;

pub(crate) struct Faults<'a>(Answers<'a, WhichFault<'a>>);

impl<'a> Faults<'a> {
    pub(crate) fn new(strings: Strings<'a>) -> Self {
        Self(Answers::new(strings, &strings.table.faults))
    }

    #[inline(always)]
    pub(crate) fn of(&mut self, id: StringId) -> Option<Fault> {
        Fault::from_bits(self.0.of(id))
    }
}

struct WhichFault<'a> {
    strings: Strings<'a>,
    /// Caches 1 for a string that is damaged or costly, and 0 otherwise.
    doubtful: Recent,
    buffer: Vec<u8>,
}

impl WhichFault<'_> {
    fn is_sound_and_cheap(&mut self, id: StringId) -> bool {
        let mut is_doubtful = || {
            self.buffer.clear();
            let cost = self.strings.expand(id, |piece| {
                self.buffer.extend_from_slice(piece);
                std::ops::ControlFlow::Continue(())
            });
            !(cost.is_ok_and(|cost| cost <= CHEAP_COST) && str::from_utf8(&self.buffer).is_ok())
        };
        self.doubtful.get_or(id, || is_doubtful().into()) == 0
    }
}

impl<'a> Question<'a> for WhichFault<'a> {
    fn new(strings: Strings<'a>) -> Self {
        Self { strings, doubtful: Recent::many(strings), buffer: Vec::new() }
    }

    fn answer(&mut self, id: StringId) -> u32 {
        // Many ids share each label and key, and two cheap strings are within every limit.
        const { assert!(3 * CHEAP_COST <= FREE_COST) };
        if let Some(Joined { label, argument }) = self.strings.joined(id)
            && self.is_sound_and_cheap(label)
            && self.is_sound_and_cheap(argument)
        {
            return 0;
        }
        self.strings.text_in(id, &mut self.buffer).err().map_or(0, |fault| fault as u32)
    }
}
