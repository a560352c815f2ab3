//! Data that is written as code, so that every pass of the compiler visits each element.

use super::context::{Context, Finding, Items};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;
use crate::recording::{Shape, ShapeKind, Sign};
use analyzeme::unstable::Work;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let tables = context.signs(|sign| {
        if let Sign::Literals { count, are_bytes } = *sign {
            Some((count, are_bytes))
        } else {
            None
        }
    });
    let finding = |(shape, (count, are_bytes)): (&Shape, (u64, bool))| {
        // Ordinary code can have many literals too, among far more tokens.
        if count < shape.tokens / 8 {
            return None;
        }
        // Parsing and lowering belong to no item, so they count only if it is most of the crate.
        let is_most_of = |unit| {
            context
                .facts(unit)
                .source
                .as_ref()
                .is_some_and(|it| shape.tokens > it.tokens / 2 && it.shapes.contains(shape))
        };
        let items = Items::of([shape]);
        let selection = context.select(|it| {
            items.own(it)
                || (it.candidate.is_none()
                    && matches!(it.work, Some(Work::Checking | Work::Macros))
                    && is_most_of(it.unit))
        });
        let edit = match (are_bytes, shape.kind) {
            (true, _) => "Write the bytes to a file, and use `include_bytes!`.",
            (_, ShapeKind::Function) => {
                "Move the data out of the function, into a `static` of plain values or a file for `include_str!`."
            }
            _ => {
                "Write the data to a file, and read it from `include_bytes!` or `include_str!` at run time."
            }
        };
        let generated = if shape.is_generated { " A build script generates it." } else { "" };
        let cause = Cause::at(
            CauseKind::Checking,
            format!("compiling the data in `{}`", shape.name),
            selection.time,
            &shape.location,
        )
        .advised(Advice {
            rule: "large-literal",
            evidence: format!(
                "It has {count} literals{}.{generated}",
                if are_bytes { ", which are bytes" } else { "" }
            ),
            edit: edit.into(),
            ..Advice::default()
        });
        Some(Finding { cause, explains: selection.pieces })
    };
    tables.into_iter().filter_map(finding).collect()
}
