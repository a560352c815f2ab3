//! Determines which units each unit had to wait for, as cargo's scheduler does.

use super::note::{Key, Note, Product};
use crate::recording::{Milestone, UnitKind, Wait};
use foldhash::HashMap;
use std::collections::{BTreeMap, BTreeSet};

/// Fills in `waited_for`. `notes` are in order of start.
pub(super) fn connect(notes: &mut [Note]) {
    let by_key: HashMap<Key, usize> =
        notes.iter().enumerate().filter_map(|(at, note)| Some((note.key.clone()?, at))).collect();
    let used = |note: &Note| {
        Vec::from_iter(note.uses.iter().filter_map(|it| by_key.get(&it.key).copied()))
    };
    let mut users = vec![Vec::new(); notes.len()];
    for (position, note) in notes.iter().enumerate() {
        used(note).into_iter().for_each(|other| users[other].push(position));
    }
    // For each unit, the libraries under it that may still be compiling when it has ended.
    let mut in_progress = Vec::<BTreeSet<usize>>::new();
    // The units whose end nothing has waited for yet.
    let mut unawaited = BTreeSet::new();

    for position in 0..notes.len() {
        let note = &notes[position];
        let mut waits = BTreeMap::new();
        for it in &note.uses {
            if let Some(&other) = by_key.get(&it.key).filter(|&&other| other < position) {
                let is_pipelined =
                    it.is_metadata && [note.product, notes[other].product] == [Product::Library; 2];
                waits
                    .insert(other, if is_pipelined { Milestone::Metadata } else { Milestone::End });
            }
        }
        let mut pending: BTreeSet<_> =
            waits.keys().flat_map(|&other| &in_progress[other]).copied().collect();
        pending.extend(waits.keys().filter(|other| waits[other] == Milestone::Metadata));

        let of_package = |other: &usize, package: &Note| {
            notes[*other].package_directory == package.package_directory
        };
        let ends: Vec<usize> = match note.unit.kind {
            UnitKind::Compilation if matches!(note.product, Product::Library | Product::NoCode) => {
                Vec::new()
            }
            // The linker needs the code of every library.
            UnitKind::Compilation => std::mem::take(&mut pending).into_iter().collect(),
            // A build script receives the `links` metadata of its dependencies' scripts.
            UnitKind::BuildScript => {
                let libraries = users[position].iter().flat_map(|&user| used(&notes[user]));
                let scripts = libraries.flat_map(|library| used(&notes[library]));
                scripts.filter(|&script| notes[script].has_links).collect()
            }
            // Documentation links to that of the crates that it uses.
            UnitKind::Rustdoc => {
                let is_dependency_doc = |other: &usize| {
                    notes[*other].unit.kind == UnitKind::Rustdoc
                        && waits.keys().any(|&library| of_package(other, &notes[library]))
                };
                (0..position).filter(is_dependency_doc).collect()
            }
            // Cargo runs tests and programs only after everything before them has ended.
            _ => unawaited.iter().copied().collect(),
        };
        let is_over = |&other: &usize| other < position && notes[other].unit.end <= note.unit.start;
        waits.extend(ends.into_iter().filter(is_over).map(|other| (other, Milestone::End)));

        unawaited.retain(|other| waits.get(other) != Some(&Milestone::End));
        unawaited.insert(position);
        in_progress.push(pending);
        notes[position].unit.waited_for =
            waits.into_iter().map(|(unit, until)| Wait { unit, until }).collect();
    }
}
