//! Lists the features that are worth trying to do without.
//!
//! The rule `costly-feature` reports only features that are certainly unused. The tuner checks each
//! edit with a build, so it can try more. It skips a feature only if a member's source names one of
//! its items, since that code may be for another platform.

use super::features::{Search, asked, edited, is_basic};
use super::manifest::{Document, Manifest, Request};
use super::resolver::Resolver;
use crate::items::on_large_stack;
use crate::record::workspace::Workspace;
use crate::recording::{BuildLog, FeatureRequest, Transient};
use std::collections::{BTreeMap, BTreeSet};

/// The features that members ask of one dependency, and might not need.
pub(crate) struct FeatureChoice {
    pub(crate) package: usize,
    /// Whether only dev-dependencies ask for them, so that this build does not have them.
    pub(crate) is_for_tests: bool,
    pub(crate) features: Vec<SpareFeature>,
    manifest: Manifest,
    requests: Vec<Request>,
}

pub(crate) struct SpareFeature {
    pub(crate) name: String,
    /// The feature itself, and those that turn it on.
    pub(crate) dropped: Vec<String>,
    /// The part of the build's time that it is predicted to cost.
    pub(crate) share: f64,
    /// Whether it is known to do more than add items and packages.
    pub(crate) alters_code: bool,
}

impl FeatureChoice {
    /// Returns the declarations that change, as they would be without `dropped`.
    pub(crate) fn without(&self, dropped: &[String]) -> Vec<FeatureRequest> {
        edited(&self.manifest, &self.requests, dropped)
    }
}

/// Lists the features to try dropping. `log` must be of a clean build that this process has
/// recorded.
pub(crate) fn feature_choices(log: &BuildLog, workspace: &Workspace) -> Vec<FeatureChoice> {
    let Transient { directories, has_tests, .. } = &log.facts.transient;
    let root = Document::manifest(&workspace.root, &workspace.root);
    let read = |directory| Manifest::read(directory, &workspace.root, &root);
    let manifests = Vec::from_iter(directories.iter().map(|it| read(it)));
    let resolver =
        Resolver { packages: &log.packages, manifests: &manifests, has_tests: *has_tests };
    let search = || {
        let mut search = Search::new(&resolver, log, std::iter::empty(), workspace);
        let choose = |((package, is_for_tests), requests): ((usize, bool), Vec<Request>)| {
            let manifest: &Manifest = &manifests[package];
            let asked = BTreeSet::from_iter(requests.iter().flat_map(|it| asked(manifest, it)));
            let features = match is_for_tests {
                true => added_by_tests(asked, &log.packages[package].features),
                false => spare(asked, package, &mut search),
            };
            FeatureChoice { package, is_for_tests, features, manifest: manifest.clone(), requests }
        };
        let choices = requests(log, &resolver).into_iter().map(choose);
        choices.filter(|it| !it.features.is_empty()).collect()
    };
    on_large_stack(search).unwrap_or_default()
}

/// Returns the members' requests, by the package and by whether the build leaves them out.
fn requests(log: &BuildLog, resolver: &Resolver<'_>) -> BTreeMap<(usize, bool), Vec<Request>> {
    let Resolver { packages, manifests, has_tests } = resolver;
    let is_used = |it| log.facts.declarations.iter().any(|one| one.package == it && !one.is_unused);
    let mut requests = BTreeMap::<_, Vec<_>>::new();
    for member in (0..packages.len()).filter(|&it| packages[it].manifest.is_some()) {
        for dependency in &manifests[member].dependencies {
            if let Some(package) = resolver.target_of(member, dependency).filter(|&it| is_used(it))
            {
                requests.entry((package, false)).or_default().extend(dependency.requests.clone());
            } else if dependency.is_dev && !has_tests {
                let is_meant =
                    |&it: &usize| resolver.fits(it, dependency) && packages[it].manifest.is_none();
                if let Some(package) = (0..packages.len()).find(is_meant) {
                    requests
                        .entry((package, true))
                        .or_default()
                        .push(dependency.requests[0].clone());
                }
            }
        }
    }
    requests
}

fn added_by_tests(asked: BTreeSet<String>, built: &[String]) -> Vec<SpareFeature> {
    let added = asked.into_iter().filter(|it| !built.contains(it));
    added
        .map(|name| SpareFeature {
            dropped: vec![name.clone()],
            name,
            share: 0.0,
            alters_code: true,
        })
        .collect()
}

fn spare(asked: BTreeSet<String>, package: usize, search: &mut Search<'_>) -> Vec<SpareFeature> {
    let mut spare = Vec::from_iter(asked.into_iter().filter(|it| !is_basic(it)));
    // A feature can be dropped only together with those that turn it on.
    let with_users = |feature: &String, search: &Search<'_>, spare: &[String]| {
        let keeps_it = |other: &&String| {
            let rest = Vec::from_iter(spare.iter().filter(|it| it != other).cloned());
            search.without_features(package, &rest)[package]
                .iter()
                .flatten()
                .any(|it| it == feature)
        };
        Vec::from_iter(spare.iter().filter(keeps_it).cloned())
    };
    let rest = search.without_features(package, &spare);
    spare.retain(|feature| rest[package].as_ref().is_some_and(|it| !it.contains(feature)));
    let mut features = Vec::new();
    for name in &spare {
        let dropped = with_users(name, search, &spare);
        let effect = search.effect(package, &search.without_features(package, &dropped));
        if !effect.is_surely_named {
            let share = search.share_of(&effect.savings) / dropped.len().max(1) as f64;
            let alters_code = effect.alters_code || !effect.removes_something;
            features.push(SpareFeature { name: name.clone(), dropped, share, alters_code });
        }
    }
    features
}
