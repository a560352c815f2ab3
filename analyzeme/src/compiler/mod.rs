//! What rustc's command lines, labels and query keys mean.

mod demangled;
mod details;
mod item;
mod items;
mod owner;
mod phase;
mod recognise;
mod rest;
mod unit;
mod work;

pub use demangled::demangled_path;
pub use details::{Definition, Details, Form, Function, GenericCopy, LargestMacro};
pub use item::{NAMESAKE_MARK, item_path, without_namesake_mark};
pub(crate) use items::{Item, Items};
pub(crate) use owner::{EXPAND_PROC_MACRO, Owner, Owners};
pub use owner::{OwnerKind, file_of, last_segment};
pub(crate) use phase::{Phase, PhaseTimes};
pub use phase::{Phases, only_waits};
pub use rest::NO_ITEM;
pub(crate) use rest::Rest;
pub use unit::CompilerUnit;
pub(crate) use work::{Work, WorkTimes};
