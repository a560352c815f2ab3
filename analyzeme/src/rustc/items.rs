//! The item that each event names, as a number.

use super::key::{LIBRARY_MARK, is_foreign, item_path, write_item_path};
use crate::events::{EventRef, ProfilingData};
use crate::strings::{
    ArgumentIds, CachedLookup, Fault, IdCache, Lookup, Strings, first_argument, up_to_separator,
};
use measureme::StringId;
use std::num::NonZeroU32;
use std::sync::Arc;

/// The path of the row for all items whose keys exceed a limit.
pub const OVERFLOW_PATH: &str = "<items whose names pass the reader's limits>";

/// An item of source code. Equal paths have equal numbers, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Item(NonZeroU32);

impl Item {
    /// Stands for all the items whose keys are too costly, or that the dictionary has no room for.
    const OVERFLOW: u32 = 1;
    const FIRST_IN_DICTIONARY: u32 = 2;

    #[inline(always)]
    pub(crate) fn number(self) -> usize {
        self.0.get() as usize
    }

    pub(crate) fn path(self, strings: Strings<'_>) -> Arc<str> {
        match self.0.get().checked_sub(Self::FIRST_IN_DICTIONARY) {
            Some(number) => strings.table.items.text(number),
            None => OVERFLOW_PATH.into(),
        }
    }
}

impl EventRef<'_> {
    /// Returns the item that the event's first argument names. See [`item_path`].
    pub fn item(&self) -> Option<String> {
        item_path(first_argument(&self.strings().text(self.id()).ok()?)?)
    }
}

pub(crate) struct Items<'a>(CachedLookup<'a, ItemLookup<'a>>);

impl<'a> Items<'a> {
    pub(crate) fn new(data: &'a ProfilingData) -> Self {
        let strings = data.strings();
        strings.table.own_library.get_or_init(|| {
            let arguments = data.arguments();
            arguments.crate_name().filter(|_| arguments.uses_own_library()).map(String::from)
        });
        Self(CachedLookup::new(strings.without_budget(), &strings.table.items.by_virtual_id))
    }

    #[inline(always)]
    pub(crate) fn of(&mut self, id: StringId) -> Option<Item> {
        NonZeroU32::new(self.0.of(id)).map(Item)
    }
}

/// Most keys are shared by many queries, so a key that is a reference is read only once.
struct ItemLookup<'a> {
    strings: Strings<'a>,
    argument_ids: ArgumentIds<'a>,
    by_key: IdCache,
    buffer: Vec<u8>,
    path: String,
}

impl<'a> Lookup<'a> for ItemLookup<'a> {
    fn new(strings: Strings<'a>) -> Self {
        let (argument_ids, by_key) = (ArgumentIds::new(strings), IdCache::many(strings));
        Self { strings, argument_ids, by_key, buffer: Vec::new(), path: String::new() }
    }

    #[inline(never)]
    fn compute(&mut self, id: StringId) -> u32 {
        let Self { strings, argument_ids, by_key, buffer, path } = self;
        let mut number_of = |key: Result<Option<&str>, Fault>| {
            if key == Err(Fault::Oversize) {
                return Item::OVERFLOW;
            }
            path.clear();
            let Some(key) = key.ok().flatten().filter(|key| write_item_path(key, path).is_some())
            else {
                return 0;
            };
            if let Some(Some(name)) = strings.table.own_library.get()
                && path.strip_prefix(name).is_some_and(|rest| rest.starts_with("::"))
                && is_foreign(key)
            {
                path.insert_str(name.len(), LIBRARY_MARK);
            }
            let number = strings.table.items.number(path);
            number.map_or(Item::OVERFLOW, |number| number + Item::FIRST_IN_DICTIONARY)
        };
        let Some(arguments) = argument_ids.of(id) else {
            return number_of(strings.text_in(id, buffer).map(first_argument));
        };
        by_key.get_or(arguments, || {
            number_of(strings.text_in(arguments, buffer).map(|text| Some(up_to_separator(text))))
        })
    }
}
