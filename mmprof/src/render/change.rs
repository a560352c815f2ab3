//! Formats one figure and its change.

use crate::table::Table;
use crate::text::plural;
use analyzeme::{Change, DiffRow, Presence, Spread};
use anyhow::Result;
use serde::Serialize;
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

/// Returns an empty table for the rows of [`change_row`].
pub fn change_table(key_heading: &str) -> Table {
    Table::new(["Before", "After", "Change", "%", key_heading])
}

/// Returns the cells of one change, with a star if it is beyond the spread.
pub fn change_row(
    change: &Change,
    share: String,
    key: &str,
    show: impl Fn(u64) -> String,
) -> Vec<String> {
    let [before, after] = [change.before, change.after].map(|it| show_spread(it, &show));
    let delta = show_delta(change.delta(), &show) + star(change.exceeds_spread() == Some(true));
    vec![before, after, delta, share, key.to_owned()]
}

pub fn star(is_marked: bool) -> &'static str {
    if is_marked { "*" } else { " " }
}

/// Returns `row` as JSON, with its change under the key `name`.
pub fn row_json<K: Serialize>(row: &DiffRow<K>, name: &str) -> Value {
    json!({"key": row.key, "presence": row.presence, name: change_json(&row.value)})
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
