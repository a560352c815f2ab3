//! Turns string ids into text.

mod argument_texts;
mod arguments;
mod cost;
mod dictionary;
mod faults;
mod index;
mod label;
mod labels;
mod lookup;
mod parts;
mod table;
mod text;

pub(crate) use argument_texts::ArgumentTexts;
pub(crate) use arguments::ArgumentIds;
pub(crate) use dictionary::{Dictionary, Interner, VirtualIdTable};
pub(crate) use faults::Faults;
pub(crate) use index::{AliasOffsets, StringIndex, add_offset_mark};
pub(crate) use label::{Label, NAMING_QUERIES};
pub(crate) use labels::Labels;
pub(crate) use lookup::{CachedLookup, IdCache, Lookup};
pub(crate) use parts::{Cursor, Part};
use table::{CHEAP_COST, Joined};
pub(crate) use table::{StringTable, Strings};
pub use text::UNKNOWN;
pub(crate) use text::{Fault, INVALID, SEPARATOR, first_argument, or_placeholder, up_to_separator};
