//! Replacements for upstream's six tools, with the same flags, tables and file names.

pub mod crox;
pub mod mmedit;
pub mod mmview;
mod opened;
mod stacks;
pub mod summarize;

pub use stacks::{flamegraph, stack_collapse};
