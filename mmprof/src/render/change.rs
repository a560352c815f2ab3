//! Formats one figure and its change.

use crate::text::plural;
use analyzeme::{Change, DiffRow, Presence, Spread};
use anyhow::Result;
use serde_json::{Value, json};
use std::io::Write;

pub fn write_noise_note(out: &mut dyn Write, total: &Change) -> Result<()> {
    let runs = format!("{} before, {} after", plural(total.before.runs, "run"), total.after.runs);
    let note = match total.exceeds_spread() {
        Some(_) => "median (minimum..maximum). A star marks a change beyond the spread.",
        None => "the noise is unknown. Give several runs a side to measure it.",
    };
    Ok(writeln!(out, "{runs}: {note}")?)
}

pub fn change_json(change: &Change) -> Value {
    json!({
        "before": change.before,
        "after": change.after,
        "change": change.delta().clamp(i64::MIN.into(), i64::MAX.into()) as i64,
        "percent": change.percent(),
        "exceeds_spread": change.exceeds_spread(),
    })
}

/// The CSV headings of [`change_cells`].
pub const CHANGE_HEADINGS: &str =
    "before_min,before,before_max,after_min,after,after_max,change,percent,exceeds_spread";

pub fn change_cells(change: &Change) -> Vec<String> {
    let mut cells = [change.before, change.after].map(spread_cells).concat();
    cells.extend([
        change.delta().to_string(),
        change.percent().map(|percent| format!("{percent:.2}")).unwrap_or_default(),
        change.exceeds_spread().map(|exceeds| exceeds.to_string()).unwrap_or_default(),
    ]);
    cells
}

pub fn spread_cells(spread: Spread) -> [String; 3] {
    [spread.min, spread.median, spread.max].map(|value| value.to_string())
}

pub fn show_spread(spread: Spread, show: impl Fn(u64) -> String) -> String {
    match spread.width() {
        0 => show(spread.median),
        _ => format!("{} ({}..{})", show(spread.median), show(spread.min), show(spread.max)),
    }
}

pub fn show_delta(delta: i128, show: impl Fn(u64) -> String) -> String {
    format!("{}{}", if delta < 0 { '-' } else { '+' }, show(delta.unsigned_abs() as u64))
}

pub fn share_of<K>(row: &DiffRow<K>) -> String {
    match row.presence {
        Presence::New => "new".to_owned(),
        Presence::Gone => "gone".to_owned(),
        Presence::Both => percent(&row.value),
    }
}

pub fn percent(change: &Change) -> String {
    change.percent().map_or_else(|| "-".to_owned(), |percent| format!("{percent:+.2}%"))
}
