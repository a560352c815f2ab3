//! Prints a gate's verdict and the regressions behind it.

use super::change::percent;
use crate::table::markdown_text;
use crate::text::{INCOMPLETE, amount, printable, shortened};
use analyzeme::{CounterInfo, DiffRow, Verdict};
use anyhow::Result;
use mmprof_core::RowKey;
use mmprof_core::compare::Judgement;
use mmprof_core::{ChangedSetting, Grown, Growth};
use serde_json::{Value, json};
use std::io::Write;

const MAX_NAME_CHARS: usize = 120;
const MAX_SPANS_NAMED: usize = 5;

pub fn sentence(judgement: &Judgement) -> String {
    let (name, limit) = (judgement.metric.name(), judgement.limit);
    match judgement.verdict {
        None => format!("{INCOMPLETE}, so the totals prove nothing; record it again"),
        Some(Verdict::Above) if judgement.growth.is_none() => {
            format!("the mean time of an async span grew by more than {limit}%")
        }
        Some(Verdict::Above) => format!("the total grew by more than {limit}%, in `{name}`"),
        Some(_) => format!("`{name}` changed by {} (limit {limit}%)", percent(&judgement.total)),
    }
}

pub fn caveat(judgement: &Judgement) -> Option<String> {
    let limit = judgement.limit;
    match judgement.verdict? {
            _ if judgement.cannot_tell_noise => Some("with one run a side, the gate cannot tell noise from change; record with `--runs 5`, or use `--metric count`".to_owned()),
            Verdict::Uncertain => Some(format!("the median grew by more than {limit}%, but the runs vary too much to be sure; more runs would tell")),
            _ => None,
        }
}

pub fn explanation(judgement: &Judgement) -> Vec<String> {
    let span_line = |DiffRow { key, value, .. }: &DiffRow<RowKey>| {
        let [before, after] =
            [value.before, value.after].map(|it| amount(&judgement.counter, it.median));
        format!("async span: `{}` went from {before} to {after}", name(key))
    };
    let lines = judgement.growth.iter().flat_map(|growth| growth_lines(growth, &judgement.counter));
    lines.chain(judgement.spans.iter().take(MAX_SPANS_NAMED).map(span_line)).collect()
}

pub fn write_judgement(judgement: &Judgement, out: &mut dyn Write) -> Result<()> {
    let word = if judgement.passes() { "Passed" } else { "Failed" };
    writeln!(out, "**{word}:** {}.\n", markdown_text(&sentence(judgement)))?;
    let lines = [Vec::from_iter(caveat(judgement)), explanation(judgement)].concat();
    for line in &lines {
        writeln!(out, "- {}", markdown_text(line))?;
    }
    if !lines.is_empty() {
        writeln!(out)?;
    }
    Ok(())
}

pub fn judgement_json(judgement: &Judgement) -> Value {
    let verdict = judgement.verdict.map_or("incomplete".into(), |verdict| json!(verdict));
    let spans = Vec::from_iter(judgement.spans.iter().map(|span| &span.key));
    json!({"limit": judgement.limit, "passed": judgement.passes(), "verdict": verdict, "growth": judgement.growth, "spans": spans})
}

pub fn setting_line(ChangedSetting { name, before, after, .. }: &ChangedSetting) -> String {
    let [before, after] = [before, after].map(|text| printable(text).replace('`', "'"));
    format!("not only the code differs: the {name} went from `{before}` to `{after}`")
}

fn name(text: &str) -> String {
    shortened(printable(text), MAX_NAME_CHARS).replace('`', "'")
}

/// Returns one line each for crates, labels and items, with names between backticks.
pub fn growth_lines(growth: &Growth, counter: &CounterInfo) -> Vec<String> {
    let row = |Grown { key, location, before, after, .. }: &Grown| {
        let place = location.as_ref().filter(|place| !key.contains(*place));
        let place = place.map(|place| format!(" at `{}`", name(place))).unwrap_or_default();
        let sign = if after > before { '+' } else { '-' };
        format!("`{}`{place} {sign}{}", name(key), amount(counter, after.abs_diff(*before)))
    };
    let mut lines = Vec::from_iter(growth.settings.iter().map(setting_line));
    for (sort, rows) in
        [("crates", &growth.crates), ("labels", &growth.labels), ("items", &growth.items)]
    {
        if !rows.is_empty() {
            lines.push(format!("{sort}: {}", Vec::from_iter(rows.iter().map(row)).join(", ")));
        }
    }
    for cause in &growth.causes {
        lines.push(format!("cause: {}, at `{}`", printable(&cause.name), name(&cause.location)));
    }
    lines
}
