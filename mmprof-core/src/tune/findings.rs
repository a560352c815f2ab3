//! What is known about the candidates so far, and the patch that follows from it.

use super::candidate::{Candidate, Consent, Reach, Selection, changes, describe, selected};
use super::gain::{Gain, Measure, Times};
use super::ladder::{Ladder, Measured};
use super::patch::Patch;
use super::result::{Outcome, TriedEdit, Tuning};
use crate::recording::BuildLog;
use std::collections::BTreeMap;
use std::time::Duration;

/// With fewer rounds, a confidence interval is too wide to show any usual gain.
pub(super) const MIN_ROUNDS: usize = 3;
pub(super) const MAX_ROUNDS: usize = 8;
/// An edit has to gain this percentage of the build, and `MIN_TIME` nanoseconds.
pub(super) const MIN_PERCENT: f64 = 0.5;
const MIN_TIME: f64 = 10e6;
/// If time runs out, an undecided edit that gains this percentage is judged with the whole patch.
const LIKELY_PERCENT: f64 = 3.0;
const NO_TIME: &str = "the time ran out";

pub(super) struct Findings<'a> {
    pub(super) candidates: &'a [Candidate],
    pub(super) log: &'a BuildLog,
    /// Why some candidates are not tried.
    pub(super) left_out: BTreeMap<usize, String>,
    /// What each rejected candidate breaks.
    pub(super) rejections: BTreeMap<usize, String>,
    /// The patch of each selection that has passed every check.
    pub(super) patches: BTreeMap<Selection, Patch>,
    pub(super) failing_checks: Vec<&'static str>,
    /// The builds that measure the single edits.
    pub(super) trial: Ladder,
    /// The builds with plain cargo that measure whole patches.
    pub(super) totals: Vec<Ladder>,
    /// The runs of `cargo test --no-run`, which measure the edits for it.
    pub(super) tests: Ladder,
    /// About how long it takes to try everything.
    pub(super) needed_budget: Duration,
}

fn is_large(percent: f64, gain: &Gain) -> bool {
    percent >= MIN_PERCENT && percent / 100.0 * gain.whole as f64 >= MIN_TIME
}

fn is_worth(gain: &Gain) -> bool {
    gain.is_shown() && is_large(gain.percent, gain)
}

fn is_sizable(gain: &Gain) -> bool {
    gain.percent >= LIKELY_PERCENT && is_large(gain.percent, gain)
}

/// Returns true if more rounds would hardly change the verdict.
pub(super) fn is_decided(gain: &Gain) -> bool {
    gain.runs >= MAX_ROUNDS
        || (gain.runs >= MIN_ROUNDS
            && ((is_worth(gain) && gain.is_beyond_doubt()) || !is_large(gain.high, gain)))
}

impl<'a> Findings<'a> {
    pub(super) fn new(candidates: &'a [Candidate], log: &'a BuildLog) -> Self {
        Self {
            candidates,
            log,
            left_out: BTreeMap::new(),
            rejections: BTreeMap::new(),
            patches: BTreeMap::from([(Selection::new(), Patch::default())]),
            failing_checks: Vec::new(),
            trial: Ladder::new(vec![Selection::new()]),
            totals: Vec::new(),
            tests: Ladder::new(Vec::new()),
            needed_budget: Duration::ZERO,
        }
    }

    /// Returns the wanted candidates that are neither left out nor rejected.
    pub(super) fn open(&self, is_wanted: impl Fn(&Candidate) -> bool) -> Selection {
        let is_open =
            |it: &usize| !self.left_out.contains_key(it) && !self.rejections.contains_key(it);
        (0..self.candidates.len())
            .filter(|it| is_open(it) && is_wanted(&self.candidates[*it]))
            .collect()
    }

    pub(super) fn measured(&self) -> Vec<Measured> {
        self.trial.measured(self.candidates, self.log)
    }

    /// Returns the edits of the trial that the user has named, and that do no harm.
    pub(super) fn named(&self) -> Selection {
        let harmless =
            self.measured().into_iter().filter(|it| !it.gain.is_some_and(|it| it.is_loss()));
        &harmless.flat_map(|it| it.edits).collect::<Selection>()
            & &self.open(|it| it.consent == Consent::Given)
    }

