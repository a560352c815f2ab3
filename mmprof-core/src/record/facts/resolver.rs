//! Works out which packages and features a build would have, if members asked for fewer features.
//!
//! It follows cargo's rules, but only over the packages that were built, and without telling the
//! host from the target. Both can only make it keep more than cargo would.

use super::manifest::{Dependency, Manifest, Request};
use crate::recording::Package;
use std::collections::BTreeSet;
use std::path::Path;

pub(super) struct Resolver<'a> {
    pub(super) packages: &'a [Package],
    pub(super) manifests: &'a [Manifest],
    /// Whether the build has the members' dev-dependencies.
    pub(super) has_tests: bool,
}

/// The features of each package, or `None` for one that is not in the build.
pub(super) type Resolution = Vec<Option<BTreeSet<String>>>;

/// Changes what the members ask of one package.
pub(super) struct Replacement<'a> {
    pub(super) package: usize,
    pub(super) edit: &'a dyn Fn(&Request) -> Request,
}

impl Resolver<'_> {
    /// Returns the package that a dependency of `dependent` was resolved to, if it was built.
    pub(super) fn target_of(&self, dependent: usize, dependency: &Dependency) -> Option<usize> {
        let requirement =
            dependency.requirement.as_ref().and_then(|it| semver::VersionReq::parse(it).ok());
        let fits =
            |package: &Package| match (&requirement, semver::Version::parse(&package.version)) {
                (Some(requirement), Ok(version)) => requirement.matches(&version),
                _ => true,
            };
        let is_built =
            !dependency.is_dev || (self.has_tests && self.packages[dependent].manifest.is_some());
        let mut used = self.packages[dependent].dependencies.iter().copied().filter(|_| is_built);
        let is_at = |package: usize, path: &Path| {
            self.manifests[package].directory.canonicalize().is_ok_and(|it| it == path)
        };
        used.find(|&it| {
            self.packages[it].name == dependency.package
                && fits(&self.packages[it])
                && dependency.path.as_ref().is_none_or(|path| is_at(it, path))
        })
    }

    pub(super) fn resolve(&self, replacement: Option<&Replacement<'_>>) -> Resolution {
        let of_member =
            |it: &Package| it.manifest.as_ref().map(|_| it.features.iter().cloned().collect());
        let mut resolution = Resolution::from_iter(self.packages.iter().map(of_member));
        loop {
            let before = resolution.clone();
            for package in 0..resolution.len() {
                self.spread(package, &mut resolution, replacement);
            }
            if resolution == before {
                return resolution;
            }
        }
    }

    /// Adds all that the present features of `package` turn on directly.
    fn spread(
        &self,
        package: usize,
        resolution: &mut Resolution,
        replacement: Option<&Replacement<'_>>,
    ) {
        let manifest = &self.manifests[package];
        let Some(features) = &mut resolution[package] else { return };
        let entries =
            Vec::from_iter(features.iter().filter_map(|it| manifest.feature(it)).flatten());
        for entry in &entries {
            // `a/b` also turns on the feature `a`, which an optional dependency has by default.
            let name = entry.split('/').next().unwrap_or_default();
            if self.packages[package].features.iter().any(|it| it == name) {
                features.insert(name.to_owned());
            }
        }
        let features = features.clone();
        for dependency in &manifest.dependencies {
            let name = dependency.name.as_str();
            let turns_on = |entry: &&String| {
                entry.strip_prefix("dep:").or(entry.split_once('/').map(|it| it.0)) == Some(name)
            };
            let is_implied = features.contains(name) && manifest.feature(name).is_none();
            let is_on = !dependency.is_optional || is_implied || entries.iter().any(turns_on);
            let Some(target) = self.target_of(package, dependency).filter(|_| is_on) else {
                continue;
            };
            let asked = resolution[target].get_or_insert_default();
            let edit = replacement
                .filter(|it| it.package == target && self.packages[package].manifest.is_some());
            for request in &dependency.requests {
                let request = edit.map_or_else(|| request.clone(), |it| (it.edit)(request));
                asked.extend(
                    request
                        .features
                        .into_iter()
                        .chain(request.has_default.then(|| "default".to_owned())),
                );
            }
            let forwarded = entries.iter().filter_map(|it| it.split_once('/'));
            asked.extend(
                forwarded
                    .filter(|(to, _)| to.trim_end_matches('?') == name)
                    .map(|(_, it)| it.to_owned()),
            );
        }
    }
}
