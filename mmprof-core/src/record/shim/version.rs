//! Caches and parses what a compiler reports about itself.

use crate::record::plan::Plan;
use std::fs;

/// Returns the result of `ask`, cached for the whole build, since asking adds to a unit's time.
pub(super) fn cached(plan: &Plan, name: &str, ask: impl FnOnce() -> Option<String>) -> String {
    let kept = plan.scratch.join(name);
    // The trailing NUL distinguishes a complete answer from one that another shim is still writing.
    let known =
        fs::read_to_string(&kept).ok().and_then(|it| Some(it.strip_suffix('\0')?.to_owned()));
    known.unwrap_or_else(|| {
        let answer = ask().unwrap_or_default();
        let _ = fs::write(kept, format!("{answer}\0"));
        answer
    })
}

/// Returns true if `version`, the output of `-V`, is before 1.`minor`. An unparsable version counts
/// as recent.
pub(super) fn is_before(version: &str, minor: u32) -> bool {
    let found = version.split('.').nth(1).and_then(|found| found.parse::<u32>().ok());
    found.is_some_and(|found| found < minor)
}
