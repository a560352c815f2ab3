//! What must be the same for two builds to be compared by their code alone.

use super::{ProfileSummary, Runs};
use serde::Serialize;

/// A way in which two sides were recorded differently.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChangedSetting {
    /// `toolchain` or `events`.
    pub name: &'static str,
    /// That of the base.
    pub before: String,
    /// That of the change.
    pub after: String,
}

fn toolchain(profile: &ProfileSummary) -> Option<&str> {
    Some(&*profile.stats.as_ref()?.version).filter(|version| !version.is_empty())
}

fn events(profile: &ProfileSummary) -> Option<&str> {
    let metadata = profile.metadata.as_ref().filter(|it| it.asks_for_self_profile())?;
    let given = metadata.cmd.split_once("self-profile-events=");
    given.map_or(Some("default"), |(_, rest)| rest.split(' ').next())
}

impl Runs {
    /// How `change` was recorded differently, as far as both sides tell.
    pub fn settings_changed_in(&self, change: &Runs) -> Vec<ChangedSetting> {
        let changed = |name, read: fn(&ProfileSummary) -> Option<&str>| {
            let (before, after) =
                (self.profiles().find_map(read)?, change.profiles().find_map(read)?);
            (before != after).then(|| ChangedSetting {
                name,
                before: before.into(),
                after: after.into(),
            })
        };
        [changed("toolchain", toolchain), changed("events", events)].into_iter().flatten().collect()
    }
}
