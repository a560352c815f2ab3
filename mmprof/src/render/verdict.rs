//! Prints a gate's verdict and the regressions behind it.

use super::change::{change_json, percent};
use super::page::write_list;
use crate::table::markdown_text;
use crate::text::duration;
use crate::text::{amount, printable, shortened};
use analyzeme::{CounterInfo, DiffRow, Verdict};
use anyhow::Result;
use mmprof_core::RowKey;
use mmprof_core::compare::{Judgement, Refusal};
use mmprof_core::{Grown, Growth};
use serde_json::{Value, json};
use std::io::Write;

const MAX_NAME_CHARS: usize = 120;
const MAX_ROWS_NAMED: usize = 5;

pub fn sentence(judgement: &Judgement) -> String {
    let (name, limit) = (judgement.metric.name(), judgement.limit);
    let total = format!("`{name}` changed by {} (limit {limit}%)", percent(&judgement.total));
    match (judgement.verdict, &judgement.slowdowns) {
        (Err(Refusal::Incomplete), _) => {
            "the gate needs two complete builds; record again".to_owned()
        }
        (Err(Refusal::Unlike), _) => {
            "the builds are unlike; record both in the same way, or add `--allow-unlike`".to_owned()
        }
        (Err(Refusal::Empty), _) => {
            "the gate has compared nothing; labels and kinds must match exactly".to_owned()
        }
        _ if judgement.growth.is_some() => {
            format!("the total grew by more than {limit}%, in `{name}`")
        }
        (Ok(Verdict::Above), Some(_)) => {
            format!("a time grew by far more than noise, while {total}")
        }
        (Ok(Verdict::Above), None) => {
            format!("the mean time of an async span grew by more than {limit}%")
        }
        (_, Some(_)) => format!("{total}, and no time grew by far more than noise"),
        (_, None) => total,
    }
}

pub fn caveat(judgement: &Judgement) -> Option<String> {
    let limit = judgement.limit;
    match judgement.verdict.ok()? {
            _ if judgement.cannot_tell_noise => Some("with one run a side, the gate cannot tell noise from change; record with `--runs 5`, or leave out `--metric` for a build".to_owned()),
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
    let slowdown_line = |Grown { key, before, after, .. }: &Grown| {
        let [before, after] = [*before, *after].map(duration);
        format!("time: `{}` went from {before} to {after}", name(key))
    };
    let lines = judgement.growth.iter().flat_map(|growth| growth_lines(growth, &judgement.counter));
    let slowdowns = judgement.slowdowns.iter().flatten().take(MAX_ROWS_NAMED).map(slowdown_line);
    lines
        .chain(slowdowns)
        .chain(judgement.spans.iter().take(MAX_ROWS_NAMED).map(span_line))
        .collect()
}

pub fn write_judgement(judgement: &Judgement, out: &mut dyn Write) -> Result<()> {
    let word = if judgement.passes() { "Passed" } else { "Failed" };
    writeln!(out, "**{word}:** {}.\n", markdown_text(&sentence(judgement)))?;
    let lines = [Vec::from_iter(caveat(judgement)), explanation(judgement)].concat();
    write_list(out, &lines, true)
}

pub fn judgement_json(judgement: &Judgement) -> Value {
    let verdict = judgement.verdict.map_or_else(|refusal| json!(refusal), |verdict| json!(verdict));
    let spans = Vec::from_iter(judgement.spans.iter().map(|span| &span.key));
    let is_by_time =
        judgement.growth.is_none() && judgement.slowdowns.iter().flatten().next().is_some();
    json!({
        "limit": judgement.limit,
        "passed": judgement.passes(),
        "verdict": verdict,
        "metric": judgement.metric.name(),
        "total": change_json(&judgement.total),
        "decided_by": judgement.verdict.is_ok().then(|| if is_by_time { "time" } else { judgement.metric.name() }),
        "growth": judgement.growth,
        "slowdowns": judgement.slowdowns,
        "spans": spans,
    })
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
    let mut lines = Vec::new();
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
