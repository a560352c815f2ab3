//! What rustc's command lines, labels and query keys mean.

mod item;
mod phase;
mod unit;

pub use item::item_path;
pub(crate) use phase::Phase;
pub use phase::Phases;
pub use unit::CompilerUnit;
