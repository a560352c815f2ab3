//! Collects the facts.

use super::features::Search;
use super::manifest::{Dependency, Document, Manifest};
use super::resolver::Resolver;
use super::words::Words;
use super::{enablers, flips, profile};
use crate::items::{Survey, on_large_stack, relate};
use crate::record::note::{Key, Note, Product};
use crate::record::toml_keys::owned;
use crate::record::workspace::Workspace;
use crate::recording::{
    BuildLog, Declaration, Facts, Role, Scope, SpareFeatures, Status, Transient, UnitFacts,
    UnitKind,
};
use foldhash::HashSet;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub(in crate::record) struct Sources<'a> {
    pub(in crate::record) workspace: &'a Workspace,
    /// One for each unit of the log.
    pub(in crate::record) notes: &'a [Note],
    /// One for each package of the log.
    pub(in crate::record) directories: &'a [PathBuf],
    /// The survey of each member's unit that has one, by the unit's index.
    pub(in crate::record) surveys: BTreeMap<usize, Survey>,
}

pub(in crate::record) fn gather(log: &BuildLog, sources: &Sources<'_>) -> Facts {
    let Sources { workspace, directories, surveys, .. } = sources;
    let root = Document::manifest(&workspace.root, &workspace.root);
    let read = |directory: &PathBuf| Manifest::read(directory, &workspace.root, &root);
    let manifests = LazyCell::new(|| Vec::from_iter(directories.iter().map(read)));
    let mut facts = Facts {
        profile: profile::of(workspace, &root),
        jobs: Some(workspace.settings.jobs),
        units: units(sources, &root),
        machine_idle_time: log.facts.machine_idle_time,
        transient: Transient {
            directories: directories.to_vec(),
            has_tests: sources.notes.iter().any(|it| {
                it.name.role == Role::Test
                    || it.unit.source.as_ref().is_some_and(|it| it.contains("examples/"))
            }),
            ..log.facts.transient
        },
        ..Facts::default()
    };
    for (&unit, source) in surveys.keys().zip(relate(&Vec::from_iter(surveys.values()))) {
        facts.units[unit].source = Some(source);
    }
    if log.scope == Scope::Rebuild
        && sources.notes.iter().any(|note| !note.flipped_features.is_empty())
    {
        let members = Vec::from_iter(workspace.member_directories.iter().map(read));
        for (unit, note) in facts.units.iter_mut().zip(sources.notes) {
            unit.flips = flips::of(note, &members, &manifests);
        }
    }
    // The remaining facts are only about dependencies, so they need a build that compiled some.
    if log.status == Status::Succeeded && log.units.iter().any(|unit| !unit.is_own) {
        let has_tests = facts.transient.has_tests;
        add_dependencies(
            &mut facts,
            log,
            sources,
            &Resolver { packages: &log.packages, manifests: &manifests, has_tests },
        );
    }
    facts
}

fn units(Sources { workspace, notes, .. }: &Sources<'_>, root: &Document) -> Vec<UnitFacts> {
    // Each unit comes after all that it uses, so one pass from the end finds what the target needs.
    let runs_on_host =
        |note: &Note| note.product == Product::Macro || note.name.role == Role::BuildScript;
    let (mut for_target, mut for_host) = (HashSet::<&Key>::default(), HashSet::<&Key>::default());
    let mut units = Vec::from_iter(notes.iter().rev().map(|note| {
        let is_needed_by =
            |users: &HashSet<&Key>| note.key.as_ref().is_some_and(|key| users.contains(key));
        let is_for_host =
            runs_on_host(note) || (is_needed_by(&for_host) && !is_needed_by(&for_target));
        if is_for_host { &mut for_host } else { &mut for_target }
            .extend(note.uses.iter().map(|it| &it.key));
        let directory = Path::new(&note.package_directory);
        let old_edition = || {
            let (key, own) =
                (owned(&["package", "edition"]), Document::manifest(directory, &workspace.root));
            let is_inherited = own.field(&key, "workspace").is_some();
            let (document, key) = if is_inherited {
                (root, owned(&["workspace", "package", "edition"]))
            } else {
                (&own, key)
            };
            (document.keys.get(&key).map_or("2015", |it| it.text()) < "2024")
                .then(|| document.place(&key))
        };
        let script_location = || {
            let source = note.unit.source.as_ref()?;
            let text = std::fs::read_to_string(workspace.root.join(source)).ok()?;
            let line = |marker| text.lines().position(|line| line.contains(marker));
            let file = note.unit.changed_file.as_ref().and_then(|it| it.rsplit('/').next());
            let watched = file.or(note.changed_variable.as_deref()).and_then(line);
            Some(format!("{source}:{}", watched.or(line("rerun-if")).or(line("fn main"))? + 1))
        };
        UnitFacts {
            is_for_host,
            is_library: note.product == Product::Library,
            makes_code: note.product != Product::NoCode,
            old_edition: (note.unit.kind == UnitKind::Doctests).then(old_edition).flatten(),
            script_location: (note.unit.kind == UnitKind::BuildScript
                && note.unit.trigger.is_some())
            .then(script_location)
            .flatten(),
            flags: note.flags.clone(),
            object_bytes: note.object_bytes,
            ..UnitFacts::default()
        }
    }));
    units.reverse();
    units
}

