//! Detects differences in how two builds were recorded.

use super::runs::Runs;
use crate::redact::build_flags;
use crate::summary::ProfileSummary;
use analyzeme::unstable::Arguments;
use serde::Serialize;

/// A way in which two sides were recorded differently.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChangedSetting {
    /// `toolchain`, `events` or `flags`.
    pub name: &'static str,
    /// The value in the base.
    pub before: String,
    /// The value in the change.
    pub after: String,
}

fn toolchain(profile: &ProfileSummary) -> Option<String> {
    Some(profile.stats.as_ref()?.version.clone()).filter(|version| !version.is_empty())
}

fn events(profile: &ProfileSummary) -> Option<String> {
    let arguments = Arguments::of_command(&profile.metadata.as_ref()?.cmd);
    let events = arguments.option("self-profile-events").unwrap_or("default");
    arguments.asks_for_self_profile().then(|| events.to_owned())
}

/// Returns the flags of `profile` that `other` lacks, or `None` if either has no command.
fn flags_beyond(profile: &ProfileSummary, other: &ProfileSummary) -> Option<String> {
    let [ours, theirs] = [profile, other].map(|it| Some(build_flags(&it.metadata.as_ref()?.cmd)));
    let (mut ours, theirs) = (ours?, theirs?);
    ours.retain(|flag| !theirs.contains(flag));
    Some(if ours.is_empty() { "none".to_owned() } else { ours.join(" ") })
}

impl Runs {
    /// Returns the settings that both sides recorded and that differ in `change`. Each is that of
    /// the first crate for which it differs.
    pub fn settings_changed_in(&self, change: &Runs) -> Vec<ChangedSetting> {
        // A crate that is compiled twice, as for the host and the target, has no one counterpart.
        let (before, after) = (self.unique_profiles(), change.unique_profiles());
        let mut pairs =
            Vec::from_iter(before.iter().filter_map(|(name, it)| Some([*it, *after.get(name)?])));
        let same_crates = pairs.len();
        pairs.extend(
            self.profiles()
                .next()
                .zip(change.profiles().next())
                .map(<[_; 2]>::from)
                .filter(|_| same_crates == 0),
        );
        let changed = |name, read: fn(&ProfileSummary, &ProfileSummary) -> Option<String>| {
            pairs.iter().find_map(|&[base, change]| {
                let (before, after) = (read(base, change)?, read(change, base)?);
                (before != after).then_some(ChangedSetting { name, before, after })
            })
        };
        let settings = [
            changed("toolchain", |it, _| toolchain(it)),
            changed("events", |it, _| events(it)),
            changed("flags", flags_beyond).filter(|_| same_crates > 0),
        ];
        settings.into_iter().flatten().collect()
    }
}
