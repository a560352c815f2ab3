//! Features of a direct dependency that cost time and add only unused items.

use super::context::{Context, Finding, scaled};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::{Advice, KeyChange};
use crate::recording::{FeatureRequest, SpareFeatures};
use crate::text::listed;
use std::collections::BTreeSet;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    context.log.facts.spare_features.iter().filter_map(|it| finding(context, it)).collect()
}

fn finding(
    context: &Context<'_>,
    SpareFeatures { package, features, requests, savings }: &SpareFeatures,
) -> Option<Finding> {
    let time_of = |package| context.of_packages(&BTreeSet::from([package])).time;
    let time = savings.iter().map(|it| scaled(time_of(it.package), it.share.clamp(0.0, 1.0))).sum();
    let gone =
        BTreeSet::from_iter(savings.iter().filter(|it| it.share >= 1.0).map(|it| it.package));
    let shrunk = savings
        .iter()
        .filter(|it| it.share < 1.0)
        .max_by_key(|it| scaled(time_of(it.package), it.share));
    let parts = [
        (!gone.is_empty()).then(|| listed(gone.iter().map(|&it| context.log.name_of(it)))),
        shrunk
            .filter(|it| it.share >= 0.01)
            .map(|it| format!("{:.0}% of `{}`", it.share * 100.0, context.log.name_of(it.package))),
    ];
    let list = |request: &FeatureRequest| toml_edit::Array::from_iter(&request.features);
    let edit = |request: &FeatureRequest| {
        let default = if request.drops_default { "default-features = false, " } else { "" };
        format!("`{default}features = {}` at `{}`", list(request), request.place)
    };
    let plural = if features.len() == 1 { "" } else { "s" };
    let name =
        format!("the feature{plural} {} of `{}`", listed(features), context.log.name_of(*package));
    let cause = Cause::at(CauseKind::Feature, name, time, &requests.first()?.place).advised(Advice {
        rule: "costly-feature",
        evidence: format!("That brings in {}. Your code names no item that would go.", Vec::from_iter(parts.into_iter().flatten()).join(", and ")),
        edit: format!("Write {}.", Vec::from_iter(requests.iter().map(edit)).join(", and ")),
        caveat: Some("A feature can also change what a dependency does at run time, so read its documentation, and run your tests."),
        changes: requests.iter().flat_map(KeyChange::of_request).collect(),
        ..Advice::default()
    });
    Some(Finding { cause, explains: context.of_packages(&gone).pieces })
}
