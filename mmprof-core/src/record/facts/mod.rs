//! Gathers a build's [facts](crate::recording::Facts) from its manifests and sources, once it has
//! ended.

mod features;
mod flips;
mod gather;
mod manifest;
mod profile;
mod resolver;
mod words;

pub(super) use gather::{Sources, gather};