fn add_dependencies(
    facts: &mut Facts,
    log: &BuildLog,
    sources: &Sources<'_>,
    resolver: &Resolver<'_>,
) {
    let Resolver { packages, manifests, .. } = resolver;
    let is_compiled =
        |unit: &usize| log.units[*unit].is_own && log.units[*unit].kind == UnitKind::Compilation;
    // What a unit uses is known only if it was compiled from scratch, with query keys.
    let loaded = (0..log.units.len())
        .filter(is_compiled)
        .map(|unit| sources.surveys.get(&unit)?.loaded.as_ref());
    let loaded: Option<Vec<_>> = loaded
        .collect::<Option<_>>()
        .filter(|_| log.scope != Scope::Rebuild && !log.is_incremental);
    let members = (0..packages.len()).filter(|&it| packages[it].manifest.is_some());
    // The sources are read only if they can decide something.
    let words_of = |member: usize| match loaded {
        Some(_) => Words::under(&manifests[member].directory),
        None => Words::default(),
    };
    let words = BTreeMap::from_iter(members.map(|it| (it, words_of(it))));

    let mut requests = BTreeMap::<usize, Vec<_>>::new();
    for (&member, words) in &words {
        for dependency in &manifests[member].dependencies {
            let Some(package) = resolver
                .target_of(member, dependency)
                .filter(|&it| packages[it].manifest.is_none())
            else {
                continue;
            };
            let Dependency { name, requests: own, is_optional, .. } = dependency;
            let crate_name = manifests[package]
                .library_field("name")
                .unwrap_or(&dependency.package)
                .replace('-', "_");
            let is_named =
                [&crate_name, &name.replace('-', "_")].iter().any(|it| words.roots.contains(*it));
            let is_only_linked =
                manifests[package].document.field(&owned(&["package"]), "links").is_some();
            let in_feature = |entry: &String| entry.split(['/', '?']).next() == Some(name);
            let is_forwarded = manifests[member]
                .document
                .keys
                .iter()
                .any(|(key, it)| key[0] == "features" && it.values.iter().any(in_feature));
            let is_unused =
                loaded.as_ref().is_some_and(|all| all.iter().all(|it| !it.contains(&crate_name)))
                    && !(is_named || is_only_linked || is_forwarded || *is_optional);
            let (place, origin) = (own[0].place.clone(), own[own.len() - 1].place.clone());
            facts.declarations.push(Declaration { member, package, place, origin, is_unused });
            requests.entry(package).or_default().extend(own.iter().cloned());
        }
    }
    if loaded.is_none() {
        return;
    }
    let declarations = &mut facts.declarations;
    let search = || -> Vec<SpareFeatures> {
        let called = sources.surveys.values().flat_map(|it| &it.called).cloned();
        let mut search = Search::new(resolver, log, called, sources.workspace);
        let is_used =
            |package| declarations.iter().any(|it| it.package == package && !it.is_unused);
        let (used, unused): (BTreeMap<_, _>, _) =
            requests.into_iter().partition(|(it, _)| is_used(*it));
        let lock =
            std::fs::read_to_string(sources.workspace.root.join("Cargo.lock")).unwrap_or_default();
        let enablers = enablers::among(&unused, &lock, &mut search);
        declarations.iter_mut().for_each(|it| it.is_unused &= !enablers.contains(&it.package));
        used.iter().filter_map(|(&package, it)| search.spare_features(package, it)).collect()
    };
    match on_large_stack(search) {
        Ok(spare) => facts.spare_features = spare,
        Err(_) => facts.declarations.iter_mut().for_each(|it| it.is_unused = false),
    }
}
