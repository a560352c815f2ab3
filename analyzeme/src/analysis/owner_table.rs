//! Assigns a slot to each owner that a walk encounters, and finds the owner that an interval names.

use super::decode::Interval;
use crate::events::ProfilingData;
use crate::rustc::{
    Details, Item, Meaning, Owner, OwnerKind, Owners, Pass, Role, without_library_mark,
};
use crate::strings::Label;
use foldhash::HashMap;

pub(crate) struct Entry {
    pub(crate) owner: Owner,
    /// Present if the owner is a compiler pass.
    pub(super) pass: Option<Pass>,
    /// The first item that resolved to this owner.
    pub(super) item: Option<Item>,
}

pub(crate) struct OwnerTable<'a> {
    data: &'a ProfilingData,
    /// If `None`, each of rustc's paths is its own owner, and labels are not interpreted.
    pub(crate) names: Option<Owners<'a>>,
    /// An owner's slot is its position here.
    pub(crate) entries: Vec<Entry>,
    /// This cache and the next two are indexed by label, item and pass number.
    meanings: Vec<Option<Meaning>>,
    item_slots: Vec<Option<Option<u32>>>,
    pass_slots: Vec<Option<u32>>,
    named_slots: HashMap<String, u32>,
}

impl ProfilingData {
    #[doc(hidden)]
    pub fn owners<'a>(&self, details: &'a Details) -> Owners<'a> {
        Owners::new(details, self.arguments().crate_name().map(String::from))
    }
}

impl<'a> OwnerTable<'a> {
    pub(crate) fn new(data: &'a ProfilingData, details: Option<&'a Details>) -> Self {
        Self {
            data,
            names: details.map(|details| data.owners(details)),
            entries: Vec::new(),
            meanings: Vec::new(),
            item_slots: Vec::new(),
            pass_slots: Vec::new(),
            named_slots: HashMap::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn meaning_of(&mut self, label: Label) -> Meaning {
        let look_up = || match self.names.is_some() && self.data.is_of_rustc() {
            true => Meaning::of(&self.data.strings().text_of(label)),
            false => Meaning::default(),
        };
        *label.slot(&mut self.meanings).get_or_insert_with(look_up)
    }

    /// Returns the slot of the item or the macro call that `interval` names, if it names one.
    #[inline(always)]
    pub(crate) fn named_by(&mut self, interval: &Interval, meaning: Meaning) -> Option<u32> {
        if meaning.role == Role::CallsMacro {
            return self.macro_slot(interval.index);
        }
        let item = interval.item?;
        match self.item_slots.get(item.number()) {
            Some(&Some(slot)) => slot,
            _ => self.find_item_slot(item),
        }
    }

    pub(super) fn known_slot(&self, item: Item) -> Option<usize> {
        Some((*self.item_slots.get(item.number())?)?? as usize)
    }

    pub(super) fn owner_of(&self, item: Item) -> Option<Owner> {
        let path = item.path(self.data.strings());
        match &self.names {
            Some(names) => names.of_item(&path),
            None => Some(Owner::new(without_library_mark(&path), OwnerKind::Item)),
        }
    }

    pub(super) fn pass_slot(&mut self, pass: Pass) -> u32 {
        if let Some(&Some(slot)) = self.pass_slots.get(pass as usize) {
            return slot;
        }
        let slot = self.slot_of(Entry { owner: pass.owner(), pass: Some(pass), item: None });
        self.pass_slots.resize(self.pass_slots.len().max(pass as usize + 1), None);
        *self.pass_slots[pass as usize].insert(slot)
    }

    #[cold]
    fn find_item_slot(&mut self, item: Item) -> Option<u32> {
        let entry = self.owner_of(item).map(|owner| Entry { owner, pass: None, item: Some(item) });
        let slot = entry.map(|entry| self.slot_of(entry));
        self.item_slots.resize(self.item_slots.len().max(item.number() + 1), None);
        *self.item_slots[item.number()].insert(slot)
    }

    #[cold]
    fn macro_slot(&mut self, event_index: usize) -> Option<u32> {
        let owner = self.names.as_ref()?.of_macro(self.data.event(event_index)?)?;
        Some(self.slot_of(Entry { owner, pass: None, item: None }))
    }

    fn slot_of(&mut self, entry: Entry) -> u32 {
        *self.named_slots.entry(entry.owner.name.clone()).or_insert_with(|| {
            self.entries.push(entry);
            self.entries.len() as u32 - 1
        })
    }
}
