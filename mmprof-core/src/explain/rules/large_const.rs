//! A large `const`, which is compiled again wherever it is used.

use super::context::{Context, Finding, Items};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;
use crate::explain::spending::Piece;
use crate::recording::{Shape, Sign};
use analyzeme::unstable::Work;
use std::collections::{BTreeMap, BTreeSet};

const MIN_USERS: usize = 4;
/// Ordinary code takes about a tenth of this to compile, so the rest is the constant's.
const MIN_NANOS_PER_TOKEN: u64 = 50_000;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let mut users = BTreeMap::<_, Vec<&Shape>>::new();
    for (shape, constant) in context.signs(|sign| {
        if let Sign::UsesConst { name, location } = sign { Some((name, location)) } else { None }
    }) {
        users.entry(constant).or_default().push(shape);
    }
    users.retain(|_, users| users.len() >= MIN_USERS);
    let finding = |((name, location), users): ((&String, &String), Vec<&Shape>)| {
        let items = Items::of(users.iter().copied());
        let is_code = |it: &Piece<'_>| matches!(it.work, Some(Work::Codegen | Work::Generics));
        let own = context.select(|it| is_code(it) && items.own(it));
        // The time to emit the copies belongs to no item, so count it in units that consist mostly
        // of the constant's users.
        let mut units = BTreeSet::from_iter(own.pieces.iter().map(|&it| context.pieces[it].unit));
        units.retain(|&unit| {
            let others = context.select(|it| {
                it.unit == unit && is_code(it) && it.candidate.is_some() && !items.own(it)
            });
            others.time < own.time
        });
        let selection = context.select(|it| {
            is_code(it) && (items.own(it) || (it.candidate.is_none() && units.contains(&it.unit)))
        });
        let tokens = users.iter().map(|it| it.tokens).fold(0, u64::saturating_add);
        let cause = Cause::at(
            CauseKind::Constants,
            format!("compiling `const {name}` again for each use"),
            selection.time,
            location,
        )
        .advised(Advice {
            rule: "large-const",
            evidence: format!(
                "It is a large table, and each of the {} items that use it gets a copy.",
                users.len()
            ),
            edit: format!("Make `{name}` a `static`."),
            ..Advice::default()
        });
        (context.busy_time(&own) / tokens.max(1) >= MIN_NANOS_PER_TOKEN)
            .then_some(Finding { cause, explains: selection.pieces })
    };
    users.into_iter().filter_map(finding).collect()
}
