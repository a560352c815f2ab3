//! Computes which packages and features a build would have, if members asked for fewer features.
//!
//! It follows cargo's rules, but only over the packages that were built, and without telling the
//! host from the target. Both can only make it keep more than cargo would.

use super::manifest::{Dependency, Manifest, Request};
use crate::recording::Package;
use std::collections::BTreeSet;
use std::path::PathBuf;

pub(super) struct Resolver<'a> {
    pub(super) packages: &'a [Package],
    pub(super) manifests: &'a [Manifest],
    /// Whether the build has the members' dev-dependencies.
    pub(super) has_tests: bool,
}

/// The features of each package, or `None` for one that is not in the build.
pub(super) type Resolution = Vec<Option<BTreeSet<String>>>;

/// Changes what the members ask of a package. `None` removes the dependency.
pub(super) type Replacement<'a> = &'a dyn Fn(usize, &Request) -> Option<Request>;

impl Resolver<'_> {
    /// Returns the package that a dependency of `dependent` was resolved to, if it was built.
    pub(super) fn target_of(&self, dependent: usize, dependency: &Dependency) -> Option<usize> {
        let is_built =
            !dependency.is_dev || (self.has_tests && self.packages[dependent].manifest.is_some());
        let mut used = self.packages[dependent].dependencies.iter().copied();
        used.find(|&it| is_built && self.fits(it, dependency))
    }

    /// Returns true if `package` has the name, the version and the path that `dependency` asks for.
    pub(super) fn fits(&self, package: usize, dependency: &Dependency) -> bool {
        let Package { name, version, .. } = &self.packages[package];
        let has_version = |requirement: &String| match (
            semver::VersionReq::parse(requirement),
            semver::Version::parse(version),
        ) {
            (Ok(requirement), Ok(version)) => requirement.matches(&version),
            _ => true,
        };
        let is_at = |path: &PathBuf| {
            self.manifests[package].directory.canonicalize().is_ok_and(|it| it == *path)
        };
        *name == dependency.package
            && dependency.requirement.as_ref().is_none_or(has_version)
            && dependency.path.as_ref().is_none_or(is_at)
    }

    pub(super) fn resolve(&self, replacement: Option<Replacement<'_>>) -> Resolution {
        self.resolve_from(|_| true, replacement)
    }

    /// Like [`Self::resolve`], for a build of only the selected members.
    pub(super) fn resolve_from(
        &self,
        is_selected: impl Fn(usize) -> bool,
        replacement: Option<Replacement<'_>>,
    ) -> Resolution {
        let of_root = |(position, it): (usize, &Package)| {
            (it.manifest.is_some() && is_selected(position))
                .then(|| it.features.iter().cloned().collect())
        };
        let mut resolution = Resolution::from_iter(self.packages.iter().enumerate().map(of_root));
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

    /// Adds the features and dependencies that the current features of `package` turn on directly.
    fn spread(
        &self,
        package: usize,
        resolution: &mut Resolution,
        replacement: Option<Replacement<'_>>,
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
            let edit = replacement.filter(|_| self.packages[package].manifest.is_some());
            let edited =
                |it: &Request| edit.map_or_else(|| Some(it.clone()), |edit| edit(target, it));
            let Some(requests) = dependency.requests.iter().map(edited).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            let asked = resolution[target].get_or_insert_default();
            for Request { features, has_default, .. } in requests {
                asked.extend(features.into_iter().chain(has_default.then(|| "default".to_owned())));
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
