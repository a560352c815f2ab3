//! Determines which macro generated each item that lies between two written items.

use super::outline::is_wrapper;
use super::source::{Entry, EntryKind};

/// The built-in derives, which generate only an impl of their trait and perhaps of a marker trait.
const BUILT_IN: [&str; 9] =
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];

pub(super) struct Generated {
    pub(super) path: String,
    /// The trait of an impl, or of the first in a `const _`.
    pub(super) of_trait: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Origin<'e> {
    /// The entry, if no other could have generated the item.
    pub(super) only: Option<&'e Entry>,
    /// The macro's name, if all candidates are calls of the same macro.
    pub(super) macro_name: Option<&'e str>,
}

/// Returns the derive that implements this marker trait in addition to its own trait.
fn derive_of_marker(of_trait: &str) -> Option<&'static str> {
    match of_trait {
        "StructuralPartialEq" => Some("PartialEq"),
        "StructuralEq" => Some("Eq"),
        "TrivialClone" => Some("Clone"),
        _ => None,
    }
}

/// Returns the origin of each of `generated`. `fits` says whether a path could be a written impl.
pub(super) fn origins_of<'e>(
    generated: &[Generated],
    entries: &'e [Entry],
    fits: impl Fn(&str, &Entry) -> bool,
) -> Vec<Origin<'e>> {
    // First match the items that a derive's name or a written impl identifies.
    let identifiable = Vec::from_iter(
        (0..entries.len()).filter(|&it| !matches!(entries[it].kind, EntryKind::Call(_))),
    );
    let (mut known, mut is_closed, mut from) = (Vec::new(), vec![false; entries.len()], 0);
    let mut is_used = is_closed.clone();
    for Generated { path, of_trait } in generated {
        let marked = of_trait.as_deref().and_then(derive_of_marker);
        let made_it = |&position: &usize| match &entries[position].kind {
            EntryKind::Derive { macro_name, .. } if marked.is_some() => marked == Some(macro_name),
            _ if is_used[position] => false,
            EntryKind::Derive { macro_name, .. } => of_trait.as_ref() == Some(macro_name),
            _ => entries[position].is_late && fits(path, &entries[position]),
        };
        let step = identifiable[from..].iter().take(MAX_STEP).position(made_it);
        from += step.unwrap_or(0);
        let position = step.map(|_| identifiable[from]);
        if let Some(position) = position {
            is_used[position] |= marked.is_none();
            // A derive that puts its impl in a `const _` generates nothing outside it.
            is_closed[position] |= is_wrapper(path);
        }
        known.push(position);
    }

    // The others came from whatever lies between their known neighbours.
    let could_make_more = |&position: &usize| match &entries[position].kind {
        EntryKind::Derive { macro_name, .. } => {
            !is_closed[position] && !BUILT_IN.contains(&&**macro_name)
        }
        kind => matches!(kind, EntryKind::Call(_)),
    };
    let (mut origins, mut first) = (Vec::new(), 0);
    for gap in known.split_inclusive(Option::is_some) {
        let next = gap.last().copied().flatten();
        if gap.len() > usize::from(next.is_some()) {
            let end = next.map_or(entries.len(), |next| next + 1);
            let candidates =
                Vec::from_iter((first..end).filter(could_make_more).map(|it| &entries[it]));
            origins.resize(
                origins.len() + gap.len() - usize::from(next.is_some()),
                among(&candidates),
            );
        }
        origins.extend(next.map(|next| Origin { only: Some(&entries[next]), macro_name: None }));
        first = next.unwrap_or(first);
    }
    origins
}

/// How far ahead to look for an item's origin. The limit keeps the search linear.
const MAX_STEP: usize = 64;

fn among<'e>(candidates: &[&'e Entry]) -> Origin<'e> {
    let name_of = |entry: &&'e Entry| match &entry.kind {
        EntryKind::Call(name) => Some(name.as_str()),
        _ => None,
    };
    let first = candidates.first().and_then(name_of);
    let macro_name = first.filter(|_| candidates.iter().all(|it| name_of(it) == first));
    Origin { only: candidates.first().copied().filter(|_| candidates.len() == 1), macro_name }
}
