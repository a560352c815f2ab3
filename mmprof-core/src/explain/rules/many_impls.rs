//! Many impls of one trait for one generic type, which rustc compares with each other.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;
use analyzeme::unstable::Work;

pub(super) fn advise(context: &Context<'_>, cause: &Cause) -> Option<Advice> {
    (cause.kind == CauseKind::Impls && cause.subject.is_editable).then(|| Advice {
        rule: "many-impls",
        evidence: "The time grows with the square of the number of impls for one type.".into(),
        edit: "Replace them with one generic impl.".into(),
        // The impls are also parsed and checked one by one, in time that belongs to no item.
        max_gain: cause.subject.unit.map(|unit| {
            context
                .select(|it| it.unit == unit && it.work != Some(Work::Linking))
                .time
                .max(cause.time)
        }),
        ..Advice::default()
    })
}
