//! Spends the budget: first on the checks, then on the single edits, and then on the whole patch.

use super::budget::Budget;
use super::builder::{Builder, Sample};
use super::candidate::{Candidate, Consent, Reach, Selection, changes, selected};
use super::checks::{Check, Checker, Runs};
use super::error::Result;
use super::findings::{Findings, MAX_ROUNDS, MIN_PERCENT, MIN_ROUNDS, is_decided};
use super::ladder::Ladder;
use std::collections::BTreeMap;
use std::time::Duration;

/// The whole patch gets rounds of its own only if there is time for this many.
const CONFIRMING_ROUNDS: usize = 4;
/// It is measured until its interval is at most this many points wide.
const WANTED_WIDTH: f64 = 10.0;
/// An edit that needs builds of its own is tried only if it is predicted to gain this percentage.
const MIN_PERCENT_ALONE: f64 = 3.0;

pub(super) struct Search<'a, 'b> {
    budget: &'a Budget<'a>,
    builder: Builder<'a>,
    findings: &'a mut Findings<'b>,
    runs: Runs,
    /// About how long it takes to check some edits, and to time one build.
    checking_time: Duration,
    sample_time: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Timed {
    Units,
    WholeBuild,
    Tests,
}

impl<'a, 'b> Search<'a, 'b> {
    pub(super) fn new(
        budget: &'a Budget<'a>,
        builder: Builder<'a>,
        findings: &'a mut Findings<'b>,
    ) -> Self {
        // The time before the first unit may have gone to downloads.
        let first_start = findings.log.units.first().map_or(0, |it| it.start);
        let build_time = Duration::from_nanos(findings.log.wall_time.saturating_sub(first_start));
        let sample_time = if builder.times_rebuilds() { build_time / 2 } else { build_time };
        Self {
            budget,
            builder,
            findings,
            runs: Runs::default(),
            checking_time: build_time * 3 / 2,
            sample_time,
        }
    }

    pub(super) fn run(mut self, include: &[String]) -> Result<()> {
        self.leave_out_unpromising(include);
        self.check_rungs()?;
        self.measure_edits()?;
        self.confirm(&self.findings.chosen())?;
        if self.findings.best().is_empty() {
            self.confirm(&self.findings.named())?;
        }
        self.try_edits_for_tests()
    }

    fn time_for(&self, builds: usize) -> Duration {
        self.sample_time * builds as u32
    }

    fn leave_out_unpromising(&mut self, include: &[String]) {
        let candidates = self.findings.candidates;
        for (position, candidate) in candidates.iter().enumerate() {
            let alike = candidates.iter().filter(|it| it.id == candidate.id);
            let percent: f64 = alike.map(|it| it.predicted * 100.0).sum();
            let is_small = match candidate.reach {
                // The predictions are for a clean build.
                _ if self.builder.times_rebuilds() => false,
                _ if include.contains(&candidate.id) || include.contains(&candidate.full_id()) => {
                    false
                }
                Reach::Tests => false,
                Reach::Everything(_) => percent < MIN_PERCENT_ALONE,
                // These cost no build of their own, and predictions can be low by half.
                _ => percent < MIN_PERCENT / 2.0,
            };
            let reason = match changes(&[candidate])
                .iter()
                .find(|it| !self.builder.tree.is_editable(&it.file))
            {
                Some(change) => {
                    format!("it is set in `{}`, outside the workspace's own files", change.file)
                }
                None if is_small => "its predicted gain is too small".to_owned(),
                None => continue,
            };
            self.findings.left_out.insert(position, reason);
        }
    }

    /// Returns `base` with as much of `batch` as passes the checks.
    fn admit(
        &mut self,
        base: &Selection,
        batch: &Selection,
        reserve: Duration,
    ) -> Result<Selection> {
        let Self { budget, builder, findings, runs, .. } = self;
        Checker { budget, builder, findings, runs, base, reserve }.admit(batch)
    }

    /// Builds the trial's ladder. The edits that need no consent come first, so they get the time.
    fn check_rungs(&mut self) -> Result<()> {
        let (mut batches, mut ids) =
            (BTreeMap::<_, Selection>::new(), BTreeMap::<_, Vec<_>>::new());
        for position in self.findings.open(|it| it.reach != Reach::Tests) {
            let Candidate { id, consent, reach, .. } = &self.findings.candidates[position];
            // Two edits to the same units cannot be told apart in one rung.
            let alike = ids.entry((consent, reach)).or_default();
            alike.extend((!alike.contains(&id)).then_some(id));
            let alone = matches!(reach, Reach::Everything(_)).then_some(position);
            let place = (*consent, alone, alike.iter().position(|it| *it == id));
            batches.entry(place).or_default().insert(position);
        }
        let count = batches.len();
        self.estimate_budget(count, count);
        for batch in batches.into_values() {
            let rungs = &self.findings.trial.rungs;
            let (base, is_first) = (rungs.last().cloned().unwrap_or_default(), rungs.len() == 1);
            let reserve = match is_first {
                true => Duration::ZERO,
                false => self.checking_time / 2 + self.time_for(MIN_ROUNDS * (rungs.len() + 1)),
            };
            if self.budget.left() < reserve + self.checking_time / 2 && !is_first {
                continue;
            }
            let started = self.budget.spent();
            let rung = self.admit(&base, &batch, reserve)?;
            if is_first {
                self.checking_time = self.budget.spent() - started;
                self.estimate_budget(count, count - 1);
            }
            self.findings.trial.rungs.extend((rung != base).then_some(rung));
        }
        Ok(())
    }

