//! Finds an event id's arguments by reference, so that a shared query key is read only once.

use super::{IdCache, Joined, SEPARATOR, Strings};
use measureme::StringId;

pub(crate) struct ArgumentIds<'a> {
    strings: Strings<'a>,
    /// Caches 1 for a label that is damaged or itself contains an argument, and 0 otherwise.
    irregular_labels: IdCache,
}

impl<'a> ArgumentIds<'a> {
    pub(crate) fn new(strings: Strings<'a>) -> Self {
        Self { strings, irregular_labels: IdCache::few() }
    }

    /// Returns the id of the string that holds exactly the arguments of `id`, if there is one.
    #[inline]
    pub(crate) fn of(&mut self, id: StringId) -> Option<StringId> {
        let Joined { label, argument } = self.strings.joined(id)?;
        let is_plain =
            || self.strings.text(label).is_ok_and(|it| !it.as_bytes().contains(&SEPARATOR));
        (self.irregular_labels.get_or(label, || u32::from(!is_plain())) == 0).then_some(argument)
    }
}
