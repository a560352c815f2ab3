//! The columns of each table, and its rows. `docs/parquet.md` describes them.

use super::writer::Type::{Boolean, Integer, Text, Timestamp};
use super::writer::{Cell, Column, TableWriter};
use analyzeme::{EventValue, NestedInterval, Row};
use anyhow::Result;
use mmprof_core::{Cost, ItemRow, Unit};
use serde::Serialize;

pub struct Schema {
    pub name: &'static str,
    /// The columns that follow the [`COMMON`] ones.
    pub columns: &'static [Column],
}

pub const COMMON: [Column; 4] = [
    Column("key", Text),
    Column("built_at", Timestamp),
    Column("crate", Text),
    Column("profile", Text),
];

/// The cells of the [`COMMON`] columns.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub key: &'a str,
    pub built_at: i64,
    pub crate_name: &'a str,
    /// The file's name up to its first dot.
    pub profile: Option<&'a str>,
}

impl<'a> Origin<'a> {
    fn add(self, table: &mut TableWriter, cells: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        let common = [
            self.key.into(),
            Cell::Integer(self.built_at),
            self.crate_name.into(),
            self.profile.into(),
        ];
        table.add(common.into_iter().chain(cells))
    }
}

/// Returns the name that the value has in JSON.
fn name_of(variant: impl Serialize) -> Result<String> {
    Ok(serde_json::from_value(serde_json::to_value(variant)?)?)
}

pub const UNITS: Schema = Schema {
    name: "units",
    columns: &[
        Column("kind", Text),
        Column("package", Text),
        Column("version", Text),
        Column("features", Text),
        Column("is_own", Boolean),
        Column("status", Text),
        Column("start_time", Integer),
        Column("wall_time", Integer),
        Column("cpu_time", Integer),
        Column("peak_memory_bytes", Integer),
        Column("reason", Text),
    ],
};

pub fn add_unit(table: &mut TableWriter, origin: Origin<'_>, unit: &Unit) -> Result<()> {
    let (kind, status, features) =
        (name_of(unit.kind)?, name_of(unit.status)?, unit.features.join(","));
    let texts = [&kind, &unit.package, &unit.version, &features].map(|text| Cell::Text(text));
    let others = [
        Cell::Boolean(unit.is_own),
        Cell::Text(&status),
        unit.start.into(),
        unit.duration().into(),
        unit.costs.get(Cost::CpuTime).into(),
        unit.costs.get(Cost::PeakMemory).into(),
        unit.reason.as_deref().into(),
    ];
    origin.add(table, texts.into_iter().chain(others))
}

pub const LABELS: Schema = Schema {
    name: "labels",
    columns: &[
        Column("label", Text),
        Column("is_waiting", Boolean),
        Column("self_time", Integer),
        Column("total_time", Integer),
        Column("count", Integer),
        Column("cache_hits", Integer),
    ],
};

pub fn add_label(table: &mut TableWriter, origin: Origin<'_>, row: &Row) -> Result<()> {
    let label = [Cell::Text(&row.key), Cell::Boolean(analyzeme::only_waits(&row.key))];
    let numbers = [row.self_time, row.total_time, row.count, row.cache_hits].map(Cell::from);
    origin.add(table, label.into_iter().chain(numbers))
}

pub const ITEMS: Schema = Schema {
    name: "items",
    columns: &[
        Column("item", Text),
        Column("kind", Text),
        Column("location", Text),
        Column("self_time", Integer),
        Column("total_time", Integer),
        Column("count", Integer),
        Column("llvm_time", Integer),
        Column("estimated_time", Integer),
        Column("copies", Integer),
        Column("size", Integer),
    ],
};

pub fn add_item(table: &mut TableWriter, origin: Origin<'_>, item: &ItemRow) -> Result<()> {
    let ItemRow { row, llvm_time, estimated_time, copies, size, .. } = item;
    let kind = name_of(item.kind)?;
    let texts = [Cell::Text(&row.key), Cell::Text(&kind), item.location.as_deref().into()];
    let numbers = [row.self_time, row.total_time, row.count, *llvm_time, *estimated_time, *copies];
    origin.add(table, texts.into_iter().chain(numbers.map(Cell::from)).chain([(*size).into()]))
}

pub const EVENTS: Schema = Schema {
    name: "events",
    columns: &[
        Column("kind", Text),
        Column("label", Text),
        Column("args", Text),
        Column("thread_id", Integer),
        Column("depth", Integer),
        Column("start_time", Integer),
        Column("wall_time", Integer),
        Column("self_time", Integer),
    ],
};

pub fn add_event(
    table: &mut TableWriter,
    origin: Origin<'_>,
    interval: NestedInterval<'_>,
) -> Result<()> {
    let NestedInterval { event, self_time, depth, .. } = interval;
    let EventValue::Interval { start, end } = event.value() else { return Ok(()) };
    let (kind, label, args) = (event.kind(), event.label(), event.args().join(", "));
    let texts = [&*kind, &*label, &*args].map(Cell::Text);
    let numbers =
        [event.thread_id().into(), depth as u64, start, end.saturating_sub(start), self_time];
    origin.add(table, texts.into_iter().chain(numbers.map(Cell::from)))
}
