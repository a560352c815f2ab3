//! The data of a report's page.

use super::flame;
use super::name::shown;
use crate::text::{self, printable};
use analyzeme::Filter;
use mmprof_core::archive::Date;
use mmprof_core::{Build, By, Cause, Cost, Dependency, ItemRow, OwnerKind, Report, Scope};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

// These limits keep the page small enough to attach to a bug report.
const MAX_UNITS: usize = 3000;
const MAX_ITEMS: usize = 2000;
const MAX_GENERICS: usize = 300;
const MAX_COPIES: usize = 3;

pub(super) fn data(build: &Build, report: &Report) -> Value {
    let spending = report
        .spending
        .iter()
        .map(|it| json!({"name": text::part_name(report, it.kind), "time": it.time}));
    let summary = build.summarize(By::Item, &Filter::new()).ok();
    let mut items = summary.as_ref().map(|it| it.items()).unwrap_or_default();
    items.retain(|item| item.kind != OwnerKind::Waiting);
    let generics = items.iter().filter(|item| item.is_generic());
    let own_units = || report.units.iter().filter(|unit| unit.is_own);
    let own_crates = BTreeSet::from_iter(own_units().map(|unit| &*unit.target));
    let own_packages = BTreeSet::from_iter(own_units().map(|unit| shown(&unit.package)));
    let day = (report.scope != Scope::ProfilesOnly).then(|| Date::from(report.start_time).day());
    json!({
        "packages": own_packages,
        "day": day,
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
        "causes": Value::from_iter(report.causes.iter().map(|it| cause(it, report))),
        "dependencies": Value::from_iter(report.dependencies.iter().map(dependency)),
        "unitCount": report.units.len(),
        "units": units(report),
        "items": costliest(items.iter(), MAX_ITEMS, &own_crates, item),
        "generics": costliest(generics, MAX_GENERICS, &own_crates, generic),
        "flame": flame::data(build),
    })
}

fn cause(cause: &Cause, report: &Report) -> Value {
    json!({
        "name": printable(&cause.name),
        "location": shown(&cause.location),
        "time": cause.time,
        "remedy": Vec::from_iter(text::remedy_lines(cause).iter().map(|line| printable(line))),
        "units": BTreeSet::from_iter(cause.units()),
        "item": cause.item().map(shown),
        "dependency": report.dependency_of(cause),
    })
}

fn dependency(it: &Dependency) -> Value {
    let packages = it.brings_in.iter().chain(it.shared.iter().flat_map(|it| &it.packages));
    json!({
        "keywords": Vec::from_iter(packages.map(|package| shown(package))).join(" "),
        "name": shown(&format!("{} {}", it.package, it.version)),
        "features": printable(&it.features.join(", ")),
        "crates": it.brings_in.len(),
        "wall": it.wall_time,
        "time": it.time,
        "shared": it.shared.iter().map(|it| it.time).fold(0, u64::saturating_add),
        "sharing": text::sharing(it).map(|it| printable(&it).replace('`', "")),
        "earlier": it.earlier_time,
    })
}

/// Selects the units of the causes and of the critical path, and the longest of the others. A unit's
/// `id` is its index in the report.
fn units(report: &Report) -> Value {
    let has_log = report.scope != Scope::ProfilesOnly;
    let on_path = report.critical_path.iter().filter(|_| has_log).map(|it| (it.index, it.time));
    let on_path = BTreeMap::from_iter(on_path);
    let of_causes = BTreeSet::from_iter(report.causes.iter().filter_map(Cause::unit));
    let mut units = Vec::from_iter(report.units.iter().zip(report.delays()).enumerate());
    units.sort_by_key(|(id, (unit, _))| {
        Reverse((of_causes.contains(id), on_path.contains_key(id), unit.duration()))
    });
    units.truncate(MAX_UNITS);
    units.sort_by_key(|&(id, (unit, _))| (unit.start, id));
    let entries = units.into_iter().map(|(id, (unit, delay))| {
        let awaited = delay.last_wait.map(|wait| {
            json!({"id": wait.unit, "name": shown(&report.units[wait.unit].name), "until": wait.until})
        });
        let [checks, code] = text::reused(unit);
        json!({
            "id": id,
            "name": shown(&unit.name),
            "version": shown(&unit.version),
            "kind": unit.kind,
            "own": unit.is_own,
            "status": unit.status,
            "start": unit.start,
            "time": unit.duration(),
            "awaited": awaited,
            "ready": delay.ready,
            "queued": has_log.then_some(delay.queued),
            "checksReused": checks,
            "codeReused": code,
            "critical": on_path.get(&id),
            "cpu": unit.costs.get(Cost::CpuTime),
            "memory": unit.costs.get(Cost::PeakMemory),
            "reason": unit.reason.as_deref().map(|it| shown(it).replace('`', "")),
        })
    });
    entries.collect()
}

/// Keeps the first `limit` items, and further ones of the workspace until it has half as many.
fn costliest<'a>(
    items: impl Iterator<Item = &'a ItemRow>,
    limit: usize,
    own_crates: &BTreeSet<&str>,
    entry: fn(&ItemRow) -> Value,
) -> Value {
    let (mut rows, mut count, mut own_count) = (Vec::new(), 0, 0);
    for item in items {
        let crate_name = item.row.key.split_once("::").map(|(first, _)| first);
        let is_own =
            item.location.is_some() || crate_name.is_some_and(|it| own_crates.contains(it));
        count += 1;
        own_count += usize::from(is_own);
        if count <= limit || (is_own && own_count <= limit / 2) {
            let mut row = entry(item);
            row["own"] = is_own.into();
            rows.push(row);
        }
    }
    json!({"count": count, "rows": rows})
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
