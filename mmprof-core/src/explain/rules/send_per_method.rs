//! Async methods with outlives clauses, for each of which rustc proves `Send` from the start.

use super::context::{Context, Finding, Items};
use crate::explain::cause::Cause;
use crate::explain::cause_kind::CauseKind;
use crate::explain::remedy::Advice;
use crate::recording::{Sign, Unit};
use crate::text::duration;
use analyzeme::unstable::Work;

pub(super) fn find(context: &Context<'_>) -> Vec<Finding> {
    let finding = |(position, unit): (usize, &Unit)| {
        let source = context.facts(position).source.as_ref()?;
        let methods =
            Vec::from_iter(source.shapes.iter().filter(|it| it.signs.contains(&Sign::Outlives)));
        let (first, items) = (methods.first()?, Items::of(methods.iter().copied()));
        let selection = context
            .select(|it| it.unit == position && it.work == Some(Work::Traits) && items.own(it));
        let name = format!("proving `Send` again for each async method in `{}`", unit.name);
        let cause = Cause::at(CauseKind::Traits, name, selection.time, &first.location).advised(Advice {
            rule: "send-per-method",
            evidence: format!(
                "{} methods, such as `{}`, have outlives clauses, as `#[async_trait]` writes them. rustc reuses no proof under those, and spent {} on `Send` and `Sync`.",
                methods.len(),
                first.name,
                duration(source.send_time)
            ),
            edit: "Give the trait's method one lifetime for its arguments and its boxed future, and no `where 'a: 'b`.".into(),
            ..Advice::default()
        });
        (source.send_time >= selection.time / 2)
            .then_some(Finding { cause, explains: selection.pieces })
    };
    context.log.units.iter().enumerate().filter_map(finding).collect()
}
