//! A type that holds the one before it several times, at each of many calls.

use super::context::{Context, Finding};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;
use crate::recording::{Fallback, Sign, Unit};
use analyzeme::unstable::Work;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let finding = |(position, unit): (usize, &Unit)| {
        unit.fallback.filter(|&it| it == Fallback::KeysTooLarge)?;
        let selection = context.select(|it| it.unit == position && it.work != Some(Work::Linking));
        let shapes = context.facts(position).source.iter().flat_map(|it| &it.shapes);
        let wrappings = shapes.flat_map(|shape| {
            shape.signs.iter().filter_map(move |sign| match sign {
                Sign::Wrapping { callee, count, location } => {
                    Some((location.is_some(), count, callee, location, shape))
                }
                _ => None,
            })
        });
        // A function that is known to return a new type is a surer sign than a long chain.
        let cause = match wrappings.max_by_key(|&(is_known, count, ..)| (is_known, count)) {
            Some((_, count, callee, location, shape)) => {
                let name =
                    format!("the type built in `{}`, which grows with each call", shape.name);
                let (calls, edit) = match location {
                    Some(_) => (
                        format!("calls `{callee}` {count} times"),
                        format!("Have `{callee}` return a `Box<dyn …>` in place of `impl Trait`."),
                    ),
                    None => (
                        format!("chains {count} calls, up to `{callee}`"),
                        "Box the value as a `dyn` type after every few calls.".to_owned(),
                    ),
                };
                Cause::at(CauseKind::HugeTypes, name, selection.time, &shape.location).advised(Advice {
                    rule: "growing-type",
                    evidence: format!("It {calls}, and the names of the types overflowed the profile of `{}`.", unit.name),
                    location: location.clone(),
                    edit,
                    ..Advice::default()
                })
            }
            None => {
                let name = format!(
                    "very large types in `{}`, whose names overflowed its profile",
                    unit.name
                );
                Cause::in_unit(CauseKind::HugeTypes, name, selection.time, position, context.log)
            }
        };
        Some(Finding { cause, explains: selection.pieces })
    };
    context.log.units.iter().enumerate().filter_map(finding).collect()
}
