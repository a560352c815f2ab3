//! Fat LTO, which optimises the whole program again on one thread.

use super::context::{Context, Finding};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::{Advice, KeyChange};
use analyzeme::unstable::Work;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let Some(lto) = context.fat_lto() else {
        return Vec::new();
    };
    let is_fat = |unit| matches!(context.facts(unit).option("lto"), Some("" | "fat"));
    let selection = context.select(|piece| is_fat(piece.unit) && piece.work == Some(Work::Codegen));
    let one_unit = context.one_codegen_unit();
    let also = one_unit
        .map(|it| format!(", and `codegen-units = 16` at `{}`", it.place))
        .unwrap_or_default();
    let name = if one_unit.is_some() { "fat LTO, with one codegen unit" } else { "fat LTO" };
    let cause = Cause::at(CauseKind::Setting, name, selection.time, &lto.place).advised(Advice {
        rule: "fat-lto",
        evidence: "Each program's link compiles all of its crates again, on one core.".into(),
        edit: format!("Set `lto = false`{also}."),
        caveat: Some(
            "The program may then be slower and larger, so use another profile for what you ship.",
        ),
        changes: [KeyChange::set(&lto.place, "false")]
            .into_iter()
            .chain(one_unit.map(|it| KeyChange::set(&it.place, "16")))
            .collect(),
        ..Advice::default()
    });
    vec![Finding { cause, explains: selection.pieces }]
}
