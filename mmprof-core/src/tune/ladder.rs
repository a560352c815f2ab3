//! Measures many edits in the same few builds.
//!
//! A ladder is a sequence of sets of edits, called rungs. Each rung adds some edits to the previous
//! one, and a round builds every rung once. The edits of one rung change different units, so each
//! edit's gain is the difference in its own units. Those units have far less noise than the whole
//! build, whose noise would hide any gain under 10%.

use super::builder::Sample;
use super::candidate::{Candidate, Reach, Selection};
use super::gain::{Gain, Measure, Times};
use crate::recording::{BuildLog, Cost, Package};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub(super) struct Ladder {
    /// The edits of each rung. The first is what the others are compared with.
    pub(super) rungs: Vec<Selection>,
    /// Each round has a sample for each rung.
    pub(super) rounds: Vec<Vec<Sample>>,
}

/// Candidates that are measured and judged as one.
pub(super) struct Measured {
    pub(super) edits: Selection,
    pub(super) gain: Option<Gain>,
}

impl Ladder {
    pub(super) fn new(rungs: Vec<Selection>) -> Self {
        Self { rungs, rounds: Vec::new() }
    }

    pub(super) fn times(&self, rung: usize) -> Vec<Times> {
        self.rounds.iter().map(|round| round[rung].times).collect()
    }

    /// Returns the gain of each edit. `start` is the log that the candidates were found in.
    pub(super) fn measured(&self, candidates: &[Candidate], start: &BuildLog) -> Vec<Measured> {
        let mut all = Vec::new();
        for rung in 1..self.rungs.len() {
            let mut by_reach = BTreeMap::<_, Selection>::new();
            for &edit in self.rungs[rung].difference(&self.rungs[rung - 1]) {
                by_reach.entry(candidates[edit].reach).or_default().insert(edit);
            }
            let reaches = Vec::from_iter(by_reach.keys().copied());
            let measure =
                |(reach, edits)| Measured { edits, gain: self.gain(rung, reach, &reaches, start) };
            all.extend(by_reach.into_iter().map(measure));
        }
        all
    }

    /// Returns the gain of the edits in `rung` that affect `reach`. `reaches` lists what each of
    /// the rung's new edits affects.
    fn gain(&self, rung: usize, reach: Reach, reaches: &[Reach], start: &BuildLog) -> Option<Gain> {
        let measure =
            if let Reach::Everything(measure) = reach { measure } else { Measure::CpuTime };
        let whole = Times::median(&self.times(0))?.get(measure);
        let logs = [rung - 1, rung].map(|it| self.rounds[0][it].log.as_ref());
        let owners = match (reach, logs) {
            (Reach::Everything(_), _) | (_, [None, _] | [_, None]) => None,
            (_, [Some(below), Some(above)]) => Some(Owners::new(reaches, start, below, above)),
        };
        let time = |sample: &Sample| match owners.as_ref().zip(sample.log.as_ref()) {
            Some((owners, log)) => owners.time_of(reach, log),
            None => sample.times.get(measure),
        };
        let [before, after] = [rung - 1, rung]
            .map(|it| Vec::from_iter(self.rounds.iter().map(|round| time(&round[it]))));
        Gain::of_part(&before, &after, whole, measure)
    }
}

/// A package's name and version.
type Identity<'a> = [&'a str; 2];

fn identity(package: &Package) -> Identity<'_> {
    [&package.name, &package.version]
}

/// Says which of a rung's edits each unit's time belongs to.
struct Owners<'a> {
    reaches: &'a [Reach],
    /// Maps each package that the rung removes or changes to the edited dependencies that are
    /// closest to it in the dependency graph.
    of_packages: BTreeMap<Identity<'a>, Vec<Reach>>,
}

impl<'a> Owners<'a> {
    fn new(reaches: &'a [Reach], start: &'a BuildLog, below: &BuildLog, above: &BuildLog) -> Self {
        let features = |log: &BuildLog, wanted: Identity<'_>| {
            let units = log.units.iter().filter(|it| [&it.package, &it.version] == wanted);
            let mut features = Vec::from_iter(units.map(|it| it.features.clone()));
            features.sort();
            features
        };
        let mut nearest = BTreeMap::<usize, (usize, Vec<Reach>)>::new();
        for &reach in reaches {
            let Reach::Package(root) = reach else { continue };
            let (mut seen, mut pending) = (BTreeSet::from([root]), VecDeque::from([(root, 0)]));
            while let Some((package, distance)) = pending.pop_front() {
                let (least, owners) = nearest.entry(package).or_insert((distance, Vec::new()));
                if distance < *least {
                    (*least, *owners) = (distance, Vec::new());
                }
                owners.extend((distance == *least).then_some(reach));
                let used =
                    start.packages[package].dependencies.iter().filter(|&&it| seen.insert(it));
                pending.extend(used.map(|&it| (it, distance + 1)));
            }
        }
        let of_packages = nearest
            .into_iter()
            .map(|(package, (_, owners))| (identity(&start.packages[package]), owners));
        let of_packages =
            of_packages.filter(|(it, _)| features(below, *it) != features(above, *it));
        Self { reaches, of_packages: of_packages.collect() }
    }

    fn time_of(&self, reach: Reach, log: &BuildLog) -> u64 {
        let mut sum = 0;
        for (unit, facts) in log.units.iter().zip(&log.facts.units) {
            let kind = match unit.is_own {
                _ if facts.is_for_host && self.reaches.contains(&Reach::Host) => Reach::Host,
                true => Reach::Members,
                // The settings for dependencies do not affect host units, so count those as `Host`.
                false if facts.is_for_host => Reach::Host,
                false => Reach::Dependencies,
            };
            let of_package = self.of_packages.get(&[unit.package.as_str(), &unit.version]);
            let owners = of_package.map_or(std::slice::from_ref(&kind), Vec::as_slice);
            if owners.contains(&reach) {
                sum +=
                    unit.costs.get(Cost::CpuTime).unwrap_or(unit.duration()) / owners.len() as u64;
            }
        }
        sum
    }
}
