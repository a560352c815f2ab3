//! What rustc's command lines, labels and query keys mean.

mod arguments;
mod demangled;
mod details;
mod detect;
mod impl_name;
mod items;
mod key;
pub mod labels;
mod location;
mod owner;
mod pass;
mod phase;
mod work;

pub use arguments::Arguments;
pub use demangled::{Segment, demangled_path, demangled_segments};
pub use details::{Definition, Details, Form, Function, GenericCopy, LargestMacro};
pub use impl_name::{ImplName, TypeName, last_segment};
pub use items::OVERFLOW_PATH;
pub(crate) use items::{Item, Items};
pub use key::{LIBRARY_MARK, item_path, without_library_mark};
pub(crate) use labels::{Meaning, Role};
pub use location::{SourceLocation, is_absolute, without_directories};
pub use owner::{Owner, OwnerKind, Owners};
pub use pass::{NO_ITEM, Pass};
pub use phase::Phases;
pub(crate) use phase::{Phase, PhaseTimes};
pub use work::{Work, WorkTimes};
