//! Finds the features of direct dependencies that cost time and that no member needs to compile.

use super::manifest::{Manifest, Request};
use super::resolver::{Replacement, Resolution, Resolver};
use crate::items::Gates;
use crate::recording::{FeatureRequest, Saving, SpareFeatures};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;

/// A feature is worth a look if it may cost this share of the time of all units.
const MIN_SHARE: f64 = 0.01;
/// Of several features together, each must have this part of that share.
const MIN_PART: f64 = 0.05;
const MAX_NESTING: usize = 8;

pub(super) struct Search<'a> {
    pub(super) resolver: &'a Resolver<'a>,
    /// The time that each package took in this build.
    pub(super) times: Vec<u64>,
    /// The words in the members' sources, and the functions that their compilers looked at.
    pub(super) used: HashSet<&'a str>,
    /// The output of `rustc --print=cfg`.
    pub(super) target: String,
    pub(super) gates: HashMap<usize, Gates>,
}

/// Returns the features that `name` stands for. A feature that only lists others, as `full` or
/// `default` do, is replaced by them.
fn leaves(manifest: &Manifest, name: &str, depth: usize) -> Vec<String> {
    let entries = manifest.feature(name).unwrap_or_default();
    let plain = Vec::from_iter(entries.iter().filter(|it| !it.contains([':', '/'])));
    // A dependent cannot ask for `dep:a` or `a/b`, so it cannot do without such a default.
    if name == "default" && plain.len() < entries.len() {
        return Vec::new();
    }
    let is_list =
        name == "default" || (plain.len() == entries.len() && plain.len() > 2 && depth == 0);
    match is_list && depth < MAX_NESTING {
        true => plain
            .into_iter()
            .flat_map(|it| leaves(manifest, it, depth + usize::from(name != "default")))
            .collect(),
        false => vec![name.to_owned()],
    }
}

fn asked(manifest: &Manifest, request: &Request) -> BTreeSet<String> {
    let names =
        request.features.iter().map(String::as_str).chain(request.has_default.then_some("default"));
    names.flat_map(|name| leaves(manifest, name, 0)).collect()
}

/// Returns `request` without `dropped`, spelling out only the lists that have one of them.
fn without(manifest: &Manifest, request: &Request, dropped: &[String]) -> Request {
    let is_affected = |name: &str| leaves(manifest, name, 0).iter().any(|it| dropped.contains(it));
    let drops_default = request.has_default && is_affected("default");
    let names =
        request.features.iter().map(String::as_str).chain(drops_default.then_some("default"));
    let names = names
        .flat_map(|it| if is_affected(it) { leaves(manifest, it, 0) } else { vec![it.to_owned()] });
    let features =
        BTreeSet::from_iter(names.filter(|it| !dropped.contains(it))).into_iter().collect();
    Request { features, has_default: request.has_default && !drops_default, ..request.clone() }
}

impl Search<'_> {
    /// `requests` are those of the members for `package`.
    pub(super) fn spare_features(
        &mut self,
        package: usize,
        requests: &[&Request],
        built: &Resolution,
    ) -> Option<SpareFeatures> {
        let manifest = &self.resolver.manifests[package];
        let least = MIN_SHARE * self.times.iter().sum::<u64>() as f64;
        let mut features =
            Vec::from_iter(BTreeSet::from_iter(requests.iter().flat_map(|it| asked(manifest, it))));
        // Without these, a library changes its types and impls throughout.
        features.retain(|feature| feature != "std" && feature != "alloc");
        features.retain(|feature| {
            let savings = self.savings(package, std::slice::from_ref(feature), built, least);
            savings.is_some_and(|it| self.time_of(&it) > least * MIN_PART)
        });
        let savings = self.savings(package, &features, built, least);
        let savings = savings.filter(|it| self.time_of(it) > least)?;
        let edited = |request: &&Request| {
            let Request { place, features: kept, has_default } =
                without(manifest, request, &features);
            let is_affected = asked(manifest, request).iter().any(|it| features.contains(it));
            is_affected.then_some(FeatureRequest {
                place,
                features: kept,
                drops_default: request.has_default && !has_default,
            })
        };
        let mut requests = Vec::from_iter(requests.iter().filter_map(edited));
        requests.sort_by_key(|it| it.place.clone());
        requests.dedup();
        Some(SpareFeatures { package, features, requests, savings })
    }

    fn time_of(&self, savings: &[Saving]) -> f64 {
        savings.iter().map(|it| it.share * self.times[it.package] as f64).sum()
    }

    /// Returns what dropping some features of `direct` saves, or `None` if the members may need
    /// them, or the packages that change took under `least` nanoseconds.
    fn savings(
        &mut self,
        direct: usize,
        dropped: &[String],
        built: &Resolution,
        least: f64,
    ) -> Option<Vec<Saving>> {
        let Resolver { manifests, packages, .. } = self.resolver;
        let edit = |request: &Request| without(&manifests[direct], request, dropped);
        let fewer = self.resolver.resolve(Some(&Replacement { package: direct, edit: &edit }));
        let is_gone =
            |feature: &String| fewer[direct].as_ref().is_some_and(|it| !it.contains(feature));
        let changed = Vec::from_iter((0..built.len()).filter(|&it| built[it] != fewer[it]));
        if !dropped.iter().all(is_gone)
            || (changed.iter().map(|&it| self.times[it]).sum::<u64>() as f64) <= least
        {
            return None;
        }
        // A feature that adds neither an item nor a package only changes behaviour, as regex's
        // `unicode` does. Nothing that we know says that the members can do without it.
        let (mut savings, mut adds_something) = (Vec::new(), false);
        for package in changed {
            let share = match (&built[package], &fewer[package]) {
                (Some(before), Some(after)) => {
                    let manifest = &manifests[package];
                    let root = manifest
                        .directory
                        .join(manifest.library_field("path").map_or("src/lib.rs", |it| it));
                    let gates = self
                        .gates
                        .entry(package)
                        .or_insert_with(|| Gates::read(&root, &self.target));
                    let loss = gates.loss(before, after);
                    let is_visible = |name: &String| self.used.contains(name.as_str());
                    let names = loss.names.filter(|it| !it.iter().any(is_visible))?;
                    if package == direct && loss.has_impls {
                        return None;
                    }
                    adds_something |= package == direct && !names.is_empty();
                    loss.share
                }
                _ if self.used.contains(packages[package].name.replace('-', "_").as_str()) => {
                    return None;
                }
                _ => 1.0,
            };
            adds_something |= fewer[package].is_none();
            savings.push(Saving { package, share });
        }
        adds_something.then_some(savings)
    }
}
