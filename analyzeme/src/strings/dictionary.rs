//! Interns text, so that a pass over the events handles only integers.

use crate::parallel::lock;
use foldhash::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

/// The maximum size of the interned text, in addition to the size of the string data.
const MAX_EXTRA_TEXT: usize = 256 << 20;
/// Leaves two bits of a `u32` for a fault.
const MAX_TEXTS: usize = 1 << 30;

/// The results of one lookup for all of a profile's virtual ids, computed on first use.
pub(crate) type VirtualIdTable = OnceLock<Vec<u32>>;

/// A thread-safe interner with a size limit. Numbers start at 0. Threads race to assign them, so no
/// result may depend on their order. The only exception is which texts are rejected once the
/// dictionary is full.
pub(crate) struct Dictionary {
    texts: Mutex<Texts>,
    pub(crate) by_virtual_id: VirtualIdTable,
}

struct Texts {
    interner: Interner,
    room: usize,
}

/// Gives each distinct text a number, starting at 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct Interner {
    list: Vec<Arc<str>>,
    numbers: HashMap<Arc<str>, u32>,
}

impl Interner {
    pub(crate) fn find(&self, text: &str) -> Option<u32> {
        self.numbers.get(text).copied()
    }

    /// Adds a text that is not interned yet, and returns its number.
    pub(crate) fn push(&mut self, text: &str) -> u32 {
        let (number, text) = (self.list.len() as u32, Arc::<str>::from(text));
        self.list.push(Arc::clone(&text));
        self.numbers.insert(text, number);
        number
    }

    pub(crate) fn text(&self, number: u32) -> &Arc<str> {
        &self.list[number as usize]
    }
}

impl Dictionary {
    /// Creates a dictionary in which the texts of `first` have the first numbers.
    pub(super) fn new(string_data_len: usize, first: &[&str]) -> Self {
        let mut interner = Interner::default();
        for text in first {
            interner.push(text);
        }
        let room = string_data_len.saturating_add(MAX_EXTRA_TEXT);
        Self { texts: Mutex::new(Texts { interner, room }), by_virtual_id: Default::default() }
    }

    /// Interns `text` and returns its number, or `None` if the dictionary is full.
    pub(crate) fn number(&self, text: &str) -> Option<u32> {
        let mut texts = lock(&self.texts);
        if let Some(number) = texts.interner.find(text) {
            return Some(number);
        }
        texts.room = texts.room.checked_sub(text.len())?;
        (texts.interner.list.len() < MAX_TEXTS).then(|| texts.interner.push(text))
    }

    /// Returns the text of `number`, which must come from this dictionary.
    pub(crate) fn text(&self, number: u32) -> Arc<str> {
        Arc::clone(lock(&self.texts).interner.text(number))
    }
}
