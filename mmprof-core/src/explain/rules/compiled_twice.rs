//! Packages that are compiled for build scripts or macros, and again for the program.

use super::context::{Context, Finding};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::{Advice, KeyChange};
use crate::text::listed;
use std::collections::{BTreeMap, BTreeSet};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Panic,
    Features { package: usize, of_host: Vec<String>, of_target: Vec<String> },
    Optimization,
}

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let mut by_reason = BTreeMap::<Reason, Vec<usize>>::new();
    for (position, package) in context.log.packages.iter().enumerate() {
        let library = |is_for_host| {
            package.units.iter().copied().find(|&it| {
                context.facts(it).is_library && context.facts(it).is_for_host == is_for_host
            })
        };
        let (Some(host), Some(target)) = (library(true), library(false)) else { continue };
        let differs = |name| context.facts(host).option(name) != context.facts(target).option(name);
        let [of_host, of_target] = [host, target].map(|it| context.log.units[it].features.clone());
        let reason = match (differs("opt-level"), differs("panic"), of_host != of_target) {
            (true, ..) => Reason::Optimization,
            (_, true, false) => Reason::Panic,
            (_, false, true) => Reason::Features { package: position, of_host, of_target },
            _ => continue,
        };
        by_reason.entry(reason).or_default().extend([host, target]);
    }
    by_reason.iter().filter_map(|(reason, units)| finding(context, reason, units)).collect()
}

/// Returns the finding for `units`, which has each library's unit for the host and then for the
/// target.
fn finding(context: &Context<'_>, reason: &Reason, units: &[usize]) -> Option<Finding> {
    let selection = context.select(|piece| units.contains(&piece.unit));
    let mut pairs = Vec::from_iter(units.chunks(2));
    pairs.sort_by_key(|pair| std::cmp::Reverse(context.log.units[pair[0]].duration()));
    let name = format!(
        "compiling {} twice",
        listed(pairs.iter().map(|pair| &context.log.units[pair[0]].name))
    );
    let advice =
        Advice { rule: "compiled-twice", max_gain: Some(selection.time / 2), ..Advice::default() };
    let cause = match reason {
        Reason::Panic => {
            let setting = context.setting("panic")?;
            Cause::at(CauseKind::Duplicate, name, selection.time, &setting.place).advised(Advice {
                evidence: "Build scripts and macros ignore `panic = \"abort\"`, so they need copies of their own.".into(),
                edit: "Set `panic = \"unwind\"` in this profile.".into(),
                caveat: Some("A panic then unwinds."),
                changes: vec![KeyChange::set(&setting.place, "\"unwind\"")],
                ..advice
            })
        }
        Reason::Features { package, of_host, of_target } => {
            let [host, target] = [of_host, of_target].map(BTreeSet::from_iter);
            let features = listed(host.symmetric_difference(&target));
            let place = &context.declarations(*package).next()?.place;
            let all = Vec::from_iter(host.union(&target).map(|&it| it.clone()));
            // Each copy that lacks a feature needs a declaration to ask for it.
            let change = |table: &str| {
                let mut declarations = context.declarations(*package);
                let found = declarations
                    .find(|it| it.place.key.iter().rev().nth(1).is_some_and(|it| it == table))?;
                Some(KeyChange::set_list(&found.place.join("features"), &all))
            };
            let lacking = [("build-dependencies", &host), ("dependencies", &target)]
                .into_iter()
                .filter(|(_, has)| has.len() < all.len());
            Cause::at(CauseKind::Duplicate, name, selection.time, place).advised(Advice {
                changes: lacking
                    .map(|(table, _)| change(table))
                    .collect::<Option<_>>()
                    .unwrap_or_default(),
                caveat: Some("A feature can also change what a dependency does at run time."),
                evidence: format!("The copy for build scripts and macros differs in {features}."),
                edit: format!(
                    "Ask for {features} both in `[dependencies]` and in `[build-dependencies]`."
                ),
                ..advice
            })
        }
        // Optimising the host's copy too would cost more than it saves.
        Reason::Optimization => return None,
    };
    Some(Finding { cause, explains: selection.pieces })
}
