//! Detects differences in how two builds were made and recorded.

use super::runs::Runs;
use crate::recording::Scope;
use crate::redact::{build_flags, what_is_built};
use crate::summary::{Coverage, ProfileSummary};
use analyzeme::unstable::Arguments;
use serde::Serialize;
use std::collections::BTreeSet;

/// A way in which two sides were made or recorded differently.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChangedSetting {
    /// `keys`, `filter`, `command`, `selection`, `mode`, `target`, `events`, `output`, `toolchain` or `flags`.
    pub name: &'static str,
    /// The value in the base.
    pub before: String,
    /// The value in the change.
    pub after: String,
    /// Whether the builds are then unlike, so that their totals say nothing about the code. A
    /// toolchain and flags may themselves be the change that is measured.
    pub must_match: bool,
}

/// The settings that two like builds share. Each has its distinct values, or none if it is unknown.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Setup([BTreeSet<String>; Self::NAMES.len()]);

impl Setup {
    const NAMES: [&str; 7] = ["keys", "filter", "command", "selection", "mode", "target", "events"];

    pub(crate) fn of(runs: &Runs) -> Self {
        let compilers = Vec::from_iter(runs.profiled().filter_map(arguments));
        let coverages = || runs.profiles().flat_map(|profile| &profile.coverages);
        let groups = runs.profiled().map(|it| &it.group).chain(coverages().map(|it| &it.group));
        let has_cache = compilers.iter().any(|it| it.option("incremental").is_some());
        let mut modes = BTreeSet::from_iter(coverages().map(|it| mode(it, has_cache)));
        if modes.is_empty() {
            modes.insert(format!(
                "profiles without a log{}",
                if has_cache { ", incremental" } else { "" }
            ));
        }
        // Build scripts and macros are for the host, whatever the target is.
        let target = compilers.iter().find_map(|it| it.values_of("--target").next());
        let events =
            |it: &Arguments| it.option("self-profile-events").unwrap_or("default").to_owned();
        Self([
            groups.map(|group| group.as_deref().unwrap_or("one build").to_owned()).collect(),
            runs.profiled()
                .map(|it| it.filter.as_ref().map_or("none".to_owned(), |it| format!("#{it}")))
                .collect(),
            coverages().map(|it| what_is_built(&it.command)).collect(),
            coverages().filter_map(|it| it.selection.clone()).collect(),
            modes,
            compilers
                .first()
                .map(|_| target.unwrap_or("the host").to_owned())
                .into_iter()
                .collect(),
            compilers.iter().map(events).collect(),
        ])
    }

    pub(crate) fn changed_in(&self, change: &Self) -> Vec<ChangedSetting> {
        let join = |values: &BTreeSet<String>| {
            Vec::from_iter(values.iter().map(String::as_str)).join("; ")
        };
        let settings = Self::NAMES.into_iter().zip(self.0.iter().zip(&change.0));
        let changed = settings.filter(|(_, (before, after))| {
            before != after && !before.is_empty() && !after.is_empty()
        });
        changed
            .map(|(name, (before, after))| ChangedSetting {
                name,
                before: join(before),
                after: join(after),
                must_match: true,
            })
            .collect()
    }
}

/// Returns the arguments of a profiled compiler.
fn arguments(profile: &ProfileSummary) -> Option<Arguments> {
    Some(Arguments::of_command(&profile.metadata.as_ref()?.cmd))
        .filter(Arguments::asks_for_self_profile)
}

/// Returns how `mmprof record` was called. Logs of 12.2.0 do not say if rustc had its cache.
fn mode(coverage: &Coverage, has_cache: bool) -> String {
    let extent = match coverage.scope {
        Scope::Rebuild => " --rebuild",
        Scope::FirstRebuild => " --rebuild, the first time",
        _ if coverage.is_incremental || has_cache => " --incremental",
        _ => "",
    };
    format!("record{}{extent}", if coverage.profiles_dependencies { " --deps" } else { "" })
}

fn toolchain(profile: &ProfileSummary) -> Option<String> {
    Some(profile.stats.as_ref()?.version.clone()).filter(|version| !version.is_empty())
}

/// Returns what the compiler emitted, which distinguishes `check` from `build` without a log.
fn output(profile: &ProfileSummary) -> Option<String> {
    let links = arguments(profile)?.values_of("--emit").next()?.contains("link");
    Some(if links { "machine code" } else { "metadata" }.to_owned())
}

/// Returns the flags of `profile` that `other` lacks, or `None` if either has no command.
fn flags_beyond(profile: &ProfileSummary, other: &ProfileSummary) -> Option<String> {
    let [ours, theirs] = [profile, other].map(|it| Some(build_flags(&arguments(it)?)));
    let (mut ours, theirs) = (ours?, theirs?);
    ours.retain(|flag| !theirs.contains(flag));
    Some(if ours.is_empty() { "none".to_owned() } else { ours.join(" ") })
}

impl Runs {
    /// Returns the settings that both sides recorded and that differ in `change`.
    pub fn settings_changed_in(&self, change: &Runs) -> Vec<ChangedSetting> {
        let mut settings = Setup::of(self).changed_in(&Setup::of(change));
        let mut add = |name, must_match, values: Option<(String, String)>| {
            settings.extend(values.map(|(before, after)| ChangedSetting {
                name,
                before,
                after,
                must_match,
            }));
        };
        let differ = |(before, after): &(String, String)| before != after;
        let version = |side: &Runs| side.profiled().find_map(toolchain);
        add("toolchain", false, version(self).zip(version(change)).filter(differ));

        // A crate that is compiled twice, as for the host and the target, has no one counterpart.
        let (before, after) = (self.unique_profiles(), change.unique_profiles());
        let pairs = || before.iter().filter_map(|(name, &it)| Some((it, *after.get(name)?)));
        if self.coverages().next().is_none() {
            add("output", true, pairs().filter_map(|(a, b)| output(a).zip(output(b))).find(differ));
        }
        add(
            "flags",
            false,
            pairs().filter_map(|(a, b)| flags_beyond(a, b).zip(flags_beyond(b, a))).find(differ),
        );
        settings
    }
}
