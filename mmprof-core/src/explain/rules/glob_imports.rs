//! Glob imports, which bring each name into each module.

use super::context::{Context, Finding};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;
use crate::recording::Globs;
use crate::text::duration;
use analyzeme::unstable::Work;

/// Imports must take at least `1 / PARTS` of the crate's time.
const PARTS: u64 = 5;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let finding = |(position, unit): (usize, &crate::Unit)| {
        let globs = context.facts(position).source.as_ref()?.globs.as_ref();
        let Globs { imports, exports, module, location, time } =
            globs.filter(|it| it.time >= unit.plain_duration() / PARTS)?;
        // Imports are also resolved between macros, and re-exports are written to the metadata.
        let selection = context.select(|it| {
            it.unit == position
                && it.candidate.is_none()
                && matches!(it.work, Some(Work::Checking | Work::Macros))
        });
        let name = format!("resolving the glob imports of `{}`", unit.name);
        let cause = Cause::at(CauseKind::Imports, name, selection.time, location).advised(Advice {
            rule: "glob-imports",
            evidence: format!("It has {imports} glob imports, of which {exports} are re-exports, and rustc spent {} on the names that they bring in.", duration(*time)),
            edit: format!("Import by name in place of `use {module}`."),
            ..Advice::default()
        });
        Some(Finding { cause, explains: selection.pieces })
    };
    context.log.units.iter().enumerate().filter_map(finding).collect()
}
