//! Finds who asks for the features that a package has gained or lost in a rebuild.

use super::manifest::{Dependency, Manifest};
use crate::record::note::Note;
use crate::recording::Flip;
use std::collections::BTreeSet;

/// How many packages may lie between a member and the package.
const MAX_STEPS: usize = 3;

/// Returns the members' declarations that lead to those features, the direct ones first.
pub(super) fn of(note: &Note, members: &[Manifest], packages: &[Manifest]) -> Vec<Flip> {
    let mut flips = Vec::new();
    for feature in &note.flipped_features {
        let search = Search { package: &note.unit.package, feature, packages };
        for member in members {
            let asking = member.dependencies.iter().filter(|it| search.is_asked_by(it, MAX_STEPS));
            flips.extend(asking.map(|it| Flip {
                feature: feature.clone(),
                member: member.name(),
                through: (it.package != search.package).then(|| it.package.clone()),
                place: it.requests[0].place.clone(),
            }));
        }
    }
    flips.sort_by_key(|it| it.through.is_some());
    flips
}

struct Search<'a> {
    package: &'a str,
    feature: &'a str,
    packages: &'a [Manifest],
}

impl Search<'_> {
    fn is_asked_by(&self, dependency: &Dependency, steps: usize) -> bool {
        let Some(manifest) = self.packages.iter().find(|it| it.name() == dependency.package) else {
            return false;
        };
        let mut pending = Vec::new();
        for request in &dependency.requests {
            pending.extend(request.features.iter().map(String::as_str));
            pending.extend(request.has_default.then_some("default"));
        }
        let mut entries = BTreeSet::new();
        while let Some(entry) = pending.pop() {
            if entries.insert(entry) {
                pending.extend(manifest.feature(entry).into_iter().flatten().map(String::as_str));
            }
        }
        if dependency.package == self.package {
            return entries.contains(self.feature);
        }
        let forwarded = format!("{}/{}", self.package, self.feature);
        let mut needed = manifest.dependencies.iter().filter(|it| !it.is_dev && !it.is_optional);
        entries.iter().any(|it| it.replace('?', "") == forwarded)
            || (steps > 0 && needed.any(|it| self.is_asked_by(it, steps - 1)))
    }
}
