//! Fields as the arguments of an event id.

use measureme::event_id::SEPARATOR_BYTE;
use std::fmt::{self, Write};
use tracing_core::field::{Field, Visit};

/// Spares most spans a second allocation.
const USUAL_LEN: usize = 64;

/// Each is the separator, and then `name=value`.
#[derive(Clone, Default)]
pub(crate) struct Fields(String);

impl Fields {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Replaces the fields that `newer` has, and adds the others.
    pub(crate) fn update(&mut self, newer: &Self) {
        let name = |field: &str| field.split('=').next().map(str::to_owned);
        let is_replaced = |old: &str| newer.each().any(|new| name(new) == name(old));
        let all = self.each().filter(|old| !is_replaced(old)).chain(newer.each());
        self.0 = all.flat_map(|field| [SEPARATOR_BYTE, field]).collect();
    }

    fn each(&self) -> impl Iterator<Item = &str> {
        self.0.split(SEPARATOR_BYTE).skip(1)
    }

    fn start(&mut self, field: &Field) -> Escaping<'_> {
        self.0.reserve(USUAL_LEN);
        self.0.extend([SEPARATOR_BYTE, field.name(), "="]);
        Escaping(&mut self.0)
    }
}

// A value that fails to format itself stays as far as it got.
impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        let _ = self.start(field).write_str(value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = write!(self.start(field), "{value:?}");
    }
}

#[derive(Default)]
pub(crate) struct EventFields {
    pub(crate) message: String,
    pub(crate) others: Fields,
}

impl Visit for EventFields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if field.name() == "message" {
            let _ = write!(Escaping(&mut self.message), "{value:?}");
        } else {
            self.others.record_debug(field, value);
        }
    }
}

/// Escapes control characters: one is the separator, and upstream's reader refuses the others.
struct Escaping<'a>(&'a mut String);

impl Write for Escaping<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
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
