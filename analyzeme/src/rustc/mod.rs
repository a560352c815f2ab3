//! What rustc's command lines, labels and query keys mean.

mod arguments;
mod demangled;
mod details;
mod detect;
mod items;
mod key;
pub mod labels;
mod owner;
mod pass;
mod phase;
mod work;

pub use arguments::Arguments;
pub use demangled::demangled_path;
pub use details::{Definition, Details, Form, Function, GenericCopy, LargestMacro};
pub use items::OVERFLOW_PATH;
pub(crate) use items::{Item, Items};
pub use key::{LIBRARY_MARK, item_path, without_library_mark};
pub(crate) use labels::{Meaning, Role};
pub use owner::{Owner, OwnerKind, Owners, file_of, last_segment};
pub use pass::{NO_ITEM, Pass};
pub use phase::Phases;
pub(crate) use phase::{Phase, PhaseTimes};
pub use work::{Work, WorkTimes};
