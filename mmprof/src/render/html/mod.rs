//! Renders a report or a history as one HTML page. All data from a build is embedded as JSON, and
//! the script inserts it into the page only as text.

mod flame;
mod name;

use crate::render::html::name::shown;
use crate::text::{self, printable};
use analyzeme::Filter;
use anyhow::Result;
use mmprof_core::{Build, By, Cost, ItemRow, OwnerKind, Report, Unit};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = include_str!("style.css");
const ELEMENTS: &str = include_str!("elements.js");
const SCRIPTS: [&str; 5] = [
    ELEMENTS,
    include_str!("table.js"),
    include_str!("timeline.js"),
    include_str!("flame.js"),
    include_str!("page.js"),
];

// These limits keep the page small enough to attach to a bug report.
const MAX_UNITS: usize = 3000;
const MAX_ITEMS: usize = 2000;
const MAX_GENERICS: usize = 300;
const MAX_COPIES: usize = 3;

pub(super) fn write_page(out: &mut dyn Write, build: &Build, report: &Report) -> Result<()> {
    fill(out, TEMPLATE, STYLE, &SCRIPTS.join("\n"), &data(build, report)?)
}

pub(super) fn write_history_page(out: &mut dyn Write, data: &Value) -> Result<()> {
    let style = [STYLE, include_str!("history.css")].concat();
    let script = [ELEMENTS, include_str!("history.js")].join("\n");
    fill(out, include_str!("history.html"), &style, &script, data)
}

fn fill(
    out: &mut dyn Write,
    template: &str,
    style: &str,
    script: &str,
    data: &Value,
) -> Result<()> {
    // In a script element, only `<` can start anything but data.
    let data = data.to_string().replace('<', "\\u003c");
    let page = template.replace("{{style}}", style).replace("{{script}}", script);
    Ok(out.write_all(page.replacen("{{data}}", &data, 1).as_bytes())?)
}

fn data(build: &Build, report: &Report) -> Result<Value> {
    let spending =
        report.spending.iter().map(|it| json!({"name": it.kind.description(), "time": it.time}));
    let causes = report.causes.iter().map(|it| {
        json!({"name": printable(&it.name), "location": shown(&it.location), "time": it.time, "remedy": Vec::from_iter(text::remedy_lines(it).iter().map(|line| printable(line)))})
    });
    let dependencies = report.dependencies.iter().map(|it| {
        json!({
            "name": shown(&format!("{} {}", it.package, it.version)),
            "features": printable(&it.features.join(", ")),
            "crates": it.brings_in.len(),
            "wall": it.wall_time,
            "time": it.time,
            "shared": it.shared.iter().map(|it| it.time).fold(0, u64::saturating_add),
            "sharing": text::sharing(it).map(|it| printable(&it).replace('`', "")),
            "earlier": it.earlier_time,
        })
    });
    let summary = build.summarize(By::Item, &Filter::new()).ok();
    let mut items = summary.as_ref().map(|it| it.items()).unwrap_or_default();
    items.retain(|item| item.kind != OwnerKind::Waiting);
    let generics = items.iter().filter(|item| item.is_generic());
    Ok(json!({
        "isPartial": !report.skipped.is_empty() || summary.as_ref().is_some_and(|it| !it.is_complete()),
        "command": shown(&report.command),
        "notes": Vec::from_iter(report.units.iter().filter_map(|it| Some(printable(&it.fallback_message()?)))),
        "status": report.status,
        "scope": report.scope,
        "wall": report.wall_time,
        "critical": report.critical_path_time,
        "cpuUse": text::cpu_use(report),
        "noCauses": text::no_causes(report),
        "spending": Value::from_iter(spending),
        "causes": Value::from_iter(causes),
        "dependencies": Value::from_iter(dependencies),
        "unitCount": report.units.len(),
        "units": units(report),
        "items": costliest(items.iter(), MAX_ITEMS, item),
        "generics": costliest(generics, MAX_GENERICS, generic),
        "flame": flame::data(build)?,
    }))
}

/// Selects the units on the critical path, and the longest of the others.
fn units(report: &Report) -> Value {
    let on_path: BTreeMap<_, _> = report
        .critical_path
        .iter()
        .map(|step| ((step.unit.start, &step.unit.name), step.time))
        .collect();
    let critical = |unit: &Unit| on_path.get(&(unit.start, &unit.name)).copied();
    let mut units = Vec::from_iter(&report.units);
    units.sort_by_key(|unit| Reverse((critical(unit).is_some(), unit.duration())));
    units.truncate(MAX_UNITS);
    units.sort_by_key(|unit| unit.start);
    let entry = |unit: &Unit| {
        json!({
            "name": shown(&unit.name),
            "version": shown(&unit.version),
            "kind": unit.kind,
            "own": unit.is_own,
            "status": unit.status,
            "start": unit.start,
            "time": unit.duration(),
            "critical": critical(unit),
            "cpu": unit.costs.get(Cost::CpuTime),
            "memory": unit.costs.get(Cost::PeakMemory),
            "reason": unit.reason.as_deref().map(shown),
        })
    };
    units.into_iter().map(entry).collect()
}

fn costliest<'a>(
    items: impl Iterator<Item = &'a ItemRow> + Clone,
    limit: usize,
    entry: fn(&ItemRow) -> Value,
) -> Value {
    json!({"count": items.clone().count(), "rows": Value::from_iter(items.take(limit).map(entry))})
}

fn item(item: &ItemRow) -> Value {
    json!({
        "name": shown(&item.row.key),
        "location": item.location.as_deref().map(shown),
        "time": item.row.self_time,
        "llvm": (item.llvm_time > 0).then_some(item.llvm_time),
        "estimated": (item.estimated_time > 0).then_some(item.estimated_time),
    })
}

fn generic(function: &ItemRow) -> Value {
    let largest = function.largest_copies.iter().take(MAX_COPIES);
    let mut entry = item(function);
    entry["copies"] = function.copies.into();
    entry["size"] = function.size.into();
    entry["largest"] =
        largest.map(|it| json!({"name": shown(&it.name), "time": it.llvm_time})).collect();
    entry
}
