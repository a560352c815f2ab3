//! Finds work whose time grew by far more than noise can explain.
//!
//! A count misses a slow build script or procedural macro, and a total time is too noisy for a
//! limit of a few percent. But noise and a slower machine stretch all rows alike, while such a
//! regression multiplies one of them.

use super::growth::Grown;
use super::measure::Measured;
use super::row_key::RowKey;
use super::runs::Runs;
use analyzeme::unstable::labels::is_overhead;
use analyzeme::{Diff, DiffRow, Row, only_waits};

/// A row must take this many times as long as the machine's speed predicts, and `MIN_GROWTH`
/// nanoseconds on top. That is longer than a busy machine's pauses.
const MIN_FACTOR: f64 = 2.0;
const MIN_GROWTH: f64 = 300e6;
/// Shorter rows say too little about the machine's speed.
const MIN_TIME_FOR_SPEED: u64 = 1_000_000;

/// Returns the labels that alone add over `limit` percent to the total, in one crate or in all.
pub(super) fn between(base: &Runs, change: &Runs, limit: f64) -> Vec<Grown> {
    let [Diff { total, rows, .. }, Diff { rows: labels, .. }] = [true, false].map(|by_crate| {
        let [before, after] = [base, change].map(|side| {
            side.measure(by_crate, &|profile| {
                let is_work = |row: &&Row| !only_waits(&row.key) && !is_overhead(&row.key);
                profile.labels.iter().filter(is_work).map(Measured::of_time).collect()
            })
        });
        Diff::between(&before, &after)
    });

    let timed = rows
        .iter()
        .map(|row| row.value)
        .filter(|it| it.before.median.min(it.after.median) >= MIN_TIME_FOR_SPEED);
    let mut factors =
        Vec::from_iter(timed.map(|it| it.after.median as f64 / it.before.median as f64));
    factors.sort_by(f64::total_cmp);
    // Among few rows, the median may be the regression itself.
    let slowness =
        factors.get(factors.len() / 2).filter(|_| factors.len() > 2).map_or(1.0, |it| it.max(1.0));

    let excess = |row: &DiffRow<RowKey>| {
        row.value.after.median as f64 - slowness * row.value.before.median as f64
    };
    let is_slowdown = |row: &&DiffRow<RowKey>| {
        row.value.after.min as f64
            > MIN_FACTOR * slowness * row.value.before.median as f64 + MIN_GROWTH
            && excess(row) > total.before.median as f64 * limit / 100.0
    };
    let mut found = Vec::new();
    for label in &labels {
        // Work that has only moved to another crate leaves the label's sum as it was.
        let is_new_work = |row: &&DiffRow<RowKey>| {
            row.key.name() == label.key.name() && excess(label) > excess(row) / 2.0
        };
        let mut slow = Vec::from_iter(rows.iter().filter(is_slowdown).filter(is_new_work));
        slow.extend(Some(label).filter(|label| slow.is_empty() && is_slowdown(label)));
        found.extend(slow.into_iter().map(Grown::of));
    }
    found
}
