//! Direct dependencies that no code uses.

use super::context::{Context, Finding};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::{Advice, KeyChange};
use crate::text::listed;
use std::collections::BTreeSet;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let is_unused = |&package: &usize| {
        context.declarations(package).next().is_some()
            && context.declarations(package).all(|it| it.is_unused)
    };
    let mut unused =
        BTreeSet::from_iter(context.graph.direct.iter().map(|it| it.package).filter(is_unused));
    // One that stays in the build may be declared to turn on a feature.
    let gone = context.graph.only_through(&unused);
    unused.retain(|package| gone.contains(package));
    let gone = context.graph.only_through(&unused);
    let declarations = Vec::from_iter(unused.iter().flat_map(|&it| context.declarations(it)));
    let Some(first) = declarations.first() else { return Vec::new() };

    let selection = context.of_packages(&gone);
    let names = listed(unused.iter().map(|&it| context.log.name_of(it)));
    let (noun, them) =
        if unused.len() == 1 { ("dependency", "it") } else { ("dependencies", "them") };
    let lines = declarations
        .iter()
        .map(|it| format!("`{}` at `{}`", it.place.key.last().map_or("", |it| it), it.place));
    let cause = Cause::at(CauseKind::UnusedDependency, format!("the unused {noun} {names}"), selection.time, &first.place).advised(Advice {
        rule: "unused-dependency",
        evidence: format!("No source names {them}, and rustc never loaded {them}. The build would lose {} of its {} packages.", gone.len(), context.log.packages.len()),
        edit: format!("Remove {}.", Vec::from_iter(lines).join(", ")),
        changes: declarations.iter().map(|it| KeyChange::remove(&it.place)).collect(),
        ..Advice::default()
    });
    vec![Finding { cause, explains: selection.pieces }]
}
