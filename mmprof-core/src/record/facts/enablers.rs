//! Finds the dependencies that no code uses, but that turn on a feature of a package that is used.

use super::features::{Search, is_basic};
use super::manifest::Request;
use super::resolver::{Resolution, Resolver};
use super::words::Words;
use std::collections::{BTreeMap, BTreeSet};

/// Returns the packages in `unused` that have to stay. `unused` maps each to the members' requests
/// for it. `lock` is the text of the lock file.
pub(super) fn among(
    unused: &BTreeMap<usize, Vec<Request>>,
    lock: &str,
    search: &mut Search<'_>,
) -> Vec<usize> {
    let resolver @ Resolver { packages, manifests, .. } = search.resolver;
    let without = |removed: &[usize], member: Option<usize>| {
        let edit = |package, it: &Request| (!removed.contains(&package)).then(|| it.clone());
        resolver.resolve_from(|it| member.is_none_or(|member| it == member), Some(&edit))
    };
    let rest = without(&Vec::from_iter(unused.keys().copied()), None);
    let (mut removed, mut enablers) = (Vec::new(), Vec::new());
    for (&package, requests) in unused.iter().filter(|(it, _)| rest[**it].is_none()) {
        // Two packages may turn on the same feature, so judge each with the earlier ones removed.
        removed.push(package);
        let has_features = requests.iter().any(|it| !it.features.is_empty());
        let is_meant_to =
            has_features || !Words::under(&manifests[package].directory).all.contains("pub");
        let users = Vec::from_iter(
            (0..packages.len()).filter(|&it| packages[it].dependencies.contains(&package)),
        );
        // Another member may ask for the same feature, and is not always built too.
        let is_needed_alone = |&member: &usize| {
            let [before, after] = [&[][..], &removed].map(|it| without(it, Some(member)));
            packages[member]
                .dependencies
                .iter()
                .any(|&it| after[it].is_some() && before[it] != after[it])
        };
        // The lock file also knows the users on other platforms, and under other features.
        let is_it = |line: &&str| {
            line.strip_prefix(" \"").and_then(|it| it.split([' ', '"']).next())
                == Some(&packages[package].name)
        };
        if (has_features && lock.lines().filter(is_it).count() > users.len())
            || users.iter().filter(|&&it| packages[it].manifest.is_some()).any(is_needed_alone)
            || matters(&without(&removed, None), is_meant_to, search)
        {
            enablers.extend(removed.pop());
        }
    }
    enablers
}

/// Returns true if a package that stays may work differently with `fewer` features.
fn matters(fewer: &Resolution, is_meant_to: bool, search: &mut Search<'_>) -> bool {
    let Resolver { packages, manifests, .. } = search.resolver;
    Vec::from_iter(search.changed(fewer)).into_iter().any(|package| {
        let (Some(before), Some(after)) = (&search.built[package], &fewer[package]) else {
            return false;
        };
        let is_direct =
            packages.iter().any(|it| it.manifest.is_some() && it.dependencies.contains(&package));
        let script = std::fs::read_to_string(manifests[package].directory.join("build.rs"));
        let script = script.unwrap_or_default();
        let is_read_by_script = |feature: &String| {
            let variable = format!("CARGO_FEATURE_{}", feature.to_uppercase().replace('-', "_"));
            script.contains(&variable) || script.contains(&format!("feature = \"{feature}\""))
        };
        let basics = before.iter().filter(|it| is_basic(it));
        let after = BTreeSet::from_iter(after.iter().chain(basics).cloned());
        is_meant_to
            || is_direct
            || before.difference(&after).any(is_read_by_script)
            || search.loss(package, &after).alters_code
    })
}
