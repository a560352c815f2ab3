//! Fields as the arguments of an event id.

use measureme::event_id::SEPARATOR_BYTE;
use std::cell::Cell;
use std::fmt::{self, Write};
use tracing_core::field::{Field, Visit};

/// A larger buffer is not worth keeping.
const LONGEST_SPARE: usize = 1024;

thread_local! {
    static SPARE: Cell<String> = const { Cell::new(String::new()) };
}

/// The fields of a span or an event, each as the separator followed by `name=value`.
#[derive(Clone, Default)]
pub(crate) struct Fields(String);

impl Fields {
    /// Creates an empty list in the buffer that this thread released last.
    #[inline]
    pub(crate) fn from_spare() -> Self {
        Self(SPARE.try_with(Cell::take).unwrap_or_default())
    }

    #[inline]
    pub(crate) fn into_spare(mut self) {
        if self.0.capacity() <= LONGEST_SPARE {
            self.0.clear();
            let _ = SPARE.try_with(|spare| spare.set(self.0));
        }
    }

    #[inline]
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Replaces the fields that `newer` has, and adds the others.
    pub(crate) fn update(&mut self, newer: &Self) {
        fn name(field: &str) -> Option<&str> {
            field.split('=').next()
        }
        let is_replaced = |old: &str| newer.each().any(|new| name(new) == name(old));
        let all = self.each().filter(|old| !is_replaced(old)).chain(newer.each());
        self.0 = all.flat_map(|field| [SEPARATOR_BYTE, field]).collect();
    }

    fn each(&self) -> impl Iterator<Item = &str> {
        self.0.split(SEPARATOR_BYTE).skip(1)
    }

    #[inline]
    fn start(&mut self, field: &Field) -> Escaping<'_> {
        self.0.push_str(SEPARATOR_BYTE);
        self.0.push_str(field.name());
        self.0.push('=');
        Escaping(&mut self.0)
    }
}

// A value that fails to format itself keeps the text written so far.
impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.start(field).0.push_str(itoa::Buffer::new().format(value));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.start(field).0.push_str(itoa::Buffer::new().format(value));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        let _ = self.start(field).write_str(value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = write!(self.start(field), "{value:?}");
    }
}

/// Escapes control characters: one is the separator, and upstream's reader refuses the others.
struct Escaping<'a>(&'a mut String);

impl Write for Escaping<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            self.0.push_str(text);
            return Ok(());
        }
        for character in text.chars() {
            if character.is_control() {
                self.0.extend(character.escape_default());
            } else {
                self.0.push(character);
            }
        }
        Ok(())
    }
}
