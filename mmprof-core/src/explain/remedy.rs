//! What a rule has found out about a cause.

use crate::recording::{FeatureRequest, Place};
use serde::Serialize;

/// The facts behind a cause's [advice](crate::Cause::advice).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Remedy {
    /// The name of the rule, such as `debug-info`.
    pub rule: &'static str,
    /// Why the rule applies, with names between backticks.
    pub evidence: String,
    /// The place to edit: `FILE:LINE` or a file, relative to the workspace's root.
    pub location: String,
    /// The most wall time that the edit can gain.
    pub max_gain: u64,
    /// What the edit costs or risks, if anything.
    pub caveat: Option<&'static str>,
    /// The edit as data, if it is one to manifests or to cargo's configuration.
    pub changes: Vec<KeyChange>,
}

/// A change to one key of a TOML file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KeyChange {
    /// The file, relative to the workspace's root.
    pub file: String,
    /// The parts of the dotted key.
    pub key: Vec<String>,
    /// The new value in TOML's syntax, or `None` to remove the key.
    pub value: Option<String>,
}

impl KeyChange {
    pub(crate) fn set(place: &Place, value: impl Into<String>) -> Self {
        Self { value: Some(value.into()), ..Self::remove(place) }
    }

    pub(crate) fn remove(place: &Place) -> Self {
        Self { file: place.file.clone(), key: place.key.clone(), value: None }
    }

    pub(crate) fn set_list(place: &Place, texts: &[String]) -> Self {
        Self::set(place, toml_edit::Array::from_iter(texts).to_string())
    }

    pub(crate) fn of_request(request: &FeatureRequest) -> impl Iterator<Item = Self> {
        let FeatureRequest { place, features, drops_default } = request;
        let default = drops_default.then(|| Self::set(&place.join("default-features"), "false"));
        default.into_iter().chain([match features.is_empty() {
            true => Self::remove(&place.join("features")),
            false => Self::set_list(&place.join("features"), features),
        }])
    }
}

/// What a rule says. [`Cause::advised`](crate::Cause) turns it into a remedy.
#[derive(Default)]
pub(super) struct Advice {
    pub(super) rule: &'static str,
    pub(super) evidence: String,
    /// The place to edit, unless it is the cause's own.
    pub(super) location: Option<String>,
    pub(super) edit: String,
    /// The most that the edit can gain, unless it is all of the cause's time.
    pub(super) max_gain: Option<u64>,
    pub(super) caveat: Option<&'static str>,
    pub(super) changes: Vec<KeyChange>,
}
