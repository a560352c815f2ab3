//! Tries edits on a copy of the workspace, and returns those that are safe and measurably faster.

mod budget;
mod builder;
mod candidate;
mod candidates;
mod checks;
mod error;
mod findings;
mod gain;
mod ladder;
mod patch;
mod result;
mod search;
mod toml;
mod tree;
mod tuner;

pub use error::TuneError;
pub use gain::{Gain, Measure, Times};
pub use patch::Patch;
pub use result::{Ending, Outcome, TriedEdit, Tuning};
pub use tuner::Tuner;
