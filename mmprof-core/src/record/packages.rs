//! Derives a build's packages and their dependencies from its units.

use super::cache::Cache;
use super::note::{Key, Note, Product};
use super::package_files;
use super::plan::Plan;
use crate::recording::{Cost, Package, Role, UnitKind, UnitName, has_other_version};
use foldhash::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Fills in each run's target, source and features from the compilation of its program.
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
            (unit.kind, note.name) = (UnitKind::Test, UnitName::new(&unit.target, Role::TestRun));
        }
    }
}

/// Gives each unit its final name, with the version if the build has several of its package.
pub(super) fn name_units(notes: &mut [Note], packages: &[Package]) {
    for Note { unit, name, .. } in notes {
        name.version =
            has_other_version(packages, &unit.package, &unit.version).then(|| unit.version.clone());
        unit.name = name.to_string();
    }
}

pub(super) struct Packages {
    /// The packages, sorted by name and version.
    pub(super) packages: Vec<Package>,
    pub(super) directories: Vec<PathBuf>,
}

pub(super) fn of(notes: &[Note], cache: &Cache, plan: &Plan) -> Packages {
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
        [&note.unit.package, &note.unit.version, &note.package_directory]
    }
    let identities = BTreeSet::from_iter(all.iter().map(|note| identity(note)));
    let positions: BTreeMap<_, _> = identities.into_iter().zip(0..).collect();
    let mut packages = vec![Package::default(); positions.len()];
    let mut directories = vec![Path::new(""); positions.len()];
    let mut fingerprints = vec![0_u64; positions.len()];
    for (unit_position, note) in all.iter().enumerate() {
        let position: usize = positions[&identity(note)];
        let package = &mut packages[position];
        (package.name, package.version) = (note.unit.package.clone(), note.unit.version.clone());
        let manifest = Path::new(&note.package_directory).join("Cargo.toml");
        directories[position] = Path::new(&note.package_directory);
        package.manifest = note.unit.is_own.then(|| plan.shown(&manifest));
        package.features.extend(note.unit.features.iter().cloned());
        let used =
            note.uses.iter().filter_map(|it| find(&it.key)).map(|it| positions[&identity(it)]);
        package.dependencies.extend(used.filter(|&other| other != position));
        if unit_position < notes.len() {
            package.units.push(unit_position);
        } else {
            let (costs, time) = (&note.unit.costs, note.unit.plain_duration());
            package.earlier_time += time;
            *package.earlier_cpu_time.get_or_insert(0) += costs.get(Cost::CpuTime).unwrap_or(time);
            package.earlier_peak_memory_bytes =
                package.earlier_peak_memory_bytes.max(costs.get(Cost::PeakMemory));
        }
        fingerprints[position] = fingerprints[position].wrapping_add(note.fingerprint.unwrap_or(0));
    }
    for ((package, fingerprint), directory) in
        packages.iter_mut().zip(fingerprints).zip(&directories)
    {
        if package.manifest.is_none() {
            package.is_local = package_files::is_local(directory);
            let files = if package.is_local { package_files::list(directory) } else { Vec::new() };
            // Building a package by itself leaves this file in it.
            let sources =
                package_files::hash(files.iter().filter(|it| !it.ends_with("Cargo.lock")));
            package.fingerprint = Some(format!("{:016x}", fingerprint.wrapping_add(sources)));
        }
        package.features = BTreeSet::from_iter(package.features.drain(..)).into_iter().collect();
        package.dependencies =
            BTreeSet::from_iter(package.dependencies.drain(..)).into_iter().collect();
    }
    Packages { packages, directories: directories.into_iter().map(PathBuf::from).collect() }
}
