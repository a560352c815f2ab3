//! A function whose every exit drops all the values before it, in code of its own.

use super::context::{Context, Finding, Items};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;
use crate::recording::{Shape, Sign};

/// A function is reported from this time per token on. Without values to drop, it would take far
/// less.
const MIN_NANOS_PER_TOKEN: u64 = 100_000;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let advice = |sign: &Sign| {
        let (evidence, edit) = match sign {
            Sign::Exits { count } => (
                format!(
                    "It has {count} `?` in one expression, and each needs its own code to drop the values before it."
                ),
                "Bind each value with `let` first, and then build the expression from the variables.",
            ),
            Sign::Awaits { count } => (
                format!(
                    "It has {count} awaits, and each needs its own code to drop the variables before it."
                ),
                "Split it into several async functions, or drop the variables sooner by putting them in blocks.",
            ),
            _ => return None,
        };
        Some(Advice { rule: "quadratic-cleanup", evidence, edit: edit.into(), ..Advice::default() })
    };
    let finding = |(shape, advice): (&Shape, Advice)| {
        let items = Items::of([shape]);
        let selection = context.select(|piece| items.own(piece));
        let cause = Cause::at(
            CauseKind::Codegen,
            format!("the cleanup code of `{}`", shape.name),
            selection.time,
            &shape.location,
        );
        (context.busy_time(&selection) / shape.tokens.max(1) >= MIN_NANOS_PER_TOKEN)
            .then(|| Finding { cause: cause.advised(advice), explains: selection.pieces })
    };
    context.signs(advice).into_iter().filter_map(finding).collect()
}
