//! The packages of a build and which uses which, as its units show.

use super::cache::Cache;
use super::note::{Key, Note, Product};
use super::plan::Plan;
use analyzeme::build::{Package, UnitKind};
use foldhash::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Gives each run what only the compilation of its program could know.
pub(super) fn describe_runs(notes: &mut [Note], cache: &Cache) {
    for note in notes
        .iter_mut()
        .filter(|note| note.unit.kind == UnitKind::Run || note.unit.kind == UnitKind::BuildScript)
    {
        let Some(program) = note.uses.first().and_then(|it| cache.notes.get(&it.key)) else {
            continue;
        };
        let unit = &mut note.unit;
        (unit.target, unit.source) = (program.unit.target.clone(), program.unit.source.clone());
        unit.features.clone_from(&program.unit.features);
        if program.product == Product::Test {
            (unit.kind, unit.name) = (UnitKind::Test, format!("{} (test run)", unit.target));
        }
    }
}

/// Puts the version in the names of the units of a package that the build has in several.
pub(super) fn tell_versions_apart(notes: &mut [Note], packages: &[Package]) {
    let mut versions = HashMap::<&str, BTreeSet<&str>>::default();
    for package in packages {
        versions.entry(&package.name).or_default().insert(&package.version);
    }
    for Note { unit, .. } in notes {
        if versions.get(unit.package.as_str()).is_some_and(|versions| versions.len() > 1) {
            let end_of_name = unit.name.find(" (").unwrap_or(unit.name.len());
            unit.name.insert_str(end_of_name, &format!(" {}", unit.version));
        }
    }
}

/// In order of name and version.
pub(super) fn of(notes: &[Note], cache: &Cache, plan: &Plan) -> Vec<Package> {
    let ran: HashMap<&Key, &Note> =
        notes.iter().filter_map(|it| Some((it.key.as_ref()?, it))).collect();
    let find = |key: &Key| ran.get(key).copied().or_else(|| cache.notes.get(key));
    let (mut all, mut seen) = (Vec::from_iter(notes), HashSet::from_iter(ran.keys().copied()));
    let mut next = 0;
    while let Some(&note) = all.get(next) {
        all.extend(
            note.uses.iter().filter(|it| seen.insert(&it.key)).filter_map(|it| find(&it.key)),
        );
        next += 1;
    }

    fn identity(note: &Note) -> [&str; 3] {
        [&note.unit.package, &note.unit.version, &note.package_folder]
    }
    let identities = BTreeSet::from_iter(all.iter().map(|note| identity(note)));
    let positions: BTreeMap<_, _> = identities.into_iter().zip(0..).collect();
    let mut packages = vec![Package::default(); positions.len()];
    for (unit_position, note) in all.iter().enumerate() {
        let position: usize = positions[&identity(note)];
        let package = &mut packages[position];
        (package.name, package.version) = (note.unit.package.clone(), note.unit.version.clone());
        let manifest = Path::new(&note.package_folder).join("Cargo.toml");
        package.manifest = note.unit.is_own.then(|| plan.shown(&manifest));
        package.features.extend(note.unit.features.iter().cloned());
        let used =
            note.uses.iter().filter_map(|it| find(&it.key)).map(|it| positions[&identity(it)]);
        package.dependencies.extend(used.filter(|&other| other != position));
        if unit_position < notes.len() {
            package.units.push(unit_position);
        } else {
            package.earlier_time += note.unit.duration();
        }
    }
    for package in &mut packages {
        package.features = BTreeSet::from_iter(package.features.drain(..)).into_iter().collect();
        package.dependencies =
            BTreeSet::from_iter(package.dependencies.drain(..)).into_iter().collect();
    }
    packages
}
