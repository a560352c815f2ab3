//! What rustc's command lines, labels and query keys mean.

mod item;
mod items;
mod phase;
mod unit;
mod work;

pub use item::item_path;
pub(crate) use items::{Item, Items};
pub(crate) use phase::{Phase, PhaseTimes};
pub use phase::{Phases, only_waits};
pub use unit::CompilerUnit;
pub(crate) use work::Work;
