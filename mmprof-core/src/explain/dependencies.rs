//! What each direct dependency alone brings into a build.

use super::wall_costs::WallCost;
use crate::recording::{BuildLog, Package};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// A direct dependency of the workspace, with the packages that only it brings in.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Dependency {
    /// The package's name.
    pub package: String,
    /// The package's version.
    pub version: String,
    /// The features that were enabled.
    pub features: Vec<String>,
    /// The names of the packages that only it brings in, including itself.
    pub brings_in: Vec<String>,
    /// The sum of the durations of their units.
    pub time: u64,
    /// The build's wall time that those units cost.
    pub wall_time: u64,
    /// The total duration of their up-to-date units when those were last built.
    pub earlier_time: u64,
    /// Other dependencies that use it. If there are any, it brings in nothing alone.
    pub also_used_by: Vec<String>,
    /// The packages that other direct dependencies bring in too, by descending time.
    pub shared: Vec<SharedPackages>,
    #[serde(skip)]
    pub(super) direct: Direct,
}

/// The packages that the same few direct dependencies bring in.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SharedPackages {
    /// The other direct dependencies.
    pub with: Vec<String>,
    /// The names of the packages.
    pub packages: Vec<String>,
    /// The sum of the durations of their units.
    pub time: u64,
    /// The build's wall time that those units cost.
    pub wall_time: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Direct {
    pub(super) package: usize,
    /// The first member that uses it.
    pub(super) member: usize,
    pub(super) reaches: BTreeSet<usize>,
    pub(super) exclusive: BTreeSet<usize>,
}

pub(super) struct Graph<'a> {
    pub(super) log: &'a BuildLog,
    pub(super) direct: Vec<Direct>,
    /// The package index of each unit.
    pub(super) package_of: Vec<Option<usize>>,
}

fn is_member(package: &Package) -> bool {
    package.manifest.is_some()
}

/// Returns `roots` and their transitive dependencies, stopping at workspace members.
fn reach(packages: &[Package], roots: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
    let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
    while let Some(next) = pending.pop() {
        if !is_member(&packages[next]) && reached.insert(next) {
            pending.extend(&packages[next].dependencies);
        }
    }
    reached
}

impl<'a> Graph<'a> {
    pub(super) fn of(log: &'a BuildLog) -> Self {
        let packages = &log.packages;
        let (mut direct, mut package_of) = (Vec::<Direct>::new(), vec![None; log.units.len()]);
        // For each package, how many direct dependencies lead to it.
        let (mut ways_in, mut seen) = (vec![0; packages.len()], BTreeSet::new());
        for (position, package) in packages.iter().enumerate() {
            for &unit in &package.units {
                package_of[unit] = Some(position);
            }
            for &used in package.dependencies.iter().filter(|_| is_member(package)) {
                if !is_member(&packages[used]) && seen.insert(used) {
                    let reaches = reach(packages, [used]);
                    reaches.iter().for_each(|&reached| ways_in[reached] += 1);
                    let exclusive = BTreeSet::new();
                    direct.push(Direct { package: used, member: position, reaches, exclusive });
                }
            }
        }
        for one in &mut direct {
            one.exclusive.extend(one.reaches.iter().filter(|&&reached| ways_in[reached] == 1));
        }
        Self { log, direct, package_of }
    }

    /// Returns the direct dependencies that lead to `package`.
    pub(super) fn ways_to(&self, package: usize) -> impl Iterator<Item = &Direct> {
        self.direct.iter().filter(move |direct| direct.reaches.contains(&package))
    }

    /// Returns the packages that would leave the build with these direct dependencies.
    pub(super) fn only_through(&self, removed: &BTreeSet<usize>) -> BTreeSet<usize> {
        let is_gone =
            |&package: &usize| self.ways_to(package).all(|it| removed.contains(&it.package));
        reach(&self.log.packages, removed.iter().copied()).into_iter().filter(is_gone).collect()
    }

    /// Returns `package`, and the packages that would leave the build with it.
    pub(super) fn only_under(&self, package: usize) -> BTreeSet<usize> {
        let (mut kept, mut pending) =
            (BTreeSet::new(), Vec::from_iter(self.direct.iter().map(|it| it.package)));
        while let Some(next) = pending.pop() {
            if next != package && kept.insert(next) {
                pending.extend(&self.log.packages[next].dependencies);
            }
        }
        &reach(&self.log.packages, [package]) - &kept
    }

    /// Groups all packages by the direct dependencies that bring them in.
    pub(super) fn groups(&self) -> BTreeMap<Vec<usize>, Vec<usize>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for package in 0..self.log.packages.len() {
            groups
                .entry(self.ways_to(package).map(|it| it.package).collect())
                .or_default()
                .push(package);
        }
        groups
    }

    pub(super) fn direct_dependencies(&self, costs: &[WallCost]) -> Vec<Dependency> {
        let BuildLog { packages, units, .. } = self.log;
        let groups = self.groups();
        let describe = |direct: &Direct| {
            let names =
                |all: &[usize]| Vec::from_iter(all.iter().map(|&it| packages[it].name.clone()));
            let share = |(ways, group): (&Vec<usize>, &Vec<usize>)| {
                let of_group = || group.iter().flat_map(|&it| &packages[it].units);
                SharedPackages {
                    with: names(&Vec::from_iter(
                        ways.iter().copied().filter(|&it| it != direct.package),
                    )),
                    packages: names(group),
                    time: of_group().map(|&it| units[it].duration()).sum(),
                    wall_time: of_group().map(|&it| costs[it].total()).sum(),
                }
            };
            let mut shared = Vec::from_iter(
                groups
                    .iter()
                    .filter(|(ways, _)| ways.len() > 1 && ways.contains(&direct.package))
                    .map(share),
            );
            shared.sort_by_key(|it| Reverse(it.time));
            let Package { name, version, features, .. } = &packages[direct.package];
            let brought = || direct.exclusive.iter().map(|&package| &packages[package]);
            let sum = |figure: &dyn Fn(usize) -> u64| {
                let units = brought().flat_map(|package| &package.units);
                units.map(|&unit| figure(unit)).fold(0, u64::saturating_add)
            };
            let others = self.ways_to(direct.package).filter(|it| it.package != direct.package);
            Dependency {
                package: name.clone(),
                version: version.clone(),
                features: features.clone(),
                brings_in: brought().map(|package| package.name.clone()).collect(),
                time: sum(&|unit| units[unit].duration()),
                wall_time: sum(&|unit| costs[unit].total()),
                earlier_time: brought().map(|it| it.earlier_time).fold(0, u64::saturating_add),
                also_used_by: others.map(|other| packages[other.package].name.clone()).collect(),
                shared,
                direct: direct.clone(),
            }
        };
        let mut all: Vec<_> = self.direct.iter().map(describe).collect();
        // A shared package's time is split equally among the dependencies that bring it in.
        let borne = |it: &Dependency| {
            it.shared.iter().map(|it| it.time / (it.with.len() as u64 + 1)).sum::<u64>()
        };
        all.sort_by_cached_key(|it| {
            (Reverse((it.time.saturating_add(borne(it)), it.earlier_time)), it.package.clone())
        });
        all
    }
}
