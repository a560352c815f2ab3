//! What a compiler is asked about itself.

use crate::record::plan::Plan;
use std::fs;

/// Only the first compiler of a build is asked, since the asking counts for its unit.
pub(super) fn remembered(plan: &Plan, name: &str, ask: impl FnOnce() -> Option<String>) -> String {
    let kept = plan.scratch.join(name);
    // The mark tells a whole answer from one that another shim is writing.
    let known =
        fs::read_to_string(&kept).ok().and_then(|it| Some(it.strip_suffix('\0')?.to_owned()));
    known.unwrap_or_else(|| {
        let answer = ask().unwrap_or_default();
        let _ = fs::write(kept, format!("{answer}\0"));
        answer
    })
}

/// `version` is what a compiler says to `-V`. One that cannot be read counts as recent.
pub(super) fn is_before(version: &str, minor: u32) -> bool {
    let found = version.split('.').nth(1).and_then(|found| found.parse::<u32>().ok());
    found.is_some_and(|found| found < minor)
}