    /// Notes how long a search takes that has this many `batches`, of which some are `unchecked`.
    fn estimate_budget(&mut self, batches: usize, unchecked: usize) {
        let builds = MIN_ROUNDS * (batches + 1) + 2 * CONFIRMING_ROUNDS;
        let checks = self.checking_time * (unchecked as u32 + 1);
        self.findings.needed_budget =
            self.budget.spent() + checks + self.time_for(builds) + self.time_for_tests();
    }

    /// Measures rounds until each edit is decided, or the time is needed for the whole patch. If
    /// there is none for that, these rounds measure the whole patch too.
    fn measure_edits(&mut self) -> Result<()> {
        let rungs = self.findings.trial.rungs.clone();
        let (timed, most) =
            if rungs.len() == 1 { (Timed::WholeBuild, 1) } else { (Timed::Units, MAX_ROUNDS) };
        for round in 0..most {
            let (left, round_time) = (self.budget.left(), self.time_for(rungs.len()));
            let later = self.time_to_confirm(&self.findings.chosen()) + self.time_for_tests();
            let are_decided =
                self.findings.measured().iter().all(|it| it.gain.as_ref().is_some_and(is_decided));
            let should_go_on =
                round < MIN_ROUNDS || left < later || (!are_decided && left >= later + round_time);
            if !should_go_on || (round > 0 && left < round_time) {
                break;
            }
            let samples = self.round(&rungs, round, timed)?;
            self.findings.trial.rounds.push(samples);
        }
        Ok(())
    }

    fn time_to_confirm(&self, selection: &Selection) -> Duration {
        let is_checked = self.findings.patches.contains_key(selection);
        self.time_for(2 * CONFIRMING_ROUNDS)
            + if is_checked { Duration::ZERO } else { self.checking_time }
    }

    fn time_for_tests(&self) -> Duration {
        match self.findings.open(|it| it.reach == Reach::Tests).is_empty() {
            true => Duration::ZERO,
            false => self.checking_time / 2 + self.time_for(1 + MIN_ROUNDS),
        }
    }

    /// Checks `selection` by itself, and measures it against the start with plain cargo.
    fn confirm(&mut self, selection: &Selection) -> Result<()> {
        if selection.is_empty() || self.budget.left() < self.time_to_confirm(selection) {
            return Ok(());
        }
        let rungs =
            vec![Selection::new(), self.admit(&Selection::new(), selection, Duration::ZERO)?];
        let position = self.findings.totals.len();
        self.findings.totals.push(Ladder::new(rungs.clone()));
        for round in 0..MAX_ROUNDS {
            let total = self.findings.judged(&rungs[1]).filter(|_| round >= MIN_ROUNDS);
            // A large gain may have a proportionally wider interval.
            let is_clear = total.is_some_and(|it| {
                it.is_beyond_doubt() && it.high - it.low <= WANTED_WIDTH.max(it.low / 2.0)
            });
            let later =
                if round < CONFIRMING_ROUNDS { Duration::ZERO } else { self.time_for_tests() };
            if is_clear || self.budget.left() < self.time_for(2) + later {
                break;
            }
            let samples = self.round(&rungs, round, Timed::WholeBuild)?;
            self.findings.totals[position].rounds.push(samples);
        }
        Ok(())
    }

    fn try_edits_for_tests(&mut self) -> Result<()> {
        if self.findings.failing_checks.contains(&Check::DefaultFeatures.name()) {
            for edit in self.findings.open(|it| it.reach == Reach::Tests) {
                self.findings
                    .left_out
                    .insert(edit, "some tests do not compile without it".to_owned());
            }
        }
        let without = self.findings.best();
        let mut with = without.clone();
        for consent in [Consent::Given, Consent::Missing] {
            let batch = self.findings.open(|it| it.reach == Reach::Tests && it.consent == consent);
            if consent == Consent::Given || self.budget.left() > self.time_for(MIN_ROUNDS) {
                with = self.admit(&with, &batch, self.time_for(MIN_ROUNDS))?;
            }
        }
        if with != without && !self.findings.failing_checks.contains(&Check::DefaultFeatures.name())
        {
            let rungs = vec![without, with];
            self.findings.tests = Ladder::new(rungs.clone());
            for round in 0..MIN_ROUNDS {
                let samples = self.round(&rungs, round, Timed::Tests)?;
                self.findings.tests.rounds.push(samples);
            }
        }
        Ok(())
    }

    /// Times each rung once. The order alternates, so that a drift of the machine favours none.
    fn round(&mut self, rungs: &[Selection], round: usize, timed: Timed) -> Result<Vec<Sample>> {
        let mut order = Vec::from_iter(rungs.iter().enumerate());
        if round % 2 == 1 {
            order.reverse();
        }
        let (started, mut samples) = (self.budget.spent(), BTreeMap::new());
        for (position, rung) in order {
            let what = match timed {
                Timed::Units => "the edits",
                Timed::WholeBuild if rungs.len() == 1 => "the build",
                Timed::WholeBuild => "the patch",
                Timed::Tests => "`cargo test --no-run`",
            };
            self.budget.begin(format!(
                "measuring {what}: round {}, build {} of {}",
                round + 1,
                samples.len() + 1,
                rungs.len()
            ))?;
            let changes = changes(&selected(self.findings.candidates, rung));
            let sample = match timed {
                Timed::Tests => Sample { times: self.builder.time_tests(&changes)?, log: None },
                _ => self.builder.time(&changes, timed == Timed::Units)?,
            };
            samples.insert(position, sample);
        }
        self.sample_time = match self.builder.times_rebuilds() {
            // Each rebuild follows one that is not timed, and the very first one is a clean build.
            true => Duration::from_nanos(
                samples.values().map(|it| it.times.wall_time * 2).max().unwrap_or(0),
            ),
            false => (self.budget.spent() - started) / rungs.len() as u32,
        };
        Ok(samples.into_values().collect())
    }
}
