//! Runs the rules.

use super::context::{Context, Finding};
use super::*;
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;

/// A rule's own cause needs this share of the wall time, and `MIN_TIME` nanoseconds. An edit for
/// less would gain nothing that the user could measure.
const MIN_SHARE: f64 = 0.01;
const MIN_TIME: u64 = 100_000_000;

/// The rules that find causes. Each sees only the time that those before it have not explained, so
/// the more exact ones come first.
const FINDERS: [fn(&Context<'_>) -> Vec<Finding>; 14] = [
    growing_type::find,
    large_const::find,
    large_literal::find,
    quadratic_cleanup::find,
    send_per_method::find,
    glob_imports::find,
    unused_dependency::find,
    two_versions::find,
    compiled_twice::find,
    costly_feature::find,
    build_override::find,
    fat_lto::find,
    one_codegen_unit::find,
    debug_info::find,
];

const ADVISERS: [fn(&Context<'_>, &Cause) -> Option<Advice>; 13] = [
    inline_always::advise,
    generic_body::advise,
    many_impls::advise,
    recursive_macro::advise,
    const_evaluation::advise,
    doctest_edition::advise,
    dependency_docs::advise,
    script_always_runs::advise,
    unwatched_files::advise,
    timestamp_only::advise,
    changed_variable::advise,
    changed_flags::advise,
    feature_flip::advise,
];

/// Returns the rules' own causes, and marks in `context` the time that they explain.
pub(in crate::explain) fn find(context: &mut Context<'_>) -> Vec<Cause> {
    let mut causes = Vec::new();
    for finder in FINDERS {
        for Finding { mut cause, explains } in finder(context) {
            let pieces = explains.iter().map(|&piece| &context.pieces[piece]);
            if let Some(largest) = pieces.max_by_key(|piece| piece.time) {
                cause.subject.unit.get_or_insert(largest.unit);
                cause.subject.item = largest.candidate.map(|it| it.owner.name.clone());
            }
            let is_large = cause.time >= MIN_TIME && context.log.share(cause.time) >= MIN_SHARE;
            let has_changes = cause.remedy.as_ref().is_some_and(|it| !it.changes.is_empty());
            if is_large || (context.is_exhaustive && has_changes) {
                explains.into_iter().for_each(|piece| context.is_explained[piece] = true);
                causes.push(cause);
            } else if cause.kind == CauseKind::HugeTypes {
                // It explains why the recording was slow, though an edit would gain nothing yet.
                causes.push(Cause { advice: String::new(), remedy: None, ..cause });
            }
        }
    }
    causes
}

/// Adds the advice of the first rule that has any for `cause`.
pub(in crate::explain) fn advise(context: &Context<'_>, cause: Cause) -> Cause {
    match ADVISERS.iter().find_map(|adviser| adviser(context, &cause)) {
        Some(advice) => cause.advised(advice),
        None => cause,
    }
}
