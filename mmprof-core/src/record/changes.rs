//! Says what changed for a unit of a rebuild, where cargo says too little.

use super::note::{LastRun, Note};
use crate::recording::Trigger;
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct Change {
    pub(super) reason: String,
    pub(super) trigger: Trigger,
    pub(super) flipped_features: Vec<String>,
}

impl Change {
    pub(super) fn new(reason: impl Into<String>, trigger: Trigger) -> Self {
        Self { reason: reason.into(), trigger, flipped_features: Vec::new() }
    }
}

fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    Vec::from_iter(names.into_iter().map(|name| format!("`{name}`"))).join(", ")
}

/// Compares a unit with [its last variant](Note::previous), if cargo took it for a new one.
pub(super) fn of_variant(note: &Note) -> Option<Change> {
    let previous = note.previous.as_deref()?;
    let shown =
        |text: &str| if text.is_empty() { "nothing".to_owned() } else { format!("`{text}`") };
    let (old, new) = (&previous.circumstances, &note.circumstances);
    for (what, trigger, before, after) in [
        ("the toolchain", Trigger::Other, &old.toolchain, &new.toolchain),
        ("rustflags", Trigger::Flags, &old.rustflags, &new.rustflags),
    ] {
        if before != after && !previous.circumstances.toolchain.is_empty() {
            return Some(Change::new(
                format!("{what} changed, from {} to {}", shown(before), shown(after)),
                trigger,
            ));
        }
    }
    let [before, after] = [previous, note].map(|it| BTreeSet::from_iter(&it.unit.features));
    let parts = [("with", &after - &before), ("without", &before - &after)];
    let parts = Vec::from_iter(parts.iter().filter(|(_, it)| !it.is_empty()).map(|(word, it)| {
        format!(
            "{word} the feature{} {}",
            if it.len() > 1 { "s" } else { "" },
            listed(it.iter().copied())
        )
    }));
    if !parts.is_empty() {
        return Some(Change {
            reason: format!("`{}` was rebuilt {}", note.unit.package, parts.join(" and ")),
            trigger: Trigger::Features,
            flipped_features: before.symmetric_difference(&after).map(|&it| it.clone()).collect(),
        });
    }
    let [before, after] = [previous, note].map(|it| BTreeSet::from_iter(&it.flags));
    let [gone, new] = [&before - &after, &after - &before]
        .map(|it| shown(&Vec::from_iter(it.into_iter().cloned()).join(" ")));
    let is_comparable =
        note.last_run == LastRun::Never && !previous.circumstances.toolchain.is_empty();
    (before != after && is_comparable).then(|| {
        Change::new(format!("the profile's settings changed, from {gone} to {new}"), Trigger::Other)
    })
}

/// Returns the name of the environment variable that `reason` is about.
pub(super) fn variable_in(reason: &str) -> Option<&str> {
    reason.strip_prefix("the env")?.split_once(" changed")?.0.rsplit(' ').next()
}

/// Makes one of cargo's own reasons more exact.
pub(super) fn refine(Change { reason, trigger, .. }: Change, note: &Note) -> Change {
    let previous = note.previous.as_deref();
    if reason.contains("precalculated") {
        let what = note
            .changed_file
            .as_ref()
            .map_or("a file of the package".to_owned(), |file| format!("the file `{file}`"));
        return match note.watches_everything {
            true => Change::new(
                format!(
                    "{what} has changed, and the build script of `{}` watches them all",
                    note.unit.package
                ),
                Trigger::UnwatchedFile,
            ),
            false => Change::new(format!("{what} has changed"), Trigger::File),
        };
    }
    let has_same_sources = note.last_run != LastRun::Unfinished
        && note.source_hash.is_some()
        && previous.is_some_and(|it| it.source_hash == note.source_hash);
    match (trigger, reason.strip_suffix(" has changed")) {
        (Trigger::File, Some(file)) if has_same_sources => Change::new(
            format!("{file} has a new timestamp, and the same contents"),
            Trigger::Timestamp,
        ),
        (Trigger::Variable, _) => {
            let name = variable_in(&reason).unwrap_or_default();
            let was_set = previous.map(|it| it.circumstances.variables.contains(name));
            let how = match (was_set, note.circumstances.variables.contains(name)) {
                (Some(false), true) => ", from unset to set",
                (Some(true), false) => ", from set to unset",
                _ => "",
            };
            Change::new(reason + how, trigger)
        }
        _ => Change::new(reason, trigger),
    }
}

/// Gives a build script that watches every file the reason of a crate that knows more about it.
pub(super) fn share_timestamps(notes: &mut [Note]) {
    let touched =
        notes.iter().map(|it| &it.unit).filter(|it| it.trigger == Some(Trigger::Timestamp));
    let reasons =
        BTreeMap::from_iter(touched.map(|it| (it.changed_file.clone(), it.reason.clone())));
    for Note { unit, .. } in
        notes.iter_mut().filter(|it| it.unit.trigger == Some(Trigger::UnwatchedFile))
    {
        if let Some(reason) = reasons.get(&unit.changed_file) {
            (unit.reason, unit.trigger) = (reason.clone(), Some(Trigger::Timestamp));
        }
    }
}
