//! Prints what a gate has decided, and what grew.

use crate::table::{markdown_text, shortened};
use crate::text::{INCOMPLETE, amount, printable};
use analyzeme::build::{ChangedSetting, Grown, Growth, Metric};
use analyzeme::{CounterInfo, DiffRow, Verdict};
use anyhow::Result;
use serde_json::{Value, json};
use std::io::Write;

const MAX_NAME_CHARS: usize = 120;
const MAX_SPANS_NAMED: usize = 5;

pub struct Judgement {
    pub metric: Metric,
    pub counter: CounterInfo,
    pub limit: f64,
    /// `None` if an input is incomplete.
    pub verdict: Option<Verdict>,
    /// Present if the total is above the limit.
    pub growth: Option<Growth>,
    /// The async spans that are above the limit.
    pub spans: Vec<DiffRow>,
    pub cannot_tell_noise: bool,
}

impl Judgement {
    pub fn passes(&self) -> bool {
        self.verdict.is_some_and(|verdict| verdict != Verdict::Above)
    }

    pub fn sentence(&self) -> String {
        let (name, limit) = (self.metric.name(), self.limit);
        match self.verdict {
            None => format!("{INCOMPLETE}, so the totals prove nothing; record it again"),
            Some(Verdict::Above) if self.growth.is_none() => {
                format!("the mean time of an async span grew by more than {limit}%")
            }
            Some(Verdict::Above) => format!("the total grew by more than {limit}%, in `{name}`"),
            Some(_) => format!("`{name}` is not shown to have grown by more than {limit}%"),
        }
    }

    pub fn caveat(&self) -> Option<String> {
        let limit = self.limit;
        match self.verdict? {
            _ if self.cannot_tell_noise => Some("with one run a side, the gate cannot tell noise from change; record with `--runs 5`, or use `--metric count`".to_owned()),
            Verdict::Uncertain => Some(format!("the median grew by more than {limit}%, but the runs vary too much to be sure; more runs would tell")),
            _ => None,
        }
    }

    pub fn growth_lines(&self) -> Vec<String> {
        let span_line = |DiffRow { key, time, .. }: &DiffRow| {
            let [before, after] =
                [time.before, time.after].map(|it| amount(&self.counter, it.median));
            format!("async span: `{}` went from {before} to {after}", name(key))
        };
        let lines = self.growth.iter().flat_map(|growth| growth_lines(growth, &self.counter));
        lines.chain(self.spans.iter().take(MAX_SPANS_NAMED).map(span_line)).collect()
    }

    pub fn write_markdown(&self, out: &mut dyn Write) -> Result<()> {
        let word = if self.passes() { "Passed" } else { "Failed" };
        writeln!(out, "**{word}:** {}.\n", markdown_text(&self.sentence()))?;
        let lines = [Vec::from_iter(self.caveat()), self.growth_lines()].concat();
        for line in &lines {
            writeln!(out, "- {}", markdown_text(line))?;
        }
        if !lines.is_empty() {
            writeln!(out)?;
        }
        Ok(())
    }

    pub fn json(&self) -> Value {
        let verdict = self.verdict.map_or("incomplete".into(), |verdict| json!(verdict));
        let spans = Vec::from_iter(self.spans.iter().map(|span| &span.key));
        json!({"limit": self.limit, "passed": self.passes(), "verdict": verdict, "growth": self.growth, "spans": spans})
    }
}

pub fn setting_line(ChangedSetting { name, before, after, .. }: &ChangedSetting) -> String {
    let [before, after] = [before, after].map(|text| printable(text).replace('`', "'"));
    format!("not only the code differs: the {name} went from `{before}` to `{after}`")
}

fn name(text: &str) -> String {
    shortened(printable(text), MAX_NAME_CHARS).replace('`', "'")
}

/// A line for each sort of row, with names between backticks.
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
