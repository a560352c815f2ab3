//! Two versions of one package, where one would do.

use super::context::{Context, Finding};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::{Advice, KeyChange};
use crate::recording::Place;
use crate::text::listed;
use std::collections::BTreeSet;

/// The minimum share of the build's time for advising to update or replace a dependency, which is
/// more work than editing a version.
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
    // If only another old package needs an old package, report just the outer one, since removing
    // it removes both.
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
    let ways = context.graph.ways_to(old).map(|it| it.package);
    let holders = Vec::from_iter(ways.filter(|&it| it != old));
    let dependents = (0..packages.len()).filter(|&it| packages[it].dependencies.contains(&old));
    let mut advice = Advice {
        rule: "two-versions",
        evidence: format!(
            "Version {old_version} is there for {}.",
            listed(dependents.map(|it| context.log.name_of(it)))
        ),
        caveat: Some("The two versions may differ in their API."),
        ..Advice::default()
    };
    let selection = context.of_packages(gone);
    let place = if holders.is_empty() {
        let origins = BTreeSet::from_iter(context.declarations(old).map(|it| &it.origin));
        let lines = listed(&origins);
        let has_other = |member| context.declarations(new).any(|it| it.member == member);
        if context.declarations(old).any(|it| has_other(it.member)) {
            advice.edit = format!(
                "Remove the dependency at {lines}, and use `{name}` {new_version} in its place."
            );
        } else if packages[old].is_local || packages[new].is_local {
            advice.edit = format!("Point the dependency at {lines} to `{name}` {new_version}.");
        } else {
            advice.edit = format!("Ask for `{name} = \"{new_version}\"` at {lines}.");
            let change =
                |it: &&Place| KeyChange::set(&it.join("version"), format!("\"{new_version}\""));
            advice.changes = origins.iter().map(change).collect();
        }
        *origins.first()?
    } else if context.log.share(selection.time) < MIN_SHARE_OF_UPDATE {
        return None;
    } else {
        let names = listed(holders.iter().map(|&it| context.log.name_of(it)));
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
