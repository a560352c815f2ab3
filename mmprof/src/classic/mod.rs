//! Upstream's six tools, with their flags, tables and file names, over this package's code.

pub mod crox;
pub mod mmedit;
pub mod mmview;
mod opened;
mod stacks;
pub mod summarize;

pub use stacks::{flamegraph, stack_collapse};
