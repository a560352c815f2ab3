//! Checks that edits break nothing that worked without them.

use super::budget::Budget;
use super::builder::{Builder, CHECKS};
use super::candidate::{Selection, changes, selected};
use super::error::Result;
use super::findings::Findings;
use crate::record::Workspace;
use crate::text::plural;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Check {
    DefaultFeatures,
    AllFeatures,
    /// The user's own command. Dev-dependencies and other members may turn on what it lacks.
    Build,
    Tests,
}

impl Check {
    /// The cheapest come first, since the first to fail is repeated while bisecting.
    const ALL: [Self; 4] = [Self::DefaultFeatures, Self::AllFeatures, Self::Build, Self::Tests];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::DefaultFeatures => "`cargo check --workspace --all-targets`",
            Self::AllFeatures => "`cargo check --workspace --all-targets --all-features`",
            Self::Build => "the build",
            Self::Tests => "`cargo test --workspace`",
        }
    }

    fn command(self, workspace: &Workspace) -> Result<Command> {
        let check =
            ["check", "--workspace", "--all-targets", "--message-format=json-render-diagnostics"];
        let test = ["test", "--workspace", "--no-fail-fast"];
        let (subcommand, more): (Option<&[&str]>, _) = match self {
            Self::DefaultFeatures => (Some(&check), workspace.keep_going()),
            Self::AllFeatures => {
                (Some(&check), [workspace.keep_going(), vec!["--all-features".into()]].concat())
            }
            Self::Build => (None, Vec::new()),
            Self::Tests => (Some(&test), workspace.feature_arguments()),
        };
        let mut cargo = workspace.plain_cargo(CHECKS, subcommand)?;
        cargo.args(more);
        Ok(cargo)
    }
}

/// What one run of a check showed.
#[derive(Clone, Default)]
struct Run {
    has_passed: bool,
    /// How often each target compiled, or a test of each name passed.
    passes: BTreeMap<String, usize>,
    /// The tests that failed, and their programs.
    failures: BTreeSet<String>,
    first_error: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    manifest_path: PathBuf,
    target: serde_json::Value,
    profile: serde_json::Value,
}

impl Run {
    fn read(has_passed: bool, output: &str, is_member: impl Fn(&Path) -> bool) -> Self {
        let mut run = Self { has_passed, ..Self::default() };
        for line in output.lines() {
            let test = line.strip_prefix("test ").and_then(|it| it.rsplit_once(" ... "));
            let artifact = serde_json::from_str::<Message>(line)
                .ok()
                .filter(|it| is_member(&it.manifest_path));
            if let Some(Message { manifest_path, target, profile }) = artifact {
                let name = format!(
                    "{manifest_path:?} {} {} {}",
                    target["kind"], target["name"], profile["test"]
                );
                run.passes.insert(name, 1);
            } else if let Some((name, "ok")) = test {
                *run.passes.entry(name.to_owned()).or_default() += 1;
            } else if let Some((name, "FAILED")) = test {
                run.failures.insert(format!("`{name}` fails"));
            } else if let Some((_, program)) = line.split_once("failed, to rerun pass ") {
                run.failures.insert(format!("a test of {program} fails"));
            } else if line.starts_with("error") {
                run.first_error.get_or_insert_with(|| line.to_owned());
            }
        }
        run
    }

    /// Returns true if all that worked in `reference` works in this run too.
    fn is_as_good_as(&self, reference: &Self) -> bool {
        !reference.has_passed
            && self.failures.is_subset(&reference.failures)
            && reference.passes.iter().all(|(name, count)| self.passes.get(name) >= Some(count))
    }
}

/// The checks that have run, so that none runs twice.
#[derive(Default)]
pub(super) struct Runs(BTreeMap<(Check, Selection), Run>);

/// One search among some candidates, on top of others that have passed.
pub(super) struct Checker<'a, 'b, 'c> {
    pub(super) budget: &'a Budget<'a>,
    pub(super) builder: &'a mut Builder<'b>,
    pub(super) findings: &'a mut Findings<'c>,
    pub(super) runs: &'a mut Runs,
    pub(super) base: &'a Selection,
    /// With less time left than this, a group that fails is dropped whole.
    pub(super) reserve: Duration,
}

impl Checker<'_, '_, '_> {
    /// Returns the base with as much of `batch` as passes every check together.
    pub(super) fn admit(mut self, batch: &Selection) -> Result<Selection> {
        let mut all = self.base | batch;
        // If a check rejects an edit, the remaining edits must pass the other checks again.
        while !self.findings.patches.contains_key(&all) {
            let before = all.clone();
            for check in Check::ALL {
                let mut passed = self.base.clone();
                self.bisect(check, &mut passed, &Vec::from_iter(&all - self.base))?;
                all = passed;
            }
            if all == before {
                let changes = changes(&selected(self.findings.candidates, &all));
                self.builder.tree.switch_to(&changes)?;
                self.builder.update_lock_file()?;
                self.findings.patches.insert(all.clone(), self.builder.tree.patch(&changes)?);
            }
        }
        Ok(all)
    }

    /// Adds to `passed` those of `group` with which it still passes `check`.
    fn bisect(&mut self, check: Check, passed: &mut Selection, group: &[usize]) -> Result<()> {
        if group.is_empty() {
            return Ok(());
        }
        let together = Selection::from_iter(passed.iter().chain(group).copied());
        match (self.fault(check, &together)?, group) {
            (None, _) => *passed = together,
            (Some(fault), [only]) => drop(self.findings.rejections.insert(*only, fault)),
            (Some(_), _) if self.budget.left() < self.reserve => {}
            (Some(_), _) => {
                for half in group.chunks(group.len().div_ceil(2)) {
                    self.bisect(check, passed, half)?;
                }
            }
        }
        Ok(())
    }

    /// Returns what `selection` breaks. The base is checked only if something fails.
    fn fault(&mut self, check: Check, selection: &Selection) -> Result<Option<String>> {
        let run = self.run(check, selection)?;
        if run.has_passed {
            return Ok(None);
        }
        // Every base is known to build.
        let reference = match check {
            Check::Build => Run { has_passed: true, ..Run::default() },
            _ => self.run(check, self.base)?,
        };
        if !reference.has_passed && !self.findings.failing_checks.contains(&check.name()) {
            self.findings.failing_checks.push(check.name());
        }
        if run.is_as_good_as(&reference) {
            return Ok(None);
        }
        let new_failure = run.failures.difference(&reference.failures).next();
        let error = new_failure.or(run.first_error.as_ref()).map(|it| format!(": {it}"));
        Ok(Some(format!("it breaks {}{}", check.name(), error.unwrap_or_default())))
    }

    fn run(&mut self, check: Check, selection: &Selection) -> Result<Run> {
        let key = (check, selection.clone());
        if let Some(run) = self.runs.0.get(&key) {
            return Ok(run.clone());
        }
        self.budget.begin(format!(
            "trying {} with {}",
            check.name(),
            plural(selection.len(), "edit")
        ))?;
        self.builder.tree.switch_to(&changes(&selected(self.findings.candidates, selection)))?;
        let workspace = &self.builder.tree.workspace;
        let has_passed = self.builder.run(check.command(workspace)?)?.is_some();
        let is_member = |manifest: &Path| {
            workspace.member_directories.iter().any(|it| manifest.parent() == Some(it))
        };
        let mut run = Run::read(has_passed, &workspace.read_transcript(), is_member);
        run.first_error = run.first_error.map(|it| self.builder.tree.in_users_terms(&it));
        self.runs.0.insert(key, run.clone());
        Ok(run)
    }
}
