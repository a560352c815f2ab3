//! An edit that may make the build faster.

use super::gain::Measure;
use crate::explain::KeyChange;
use crate::record::FeatureChoice;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// Some candidates, by their indices.
pub(super) type Selection = BTreeSet<usize>;

#[derive(Clone)]
pub(super) struct Candidate {
    /// Names the edit for the user. The features of one dependency share it.
    pub(super) id: String,
    pub(super) description: String,
    pub(super) edit: Edit,
    pub(super) reach: Reach,
    pub(super) consent: Consent,
    /// The part of the build's time that it is predicted to save.
    pub(super) predicted: f64,
    /// What it costs or risks.
    pub(super) cost: Option<String>,
}

#[derive(Clone)]
pub(super) enum Edit {
    Keys(Vec<KeyChange>),
    /// Drops one feature. A declaration's new list depends on which others go.
    Feature {
        choice: Rc<FeatureChoice>,
        name: String,
        /// The feature, and those that turn it on.
        dropped: Vec<String>,
    },
}

/// Which units an edit affects.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// This package and its dependencies, as far as they are removed or change features.
    Package(usize),
    /// Build scripts, macros and their dependencies.
    Host,
    Members,
    Dependencies,
    /// Any unit, so the edit is measured alone.
    Everything(Measure),
    /// Only the units that `cargo test` compiles after this build.
    Tests,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Consent {
    /// The edit does not change what the program does.
    NotNeeded,
    Given,
    Missing,
}

impl Candidate {
    pub(super) fn new(
        id: &str,
        description: String,
        changes: Vec<KeyChange>,
        reach: Reach,
    ) -> Self {
        Self {
            id: id.to_owned(),
            description,
            edit: Edit::Keys(changes),
            reach,
            consent: Consent::NotNeeded,
            predicted: 0.0,
            cost: None,
        }
    }

    pub(super) fn costing(self, cost: impl Into<String>) -> Self {
        Self { cost: Some(cost.into()), ..self }
    }

    pub(super) fn needing_consent(self) -> Self {
        Self { consent: Consent::Missing, ..self }
    }

    pub(super) fn feature(&self) -> Option<&String> {
        match &self.edit {
            Edit::Keys(_) => None,
            Edit::Feature { name, .. } => Some(name),
        }
    }

    fn dropped_features(&self) -> &[String] {
        match &self.edit {
            Edit::Keys(_) => &[],
            Edit::Feature { dropped, .. } => dropped,
        }
    }

    /// Returns the id, followed by the feature if it has one.
    pub(super) fn full_id(&self) -> String {
        self.feature().map_or(self.id.clone(), |name| format!("{}/{name}", self.id))
    }

    /// Returns true if `name` is `all`, or the full id, or its first parts.
    pub(super) fn is_named_by(&self, name: &str) -> bool {
        name == "all" || format!("{}/", self.full_id()).starts_with(&format!("{name}/"))
    }
}

pub(super) fn selected<'a>(all: &'a [Candidate], selection: &Selection) -> Vec<&'a Candidate> {
    selection.iter().map(|&it| &all[it]).collect()
}

/// Returns what making all of `candidates` changes.
pub(super) fn changes(candidates: &[&Candidate]) -> Vec<KeyChange> {
    let mut changes = Vec::new();
    for candidate in candidates {
        let own = match &candidate.edit {
            Edit::Keys(own) => own.clone(),
            Edit::Feature { choice, .. } => {
                let others = candidates.iter().filter(|it| it.id == candidate.id);
                let dropped = Vec::from_iter(others.flat_map(|it| it.dropped_features()).cloned());
                choice.without(&dropped).iter().flat_map(KeyChange::of_request).collect()
            }
        };
        changes.extend(Vec::from_iter(own.into_iter().filter(|it| !changes.contains(it))));
    }
    changes
}

/// Describes candidates that are judged as one. Each feature is a risk of its own, so all are named.
pub(super) fn describe(candidates: &[&Candidate]) -> String {
    let mut features = BTreeMap::<_, BTreeSet<_>>::new();
    for candidate in candidates {
        let names = candidate.dropped_features().iter().map(|it| format!(" `{it}`"));
        features.entry(&candidate.description).or_default().extend(names);
    }
    let parts = features
        .into_iter()
        .map(|(start, names)| format!("{start}{}", Vec::from_iter(names).join(",")));
    Vec::from_iter(parts).join("; ")
}
