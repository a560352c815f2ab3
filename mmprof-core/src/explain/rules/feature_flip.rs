//! A feature that only some commands turn on, through a dev-dependency or another member.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::remedy::Advice;
use crate::recording::{Flip, Trigger};

pub(super) fn advise(context: &Context<'_>, cause: &Cause) -> Option<Advice> {
    let (unit, facts) = context.rebuilt(cause, Trigger::Features)?;
    let flip = facts.flips.first()?;
    let is_for_tests = flip.place.key.iter().any(|part| part.starts_with("dev"));
    let is_built = context.log.packages.iter().any(|it| it.name == flip.member);
    let is_on = unit.features.contains(&flip.feature);
    // A member that is built, and asks for it in every build, has just been edited to do so.
    let is_alone = context.log.packages.iter().filter(|it| it.manifest.is_some()).count() == 1;
    if !is_for_tests && is_built && (!is_on || is_alone) {
        return None;
    }
    let (who, asks, remedy) = match is_for_tests {
        true => ("the dev-dependencies of ", "ask", "under `[dependencies]` too"),
        false => ("", "asks", "in the other members too, or always build with `--workspace`"),
    };
    let Flip { feature, member, through, place } = flip;
    let (how, what) = match through {
        Some(name) => (format!(", through `{name}`"), format!("`{name}`")),
        None => (String::new(), "the feature".to_owned()),
    };
    Some(Advice {
        rule: "feature-flip",
        evidence: format!("Only {who}`{member}` {asks} for `{feature}`{how}."),
        location: Some(place.to_string()),
        edit: format!("Drop {what} there, or ask for `{feature}` on `{}` {remedy}.", unit.package),
        ..Advice::default()
    })
}
