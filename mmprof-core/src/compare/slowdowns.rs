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
use foldhash::HashMap;

/// A row must take this many times as long as the machine's speed predicts.
const MIN_FACTOR: f64 = 3.0;
/// It must also grow by this many nanoseconds, which is longer than a busy machine's pauses.
const MIN_GROWTH: f64 = 300e6;
/// Shorter rows say too little about the machine's speed.
const MIN_TIME_FOR_SPEED: u64 = 1_000_000;

/// Returns the labels, by crate, that alone add over `limit` percent to the total.
pub(super) fn between(base: &Runs, change: &Runs, limit: f64) -> Vec<Grown> {
    let [before, after] = [base, change].map(|side| {
        side.measure(true, &|profile| {
            let is_work = |row: &&Row| !only_waits(&row.key) && !is_overhead(&row.key);
            profile.labels.iter().filter(is_work).map(Measured::of_time).collect()
        })
    });
    let Diff { total, rows, .. } = Diff::between(&before, &after);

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
    let mut by_label = HashMap::<&str, f64>::default();
    for row in &rows {
        *by_label.entry(row.key.name()).or_default() += excess(row);
    }
    let least = MIN_GROWTH.max(total.before.median as f64 * limit / 100.0);
    let is_slowdown = |row: &&DiffRow<RowKey>| {
        row.value.after.min as f64 > MIN_FACTOR * slowness * row.value.before.median as f64
            && excess(row) > least
            // Otherwise the work has only moved here from another crate.
            && by_label[row.key.name()] > excess(row) / 2.0
    };
    rows.iter().filter(is_slowdown).map(Grown::of).collect()
}
