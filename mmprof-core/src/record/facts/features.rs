//! Finds the features of direct dependencies that cost time and that no member needs to compile.

use super::manifest::{Manifest, Request};
use super::resolver::{Resolution, Resolver};
use super::words::Words;
use crate::items::{Gates, Loss};
use crate::record::toolchain::stdout_of;
use crate::record::workspace::Workspace;
use crate::recording::{BuildLog, FeatureRequest, Saving, SpareFeatures};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;
use std::process::Command;

/// A feature is examined only if it may cost this share of the time of all units.
const MIN_SHARE: f64 = 0.01;
/// In a group of features, each must cost this fraction of `MIN_SHARE`.
const MIN_PART: f64 = 0.05;
const MAX_NESTING: usize = 8;

pub(super) struct Search<'a> {
    pub(super) resolver: &'a Resolver<'a>,
    /// The features of this build.
    pub(super) built: Resolution,
    /// The time that each package took in this build.
    times: Vec<u64>,
    /// The words in the members' sources, and the functions that their compilers looked at.
    used: HashSet<String>,
    /// The output of `rustc --print=cfg`.
    target: String,
    gates: HashMap<usize, Gates>,
}

/// What a build would lose with some features or dependencies.
pub(super) struct Effect {
    pub(super) savings: Vec<Saving>,
    /// Whether the members' sources name anything that is removed.
    pub(super) is_named: bool,
    /// Whether they name a removed module, type or function of the direct dependency. The names of
    /// methods and of other packages' items often match by chance.
    pub(super) is_surely_named: bool,
    /// Whether anything is removed that code can use without naming it.
    pub(super) is_uncertain: bool,
    /// Whether a package, or a public item of the direct dependency, is removed.
    pub(super) removes_something: bool,
    /// Whether code that stays would work differently.
    pub(super) alters_code: bool,
}

/// Returns true if a dependent can ask for this entry of a feature, as it cannot for `dep:a` or `a/b`.
fn is_plain(entry: &str) -> bool {
    !entry.contains([':', '/'])
}

/// Returns the features that `name` stands for. A feature that only lists others, as `full` or
/// `default` do, is replaced by them.
fn leaves(manifest: &Manifest, name: &str, depth: usize) -> Vec<String> {
    let entries = manifest.feature(name).unwrap_or_default();
    let plain = Vec::from_iter(entries.iter().filter(|it| is_plain(it)));
    // Any other feature that lists others may also have code of its own, as chrono's `clock` does.
    let is_only_list =
        ["full", "all"].contains(&name) || plain.iter().all(|it| it.starts_with(name));
    let is_list =
        name == "default" || (plain.len() == entries.len() && plain.len() > 1 && is_only_list);
    match is_list && depth < MAX_NESTING {
        true => plain.into_iter().flat_map(|it| leaves(manifest, it, depth + 1)).collect(),
        false => vec![name.to_owned()],
    }
}

pub(super) fn asked(manifest: &Manifest, request: &Request) -> BTreeSet<String> {
    let names =
        request.features.iter().map(String::as_str).chain(request.has_default.then_some("default"));
    names.flat_map(|name| leaves(manifest, name, 0)).collect()
}

/// Returns `request` without `dropped`, spelling out only the lists that have one of them.
pub(super) fn without(manifest: &Manifest, request: &Request, dropped: &[String]) -> Request {
    let is_affected = |name: &str| leaves(manifest, name, 0).iter().any(|it| dropped.contains(it));
    let drops_default = request.has_default && is_affected("default");
    let names =
        request.features.iter().map(String::as_str).chain(drops_default.then_some("default"));
    let (mut pending, mut seen, mut features) =
        (Vec::from_iter(names), BTreeSet::new(), BTreeSet::new());
    while let Some(name) = pending.pop() {
        if !is_affected(name) {
            features.insert(name.to_owned());
        } else if !dropped.iter().any(|it| it == name) && seen.insert(name) {
            let entries = manifest.feature(name).into_iter().flatten().map(String::as_str);
            pending.extend(entries.filter(|it| is_plain(it)));
        }
    }
    let features = Vec::from_iter(features);
    Request { features, has_default: request.has_default && !drops_default, ..request.clone() }
}

/// Returns the declarations among `requests` that change, as they would be without `dropped`.
pub(super) fn edited(
    manifest: &Manifest,
    requests: &[Request],
    dropped: &[String],
) -> Vec<FeatureRequest> {
    let is_affected =
        |request: &&Request| asked(manifest, request).iter().any(|it| dropped.contains(it));
    let edit = |request: &Request| {
        let Request { place, features, has_default } = without(manifest, request, dropped);
        FeatureRequest { place, features, drops_default: request.has_default && !has_default }
    };
    let mut requests = Vec::from_iter(requests.iter().filter(is_affected).map(edit));
    requests.sort_by_key(|it| it.place.clone());
    requests.dedup();
    requests
}

/// Returns true for `std` and `alloc`, which change a library's types and impls but not its
/// behaviour.
pub(super) fn is_basic(feature: &str) -> bool {
    feature == "std" || feature == "alloc"
}

