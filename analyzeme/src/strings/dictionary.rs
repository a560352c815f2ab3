//! Interns text, so that a pass over the events handles only integers.

use crate::parallel::lock;
use foldhash::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

/// The maximum size of the interned text, in addition to the size of the string data.
const MAX_EXTRA_TEXT: usize = 256 << 20;
/// Leaves two bits of a `u32` for a fault.
const MAX_TEXTS: usize = 1 << 30;

/// The results of one lookup for all of a profile's virtual ids, computed on first use.
#[derive(Default)]
pub(crate) struct VirtualAnswers(pub(super) OnceLock<Vec<u32>>);

/// A thread-safe interner with a size limit. Numbers start at 0. Threads race to assign them, so no
/// result may depend on their order. The only exception is which texts are rejected once the
/// dictionary is full.
pub(crate) struct Dictionary {
    texts: Mutex<Texts>,
    pub(crate) by_virtual_id: VirtualAnswers,
}

struct Texts {
    list: Vec<Arc<str>>,
    numbers: HashMap<Arc<str>, u32>,
    room: usize,
}

impl Dictionary {
    /// Creates a dictionary in which the texts of `first` have the first numbers.
    pub(super) fn new(string_data_len: usize, first: &[&str]) -> Self {
        let list: Vec<Arc<str>> = first.iter().map(|&text| text.into()).collect();
        let numbers = list.iter().cloned().zip(0..).collect();
        let room = string_data_len.saturating_add(MAX_EXTRA_TEXT);
        Self { texts: Mutex::new(Texts { list, numbers, room }), by_virtual_id: Default::default() }
    }

    /// Interns `text` and returns its number, or `None` if the dictionary is full.
    pub(crate) fn number(&self, text: &str) -> Option<u32> {
        let mut texts = lock(&self.texts);
        if let Some(&number) = texts.numbers.get(text) {
            return Some(number);
        }
        let number = Some(texts.list.len()).filter(|&len| len < MAX_TEXTS)? as u32;
        texts.room = texts.room.checked_sub(text.len())?;
        let text = Arc::<str>::from(text);
        texts.list.push(Arc::clone(&text));
        texts.numbers.insert(text, number);
        Some(number)
    }

    /// Returns the text of `number`, which must come from this dictionary.
    pub(crate) fn text(&self, number: u32) -> Arc<str> {
        Arc::clone(&lock(&self.texts).list[number as usize])
    }
}
