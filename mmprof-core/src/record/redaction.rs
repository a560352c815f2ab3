//! Redacts a new recording's profiles where they are. This runs after the build, so that it does
//! not affect its times.

use super::error::Result;
use super::plan::Plan;
use crate::os::{Action, OnFile};
use crate::recording::{BuildLog, Input};
use crate::redact;
use analyzeme::unstable::{Width, map_in_parallel};
use std::fs::File;

pub(super) fn redact_profiles(log: &BuildLog, plan: &Plan) -> Result<()> {
    let profiles = Vec::from_iter(log.units.iter().filter_map(|unit| unit.profile.as_ref()));
    let redact = |profile: &&String| {
        let path = plan.directory.join(profile);
        // Whatever reads the recording reports a profile that cannot be opened.
        let Ok(data) = Input::file(&path).open_verbatim() else { return Ok(()) };
        let patches = redact::patches(&data, Some(&plan.root));
        drop(data);
        let file = File::options().write(true).open(&path);
        Ok(file.and_then(|mut file| patches.apply(&mut file)).on(Action::Write, &path)?)
    };
    map_in_parallel(Width::WHOLE_PROFILES, &profiles, redact).into_iter().collect()
}
