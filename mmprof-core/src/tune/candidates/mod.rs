//! Finds the edits to try, from the recording of a clean build.

mod dependencies;
mod list;
mod settings;

pub(super) use list::{Sources, find};