    /// Returns the edits that belong in the patch, if they gain as a whole.
    pub(super) fn chosen(&self) -> Selection {
        let is_likely = |it: &Gain| !is_decided(it) && is_sizable(it);
        let gaining = self
            .measured()
            .into_iter()
            .filter(|it| it.gain.is_some_and(|it| is_worth(&it) || is_likely(&it)));
        let safe = self.open(|it| it.consent == Consent::NotNeeded);
        &(&gaining.flat_map(|it| it.edits).collect::<Selection>() & &safe) | &self.named()
    }

    /// Returns the builds without and with `selection`, preferably those with plain cargo.
    fn builds(&self, selection: &Selection) -> Option<[Vec<Times>; 2]> {
        let ladders = std::iter::once(&self.trial).chain(&self.totals);
        let with_it = ladders
            .filter_map(|it| Some((it, it.rungs.iter().position(|rung| rung == selection)?)));
        let (ladder, rung) = with_it.max_by_key(|(it, _)| it.rounds.len().min(MIN_ROUNDS))?;
        Some([ladder.times(0), ladder.times(rung)])
    }

    pub(super) fn total(&self, selection: &Selection, measure: Measure) -> Option<Gain> {
        let [before, after] = self.builds(selection)?;
        Gain::between(&before, &after, measure)
    }

    /// Returns the gain by which `selection` is judged. Some edits trade CPU time for wall time.
    pub(super) fn judged(&self, selection: &Selection) -> Option<Gain> {
        let is_for_wall_time = selection
            .iter()
            .any(|&it| self.candidates[it].reach == Reach::Everything(Measure::WallTime));
        let wall =
            self.total(selection, Measure::WallTime).filter(|it| is_for_wall_time && it.is_shown());
        let cpu = self.total(selection, Measure::CpuTime);
        cpu.filter(Gain::is_shown).or(wall).or(cpu)
    }

    /// Returns true if `selection` gains in total. The whole build is noisier than an edit's own
    /// units, so an uncertain total also counts if one edit has a large, significant gain in its
    /// units.
    fn gains_as_a_whole(&self, selection: &Selection) -> bool {
        let is_proven = |it: &Measured| {
            it.edits.is_subset(selection)
                && it.gain.is_some_and(|it| it.is_shown() && is_sizable(&it))
        };
        self.judged(selection).is_some_and(|total| {
            is_worth(&total) || (is_sizable(&total) && self.measured().iter().any(is_proven))
        })
    }

    /// Returns the edits to the build itself that are in the patch.
    pub(super) fn best(&self) -> Selection {
        let mut gaining = self.chosen();
        if !gaining.is_empty() && self.judged(&gaining).is_none_or(|it| it.runs < MIN_ROUNDS) {
            // There was no time to measure the chosen edits alone. Use a rung of the trial instead,
            // which has been checked and measured, if its other edits are harmless.
            let allowed = self.open(|it| it.consent != Consent::Missing);
            let is_harmless = |it: &Measured| {
                let has_cost = it.edits.iter().any(|&it| self.candidates[it].cost.is_some());
                it.edits.is_subset(&gaining)
                    || it.gain.is_some_and(|it| {
                        if has_cost { it.percent > 0.0 && !is_decided(&it) } else { !it.is_loss() }
                    })
            };
            let harmless = self.measured().into_iter().filter(is_harmless).flat_map(|it| it.edits);
            let allowed = &allowed & &harmless.collect();
            let rung = self.trial.rungs.iter().rfind(|it| it.is_subset(&allowed));
            gaining = rung.cloned().unwrap_or_default();
        }
        let gaining = self.gains_as_a_whole(&gaining).then_some(gaining);
        gaining
            .into_iter()
            .chain([self.named()])
            .find(|it| self.patches.contains_key(it))
            .unwrap_or_default()
    }

