//! What tuning has found.

use super::error::TuneError;
use super::gain::{Gain, Times};
use super::patch::Patch;
use crate::explain::{Cause, KeyChange};
use serde::{Serialize, Serializer};
use std::time::Duration;

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Tuning {
    pub command: String,
    /// If rebuilds were measured, the file that was edited before each.
    pub edited_file: Option<String>,
    pub ending: Ending,
    #[serde(skip)]
    pub error: Option<TuneError>,
    /// The median of the unedited builds, if any was measured.
    pub before: Option<Times>,
    /// The same with the patch. For an empty patch, it equals `before`.
    pub after: Option<Times>,
    /// What the patch gains as a whole.
    pub cpu_gain: Option<Gain>,
    pub wall_gain: Option<Gain>,
    /// Every edit that was considered, by descending predicted gain.
    pub edits: Vec<TriedEdit>,
    /// The causes whose advice has to be followed by hand.
    pub advice: Vec<Cause>,
    /// The checks that also fail without edits. In these, an edit only had to keep the passing
    /// parts passing.
    pub failing_checks: Vec<&'static str>,
    #[serde(serialize_with = "as_text")]
    pub patch: Patch,
    /// If the budget was too short to try everything, about how long that takes.
    #[serde(skip)]
    pub needed_budget: Option<Duration>,
}

fn as_text<S: Serializer>(patch: &Patch, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(patch)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    #[default]
    Finished,
    OutOfTime,
    Interrupted,
    /// It ended early with [`Tuning::error`].
    Failed,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TriedEdit {
    /// Its name for `--include`.
    pub id: String,
    pub description: String,
    pub outcome: Outcome,
    /// Why it was rejected or not tried.
    pub reason: Option<String>,
    /// Whether it can change what the program does, and so enters the patch only by name.
    pub needs_include: bool,
    /// What it costs or risks.
    pub cost: Option<String>,
    pub gain: Option<Gain>,
    /// Whether the gain is in `cargo test --no-run` after the build, and not in the build.
    pub is_for_tests: bool,
    pub predicted_percent: f64,
    pub changes: Vec<KeyChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    InPatch,
    /// It passes the checks and gains, and the user has not named it.
    Available,
    Rejected,
    NotTried,
}
