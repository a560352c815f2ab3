//! The edits to dependencies and their features.

use crate::explain::{Cause, KeyChange, Remedy, Report};
use crate::record::{SpareFeature, Workspace, feature_choices, has_only_macros};
use crate::recording::{BuildLog, Declaration};
use crate::tune::candidate::{Candidate, Edit, Reach};
use std::collections::BTreeMap;
use std::rc::Rc;

pub(super) const FEATURES: &str = "features";
pub(super) const TEST_FEATURES: &str = "test-features";
pub(super) const ONE_VERSION: &str = "one-version";

pub(super) fn find(log: &BuildLog, report: &Report, workspace: &Workspace) -> Vec<Candidate> {
    let mut all = features(log, workspace);
    for cause in &report.causes {
        let Some(remedy) = &cause.remedy else { continue };
        let by_package = by_package(log, remedy);
        let predicted = log.share(remedy.max_gain) / by_package.len().max(1) as f64;
        let candidates = by_package
            .into_iter()
            .filter_map(|(package, changes)| of_rule(log, cause, remedy, package, changes));
        all.extend(candidates.map(|it| Candidate { predicted, ..it }));
    }
    all
}

/// Groups a rule's changes by the package whose declaration they are in.
fn by_package(log: &BuildLog, remedy: &Remedy) -> BTreeMap<usize, Vec<KeyChange>> {
    let mut by_package = BTreeMap::<_, Vec<_>>::new();
    for change in &remedy.changes {
        let has_change = |it: &&Declaration| {
            [&it.place, &it.origin]
                .iter()
                .any(|at| at.file == change.file && change.key.starts_with(&at.key))
        };
        if let Some(declaration) = log.facts.declarations.iter().find(has_change) {
            by_package.entry(declaration.package).or_default().push(change.clone());
        }
    }
    by_package
}

/// Returns the package's name as a word, with its version if the build has several.
fn word_for(log: &BuildLog, package: usize) -> String {
    log.name_of(package).replace(' ', "@")
}

fn of_rule(
    log: &BuildLog,
    cause: &Cause,
    remedy: &Remedy,
    package: usize,
    changes: Vec<KeyChange>,
) -> Option<Candidate> {
    let word = word_for(log, package);
    let new = |kind, description| {
        Candidate::new(&format!("{kind}/{word}"), description, changes, Reach::Package(package))
    };
    match remedy.rule {
        "unused-dependency" => {
            Some(new("unused", format!("remove the unused dependency `{word}`")))
        }
        "two-versions" => {
            let candidate = new(ONE_VERSION, format!("do without {}", cause.name));
            let mut versions = (0..log.packages.len())
                .filter(|&it| log.packages[it].name == log.packages[package].name);
            // A library's new major version may compile, pass and still differ, as rand's numbers do.
            Some(match versions.all(|it| has_only_macros(log, it)) {
                true => candidate.costing("The newer version's macros then generate the code."),
                false => {
                    candidate.costing("The newer version may behave differently.").needing_consent()
                }
            })
        }
        "compiled-twice" => Some(
            new(
                "compile-once",
                format!("give `{word}` the same features for build scripts as for the program"),
            )
            .costing(remedy.caveat?)
            .needing_consent(),
        ),
        _ => None,
    }
}

fn features(log: &BuildLog, workspace: &Workspace) -> Vec<Candidate> {
    let mut all = Vec::new();
    for choice in feature_choices(log, workspace).into_iter().map(Rc::new) {
        let word = word_for(log, choice.package);
        let (kind, description, reach) = match choice.is_for_tests {
            true => (TEST_FEATURES, format!("test `{word}` without"), Reach::Tests),
            false => (FEATURES, format!("use `{word}` without"), Reach::Package(choice.package)),
        };
        for SpareFeature { name, dropped, share, alters_code } in &choice.features {
            let cost = match (choice.is_for_tests, alters_code) {
                (true, _) => "Tests and examples may behave differently.",
                (_, true) => {
                    "The program may behave differently, since these features do more than add items."
                }
                (_, false) => {
                    "These features seem only to add items, but any feature can change behaviour."
                }
            };
            let edit = Edit::Feature {
                choice: choice.clone(),
                name: name.clone(),
                dropped: dropped.clone(),
            };
            let candidate =
                Candidate::new(&format!("{kind}/{word}"), description.clone(), Vec::new(), reach);
            all.push(Candidate {
                edit,
                predicted: *share,
                ..candidate.costing(cost).needing_consent()
            });
        }
    }
    all
}
