//! Interns the arguments of event ids.

use super::{Dictionary, INVALID, IdCache, SEPARATOR, Strings};
use measureme::StringId;
use std::borrow::Cow;
use std::sync::Arc;

/// These texts have the numbers 0 and 1.
const PLACEHOLDERS: [&str; 2] = ["<no argument>", INVALID];
const INVALID_NUMBER: u32 = 1;

/// Gives equal arguments equal numbers. Multiple arguments are joined with commas.
pub(crate) struct ArgumentTexts<'a> {
    strings: Strings<'a>,
    dictionary: Dictionary,
    cache: IdCache,
    buffer: Vec<u8>,
    /// The name or the position of the only argument that counts.
    field: Option<String>,
}

fn find_field<'a>(mut arguments: impl Iterator<Item = &'a str>, field: &str) -> Option<&'a str> {
    match field.parse::<usize>() {
        Ok(position) => arguments.nth(position.checked_sub(1)?),
        Err(_) => arguments.find(|it| it.split_once('=').is_some_and(|(name, _)| name == field)),
    }
}

impl<'a> ArgumentTexts<'a> {
    pub(crate) fn new(strings: Strings<'a>, field: Option<String>) -> Self {
        let dictionary = Dictionary::new(strings.stream.len(), &PLACEHOLDERS);
        Self { strings, dictionary, cache: IdCache::many(strings), buffer: Vec::new(), field }
    }

    pub(crate) fn number(&mut self, id: StringId) -> u32 {
        self.cache.get_or(id, || {
            let Ok(text) = self.strings.text_in(id, &mut self.buffer) else {
                return INVALID_NUMBER;
            };
            let separator = char::from(SEPARATOR);
            let Some((_, arguments)) = text.split_once(separator) else { return 0 };
            let key = match &self.field {
                Some(field) => find_field(arguments.split(separator), field).map(Cow::from),
                None => Some(arguments.replace(separator, ", ").into()),
            };
            key.map_or(0, |key| self.dictionary.number(&key).unwrap_or(INVALID_NUMBER))
        })
    }

    pub(crate) fn text(&self, number: u32) -> Arc<str> {
        self.dictionary.text(number)
    }
}
