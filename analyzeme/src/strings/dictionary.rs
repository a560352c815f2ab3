//! Numbers each distinct text, so that a pass over events handles integers only.

use crate::parallel::lock;
use foldhash::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

/// The most text to keep beyond what the string data itself holds.
const MAX_EXTRA_TEXT: usize = 256 << 20;
/// Leaves two bits of a `u32` for a fault.
const MAX_TEXTS: usize = 1 << 30;

/// The answers for all of a profile's virtual ids, found on first use.
#[derive(Default)]
pub(crate) struct VirtualAnswers(pub(super) OnceLock<Vec<u32>>);

/// Numbers count from 0. Threads race for them, so no result may depend on their order.
/// Only which texts still find room in a full dictionary does.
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
    /// The texts of `first` get the first numbers.
    pub(super) fn new(string_data_len: usize, first: &[&str]) -> Self {
        let list: Vec<Arc<str>> = first.iter().map(|&text| text.into()).collect();
        let numbers = list.iter().cloned().zip(0..).collect();
        let room = string_data_len.saturating_add(MAX_EXTRA_TEXT);
        Self { texts: Mutex::new(Texts { list, numbers, room }), by_virtual_id: Default::default() }
    }

    /// `None` if there is no room for another text.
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

    /// `number` must be one that this gave out.
    pub(crate) fn text(&self, number: u32) -> Arc<str> {
        Arc::clone(&lock(&self.texts).list[number as usize])
    }
}
