//! Gathers a build's [facts](crate::recording::Facts) from its manifests and sources, once it has
//! ended.

mod choices;
mod enablers;
mod features;
mod flips;
mod gather;
mod macros;
mod manifest;
mod profile;
mod resolver;
mod words;

pub(crate) use choices::{FeatureChoice, SpareFeature, feature_choices};
pub(super) use gather::{Sources, gather};
pub(crate) use macros::has_only_macros;
pub(super) use manifest::{Document, Manifest};