    /// Fills in `tuning`.
    pub(super) fn describe(&self, tuning: &mut Tuning) {
        let best = self.best();
        let with_tests =
            &best | &self.open(|it| it.reach == Reach::Tests && it.consent == Consent::Given);
        let patch = if self.patches.contains_key(&with_tests) { &with_tests } else { &best };
        tuning.patch = self.patches.get(patch).cloned().unwrap_or_default();
        tuning.before = Times::median(&self.trial.times(0));
        if let Some([before, after]) = self.builds(&best) {
            (tuning.before, tuning.after) = (Times::median(&before), Times::median(&after));
        }
        if !best.is_empty() {
            tuning.cpu_gain = self.total(&best, Measure::CpuTime);
            tuning.wall_gain = self.total(&best, Measure::WallTime);
        }
        tuning.failing_checks.clone_from(&self.failing_checks);
        tuning.edits = self.edits(patch);
        let chosen = self.chosen();
        let is_complete = tuning.edits.iter().all(|it| it.reason.as_deref() != Some(NO_TIME))
            && self.measured().iter().all(|it| it.gain.is_some_and(|it| it.runs >= MIN_ROUNDS))
            && (chosen.is_empty() || self.judged(&chosen).is_some());
        tuning.needed_budget = (!is_complete).then_some(self.needed_budget);
    }

    fn edits(&self, patch: &Selection) -> Vec<TriedEdit> {
        let mut gains = BTreeMap::new();
        for Measured { edits, gain } in self.measured() {
            gains.extend(edits.into_iter().map(|it| (it, gain)));
        }
        if let [without, with] = &self.tests.rungs[..] {
            let gain = Gain::between(&self.tests.times(0), &self.tests.times(1), Measure::CpuTime);
            gains.extend(with.difference(without).map(|&it| (it, gain)));
        }
        let mut rows = BTreeMap::<_, (Option<Gain>, Selection)>::new();
        for (position, candidate) in self.candidates.iter().enumerate() {
            let gain = gains.get(&position).copied().flatten();
            // The edits for the tests are measured as one.
            let is_joined = candidate.reach == Reach::Tests && gains.contains_key(&position);
            let id = if is_joined {
                candidate.id.split('/').next().unwrap_or_default()
            } else {
                &candidate.id
            };
            let key = (id, self.outcome(position, gain, patch));
            rows.entry(key).or_insert((gain, Selection::new())).1.insert(position);
        }
        let mut edits =
            Vec::from_iter(rows.into_iter().map(|((id, (outcome, reason)), (gain, edits))| {
                let own = selected(self.candidates, &edits);
                TriedEdit {
                    id: id.to_owned(),
                    description: describe(&own),
                    outcome,
                    reason,
                    needs_include: own[0].consent != Consent::NotNeeded,
                    cost: own.iter().filter_map(|it| it.cost.clone()).max_by_key(String::len),
                    gain,
                    is_for_tests: own[0].reach == Reach::Tests,
                    predicted_percent: own.iter().map(|it| it.predicted * 100.0).sum(),
                    changes: changes(&own),
                }
            }));
        edits.sort_by(|a, b| {
            a.outcome.cmp(&b.outcome).then(b.predicted_percent.total_cmp(&a.predicted_percent))
        });
        edits
    }

    fn outcome(
        &self,
        candidate: usize,
        gain: Option<Gain>,
        patch: &Selection,
    ) -> (Outcome, Option<String>) {
        let rejected = |reason: &str| (Outcome::Rejected, Some(reason.to_owned()));
        match (self.left_out.get(&candidate), self.rejections.get(&candidate), gain) {
            _ if patch.contains(&candidate) => (Outcome::InPatch, None),
            (Some(reason), ..) => (Outcome::NotTried, Some(reason.clone())),
            (_, Some(fault), _) => rejected(fault),
            (.., None) => (Outcome::NotTried, Some(NO_TIME.to_owned())),
            (.., Some(gain)) if gain.is_loss() => rejected("it makes the build slower"),
            _ if self.candidates[candidate].consent == Consent::Missing => {
                (Outcome::Available, None)
            }
            (.., Some(gain)) if !gain.is_shown() => rejected("its gain is within the noise"),
            (.., Some(gain)) if !is_worth(&gain) => rejected("its gain is too small"),
            _ => rejected("the gain of the whole patch is within the noise"),
        }
    }
}
