//! What rustc's command lines, labels and query keys mean.

mod item;
mod items;
mod phase;
mod unit;

pub use item::item_path;
pub(crate) use items::{Item, Items};
pub use phase::Phases;
pub(crate) use phase::{Phase, PhaseTimes};
pub use unit::CompilerUnit;