impl<'a> Search<'a> {
    pub(super) fn new(
        resolver: &'a Resolver<'a>,
        log: &BuildLog,
        called: impl Iterator<Item = String>,
        workspace: &Workspace,
    ) -> Self {
        // An edit in `[workspace.dependencies]` also reaches the members that were not built.
        let words = workspace.member_directories.iter().flat_map(|it| Words::under(it).all);
        let time_of = |units: &[usize]| units.iter().map(|&unit| log.units[unit].duration()).sum();
        let mut rustc = Command::new("rustc");
        Self {
            resolver,
            built: resolver.resolve(None),
            times: log.packages.iter().map(|it| time_of(&it.units)).collect(),
            used: words.chain(called).collect(),
            target: stdout_of(rustc.arg("--print=cfg").current_dir(&workspace.directory))
                .unwrap_or_default(),
            gates: HashMap::default(),
        }
    }

    /// Returns the features of `package` that could be dropped from the members' `requests`.
    pub(super) fn spare_features(
        &mut self,
        package: usize,
        requests: &[Request],
    ) -> Option<SpareFeatures> {
        let manifest = &self.resolver.manifests[package];
        let mut features =
            Vec::from_iter(BTreeSet::from_iter(requests.iter().flat_map(|it| asked(manifest, it))));
        // If `default` turns on a dependency's feature, dropping it would remove more than the
        // advice says.
        if !manifest.feature("default").into_iter().flatten().all(|it| is_plain(it))
            && requests.iter().any(|it| it.has_default)
        {
            let by_default = leaves(manifest, "default", 0);
            features.retain(|feature| !by_default.contains(feature));
        }
        features.retain(|feature| {
            let savings =
                (!is_basic(feature)).then(|| self.savings(package, std::slice::from_ref(feature)));
            savings.flatten().is_some_and(|it| self.share_of(&it) > MIN_SHARE * MIN_PART)
        });
        let savings =
            self.savings(package, &features).filter(|it| self.share_of(it) > MIN_SHARE)?;
        Some(SpareFeatures {
            package,
            requests: edited(manifest, requests, &features),
            features,
            savings,
        })
    }

    /// Returns the part of the time of all units that would be saved.
    pub(super) fn share_of(&self, savings: &[Saving]) -> f64 {
        let saved: f64 = savings.iter().map(|it| it.share * self.times[it.package] as f64).sum();
        saved / self.times.iter().sum::<u64>().max(1) as f64
    }

    /// Returns what dropping some features of `direct` saves, or `None` if the members may need
    /// them, or the packages that change took little time.
    fn savings(&mut self, direct: usize, dropped: &[String]) -> Option<Vec<Saving>> {
        let fewer = self.without_features(direct, dropped);
        let is_gone =
            |feature: &String| fewer[direct].as_ref().is_some_and(|it| !it.contains(feature));
        let at_most = self.changed(&fewer).map(|package| Saving { package, share: 1.0 });
        if !dropped.iter().all(is_gone) || self.share_of(&Vec::from_iter(at_most)) <= MIN_SHARE {
            return None;
        }
        // A feature that adds neither an item nor a package only changes behaviour, as regex's
        // `unicode` does. Nothing that we know says that the members can do without it.
        let effect = self.effect(direct, &fewer);
        (effect.removes_something && !effect.is_named && !effect.is_uncertain)
            .then_some(effect.savings)
    }

    pub(super) fn without_features(&self, direct: usize, dropped: &[String]) -> Resolution {
        let manifest = &self.resolver.manifests[direct];
        self.resolver.resolve(Some(&|package, request| {
            Some(if package == direct {
                without(manifest, request, dropped)
            } else {
                request.clone()
            })
        }))
    }

    pub(super) fn changed(&self, fewer: &Resolution) -> impl Iterator<Item = usize> {
        (0..fewer.len()).filter(|&it| self.built[it] != fewer[it])
    }

    /// Returns what `package` loses if it has only the features `after`.
    pub(super) fn loss(&mut self, package: usize, after: &BTreeSet<String>) -> Loss {
        let read = || Gates::read(&self.resolver.manifests[package].library_root(), &self.target);
        let before = self.built[package].as_ref().unwrap_or(after);
        self.gates.entry(package).or_insert_with(read).loss(before, after)
    }

    /// Returns the effect of an edit to the dependency on `direct` that leaves the features
    /// `fewer`.
    pub(super) fn effect(&mut self, direct: usize, fewer: &Resolution) -> Effect {
        let mut effect = Effect {
            savings: Vec::new(),
            is_named: false,
            is_surely_named: false,
            is_uncertain: false,
            removes_something: false,
            alters_code: false,
        };
        for package in Vec::from_iter(self.changed(fewer)) {
            let Some(after) = &fewer[package] else {
                let name = self.resolver.packages[package].name.replace('-', "_");
                effect.is_named |= self.used.contains(&name);
                effect.removes_something = true;
                effect.savings.push(Saving { package, share: 1.0 });
                continue;
            };
            let Loss { share, names, items, has_impls, alters_code } = self.loss(package, after);
            effect.is_named |= names.iter().flatten().any(|it| self.used.contains(it));
            effect.is_surely_named |= package == direct
                && items.iter().any(|path| path.iter().all(|it| self.used.contains(it)));
            effect.is_uncertain |= names.is_none() || (package == direct && has_impls);
            effect.removes_something |= package == direct && names.is_some_and(|it| !it.is_empty());
            effect.alters_code |= alters_code;
            effect.savings.push(Saving { package, share });
        }
        effect
    }
}
