//! Two versions of one package, where one would do.

use super::context::{Context, Finding};
use crate::explain::cause::{Cause, listed};
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::{Advice, KeyChange};
use crate::recording::Place;
use std::collections::BTreeSet;

/// To update or replace a dependency is more work than to edit a version.
const MIN_SHARE_OF_UPDATE: f64 = 0.03;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let packages = &context.log.packages;
    let version = |package: usize| semver::Version::parse(&packages[package].version).ok();
    let newest = |old: usize| {
        (0..packages.len())
            .filter(|&it| packages[it].name == packages[old].name)
            .max_by_key(|&it| version(it))
    };
    let is_old = |&old: &usize| {
        newest(old).is_some_and(|new| version(new) > version(old) && version(old).is_some())
    };
    let old = Vec::from_iter(
        (0..packages.len()).filter(|&it| packages[it].manifest.is_none()).filter(is_old),
    );
    // An old package that only another old one needs goes with that one.
    let leaves_with = Vec::from_iter(old.iter().map(|&it| context.graph.only_under(it)));
    let is_outermost = |&(package, _): &(&usize, &BTreeSet<usize>)| {
        leaves_with.iter().filter(|it| it.contains(package)).count() == 1
    };
    old.iter()
        .zip(&leaves_with)
        .filter(is_outermost)
        .filter_map(|(&old, gone)| finding(context, old, newest(old)?, gone))
        .collect()
}

fn finding(
    context: &Context<'_>,
    old: usize,
    new: usize,
    gone: &BTreeSet<usize>,
) -> Option<Finding> {
    let packages = &context.log.packages;
    let (name, [old_version, new_version]) =
        (&packages[old].name, [old, new].map(|it| &packages[it].version));
    let holders = |package| {
        Vec::from_iter(
            context.graph.ways_to(package).map(|it| it.package).filter(|&it| it != package),
        )
    };
    let dependents = (0..packages.len()).filter(|&it| packages[it].dependencies.contains(&old));
    let mut advice = Advice {
        rule: "two-versions",
        evidence: format!(
            "Version {old_version} is there for {}.",
            listed(dependents.map(|it| context.package_name(it)))
        ),
        caveat: Some("The two versions may differ in their API."),
        ..Advice::default()
    };
    let selection = context.of_packages(gone);
    // Members can move to the version that others need, whichever that is.
    let movable = [(old, new_version), (new, old_version)]
        .into_iter()
        .find(|&(it, _)| holders(it).is_empty());
    let place = if let Some((package, version)) = movable {
        let origins = BTreeSet::from_iter(context.declarations(package).map(|it| &it.origin));
        let lines = listed(origins.iter().map(ToString::to_string));
        let has_other =
            |member| context.declarations(old + new - package).any(|it| it.member == member);
        if context.declarations(package).any(|it| has_other(it.member)) {
            advice.edit = format!(
                "Remove the dependency at {lines}, and use `{name}` {version} in its place."
            );
        } else if packages[old].is_local || packages[new].is_local {
            advice.edit = format!("Point the dependency at {lines} to `{name}` {version}.");
        } else {
            advice.edit = format!("Ask for `{name} = \"{version}\"` at {lines}.");
            let change =
                |it: &&Place| KeyChange::set(&it.join("version"), format!("\"{version}\""));
            advice.changes = origins.iter().map(change).collect();
        }
        *origins.first()?
    } else if context.log.share(selection.time) < MIN_SHARE_OF_UPDATE {
        return None;
    } else {
        let holders = holders(old);
        let names = listed(holders.iter().map(|&it| context.package_name(it)));
        advice.edit =
            format!("Update or replace {names}, so that nothing needs `{name}` {old_version}.");
        advice.caveat = Some("There may be no such release.");
        &context.declarations(*holders.first()?).next()?.origin
    };
    let name = format!("a second version of `{name}`, {old_version} beside {new_version}");
    Some(Finding {
        cause: Cause::at(CauseKind::Duplicate, name, selection.time, place).advised(advice),
        explains: selection.pieces,
    })
}
