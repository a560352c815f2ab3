//! Prints a history.

use super::context::setting_line;
use super::html::write_history_page;
use super::verdict::growth_lines;
use crate::output::write_json;
use crate::table::{Table, csv_text, write_csv};
use crate::text::quoted_names;
use crate::text::{amount, printable};
use analyzeme::Spread;
use anyhow::Result;
use mmprof_core::Metric;
use mmprof_core::archive::{FoundStep, History, Point, Series};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::Write;

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MAX_BARS: usize = 40;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum HistoryFormat {
    #[default]
    Table,
    Csv,
    Json,
    /// One page with a chart of each series, which needs no network
    Html,
}

pub fn write_history(out: &mut dyn Write, history: &History, format: HistoryFormat) -> Result<()> {
    let History { metric, counter, series, steps } = history;
    match format {
        HistoryFormat::Table => write_table(out, history),
        HistoryFormat::Csv => write_points(out, history),
        HistoryFormat::Json => write_json(
            out,
            &json!({"metric": metric.name(), "unit": counter.base_unit(), "series": series, "steps": steps}),
        ),
        HistoryFormat::Html => write_history_page(out, &page_data(history)),
    }
}

fn title(series: &str) -> &str {
    if series.is_empty() { "(all keys)" } else { series }
}

/// Draws a series as bars, each the median of its keys. The whole height is at least a tenth of the
/// largest value, so that a steady series looks flat.
fn sparkline(points: &[Point]) -> String {
    let median = |points: &[Point]| Spread::of(points.iter().map(|point| point.value)).median;
    let values = Vec::from_iter(points.chunks(points.len().div_ceil(MAX_BARS).max(1)).map(median));
    let Spread { min, max, .. } = Spread::of(values.clone());
    let height = (max - min).max(max / 10).max(1) as f64;
    let bar = |&value: &u64| BARS[((value - min) as f64 / height * 7.0).round() as usize];
    values.iter().map(bar).collect()
}

fn step_sentence(step: &FoundStep, history: &History) -> String {
    let [before, after] = [step.before, step.after].map(|value| amount(&history.counter, value));
    let percent = step.percent.map(|percent| format!(" ({percent:+.1}%)")).unwrap_or_default();
    let ([previous, key], date) =
        ([&step.previous_key, &step.key].map(|it| printable(it)), step.date.to_the_second());
    let how = match (step.is_unlike, step.is_gradual) {
        (true, _) => ", with unlike builds,",
        (_, true) => ", little by little,",
        _ => "",
    };
    format!("{before} -> {after}{percent}{how} after `{previous}` and up to `{key}`, {date}")
}

fn step_lines(step: &FoundStep, history: &History) -> Vec<String> {
    let left_out = (!step.left_out.is_empty()).then(|| {
        printable(&format!("in between, and not measured: {}", quoted_names(&step.left_out)))
    });
    let settings = step.growth.settings.iter().map(setting_line);
    left_out
        .into_iter()
        .chain(settings)
        .chain(growth_lines(&step.growth, &history.counter))
        .collect()
}

fn write_table(out: &mut dyn Write, history: &History) -> Result<()> {
    let mut table = Table::new(["Keys", "First", "Latest", history.metric.name(), "Series"]);
    for Series { name, points } in &history.series {
        let show = |point: Option<&Point>| amount(&history.counter, point.map_or(0, |it| it.value));
        let (count, first, latest) = (points.len(), show(points.first()), show(points.last()));
        table.rows.push(vec![
            count.to_string(),
            first,
            latest,
            sparkline(points),
            title(name).into(),
        ]);
    }
    table.write_text(out)?;
    writeln!(
        out,
        "\n{}",
        if history.steps.is_empty() { "No lasting step." } else { "Lasting steps:" }
    )?;
    for step in &history.steps {
        writeln!(out, "{}", step_sentence(step, history))?;
        for line in step_lines(step, history) {
            writeln!(out, "  {line}")?;
        }
    }
    Ok(())
}

/// Gives each key a row. The last four cells are filled only where a step starts.
fn write_points(out: &mut dyn Write, history: &History) -> Result<()> {
    let steps = BTreeMap::from_iter(history.steps.iter().map(|step| (&step.key, step)));
    let mut records = Vec::new();
    for Series { name, points } in &history.series {
        for Point { key, date, value, .. } in points {
            let unit = csv_text(history.counter.base_unit());
            let step = steps.get(key).map(|step| {
                let growth = step_lines(step, history).join("; ");
                [
                    step.before.to_string(),
                    step.after.to_string(),
                    csv_text(&growth),
                    csv_text(&step.previous_key),
                ]
            });
            let point = [csv_text(name), csv_text(key), date.to_string(), value.to_string(), unit];
            records.push(point.into_iter().chain(step.unwrap_or_default()).collect());
        }
    }
    let headings = [
        "series",
        "key",
        "date",
        "value",
        "unit",
        "step_before",
        "step_after",
        "growth",
        "previous_key",
    ];
    write_csv(out, &headings, records)
}

fn page_data(history: &History) -> Value {
    let series = |Series { name, points }: &Series| {
        let point = |Point { key, date, value, .. }: &Point| {
            let shown = amount(&history.counter, *value);
            let commit = key.strip_suffix(&format!("/{name}")).unwrap_or(key);
            json!({
                "key": printable(key),
                "commit": printable(commit.rsplit('/').next().unwrap_or(commit)),
                "date": date.to_the_second(),
                "value": value,
                "shown": shown,
            })
        };
        let step = |step: &FoundStep| {
            json!({
                "position": points.iter().position(|point| point.key == step.key),
                "sentence": step_sentence(step, history),
                "growth": step_lines(step, history),
            })
        };
        let steps = history.steps.iter().filter(|step| step.series == *name);
        json!({
            "name": printable(title(name)),
            "points": Value::from_iter(points.iter().map(point)),
            "steps": Value::from_iter(steps.map(step)),
        })
    };
    let series = Value::from_iter(history.series.iter().map(series));
    // Times and sizes are shown with their unit.
    let unit =
        Some(history.counter.base_unit()).filter(|&it| !history.counter.is_time() && it != "bytes");
    json!({"quantity": quantity_name(history), "unit": unit, "series": series})
}

/// Says what the values are, for a reader who does not know the metrics.
fn quantity_name(History { metric, counter, .. }: &History) -> String {
    match metric {
        Metric::Time if counter.is_time() => "compile time, summed over all threads".into(),
        Metric::Count => "compiler work, in invocations of queries and activities".into(),
        Metric::Instructions => "instructions that the compilers ran".into(),
        Metric::Cpu => "the compilers' CPU time".into(),
        Metric::Memory => "the compilers' peak memory".into(),
        Metric::Size => "the size of the artifacts".into(),
        _ => printable(counter.base_unit()),
    }
}
