//! Detects differences in how two builds were recorded.

use super::runs::Runs;
use crate::summary::ProfileSummary;
use analyzeme::unstable::Arguments;
use serde::Serialize;

/// A way in which two sides were recorded differently.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChangedSetting {
    /// `toolchain` or `events`.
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

impl Runs {
    /// Returns the settings that both sides recorded and that differ in `change`.
    pub fn settings_changed_in(&self, change: &Runs) -> Vec<ChangedSetting> {
        let changed = |name, read: fn(&ProfileSummary) -> Option<String>| {
            let (before, after) =
                (self.profiles().find_map(read)?, change.profiles().find_map(read)?);
            (before != after).then_some(ChangedSetting { name, before, after })
        };
        [changed("toolchain", toolchain), changed("events", events)].into_iter().flatten().collect()
    }
}
