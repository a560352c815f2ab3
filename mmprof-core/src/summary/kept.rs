//! What a saved summary keeps of items and causes, so that comparing it needs no profile.

use crate::explain::{Cause, CauseKind};
use crate::items::ItemRow;
use crate::recording::Build;
use crate::redact;
use analyzeme::Row;
use analyzeme::unstable::{Owner, OwnerKind};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// How many of the largest items are kept by self time, and again by count.
const ITEMS_KEPT: usize = 200;

/// What the summary of one profile keeps of its whole build.
#[derive(Clone, Debug, Default)]
pub struct BuildFacts {
    pub(crate) causes: Vec<KeptCause>,
    /// Whether the build is incomplete as a whole: it has not succeeded, or a profile is missing or
    /// unreadable.
    pub(crate) cut_short: bool,
    pub(crate) is_outdated: bool,
}

/// A [`Cause`], as a summary keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KeptCause {
    /// The kind of cause.
    pub kind: CauseKind,
    /// A description of the cause.
    pub name: String,
    /// Where to look.
    pub location: String,
    /// The wall time that it cost.
    pub time: u64,
}

impl KeptCause {
    /// Returns true if both are the same cause. A compiler phase is also matched by kind and
    /// location, since releases word it differently.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        use CauseKind::{Checking, Codegen, Generics, Traits};
        let is_phase = matches!(self.kind, Checking | Codegen | Generics | Traits);
        self.name == other.name
            || (is_phase && self.kind == other.kind && self.location == other.location)
    }
}

impl Build {
    /// Returns the facts for `ProfileSummary::to_keep`. A build without a report has no causes.
    #[doc(hidden)]
    pub fn facts(&self) -> BuildFacts {
        let causes = self.report().map(|report| report.causes).unwrap_or_default();
        let kept =
            |Cause { kind, name, location, time, .. }| KeptCause { kind, name, location, time };
        BuildFacts {
            is_outdated: self.is_outdated(),
            causes: causes.into_iter().map(kept).collect(),
            cut_short: self.is_incomplete()
                || self.inputs().iter().any(|it| it.open_verbatim().is_err()),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct KeptItem {
    key: String,
    kind: OwnerKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<String>,
    self_time: u64,
    total_time: u64,
    count: u64,
}

/// The largest self time and count among the items that were not kept.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Floor {
    pub(crate) self_time: u64,
    pub(crate) count: u64,
}

pub(crate) struct KeptItems {
    pub(crate) items: Vec<KeptItem>,
    pub(crate) floor: Option<Floor>,
}

/// Returns the key of the row that collects the small items of `kind`, or `None` for work without
/// an item, whose few rows are all kept.
pub(crate) fn small_items_key(kind: OwnerKind) -> Option<&'static str> {
    match kind {
        OwnerKind::Item | OwnerKind::Module => Some("<smaller items>"),
        OwnerKind::Derive => Some("<smaller derives>"),
        OwnerKind::Macro => Some("<smaller macro calls>"),
        _ => None,
    }
}

pub(crate) fn is_small_items_key(key: &str) -> bool {
    let kinds = [OwnerKind::Item, OwnerKind::Derive, OwnerKind::Macro];
    kinds.into_iter().any(|kind| small_items_key(kind) == Some(key))
}

impl KeptItems {
    /// Keeps the largest of `all`. `floor` is their existing floor, if they come from a saved
    /// summary.
    pub(crate) fn of(all: &[ItemRow], mut floor: Option<Floor>) -> Self {
        let mut owned = Vec::from_iter(all.iter().filter(|it| small_items_key(it.kind).is_some()));
        let mut large = HashSet::from_iter(owned.iter().take(ITEMS_KEPT).map(|it| &it.row.key));
        owned.sort_by_key(|item| Reverse(item.row.count));
        large.extend(owned.iter().take(ITEMS_KEPT).map(|it| &it.row.key));

        let (mut items, mut rest) = (Vec::new(), Vec::new());
        for ItemRow { row, kind, location, .. } in all {
            let Some(name) = small_items_key(*kind).filter(|_| !large.contains(&row.key)) else {
                items.push(KeptItem::new(row, *kind, location.clone()));
                continue;
            };
            let Floor { self_time, count } = floor.get_or_insert_default();
            (*self_time, *count) = (row.self_time.max(*self_time), row.count.max(*count));
            // Their total times overlap.
            let mut small = row.with_key(name.to_owned());
            small.total_time = row.self_time;
            rest.push(small);
        }
        items.extend(Row::merge(rest).iter().map(|row| KeptItem::new(row, OwnerKind::Other, None)));
        Self { items, floor }
    }
}

impl KeptItem {
    fn new(row: &Row, kind: OwnerKind, location: Option<String>) -> Self {
        let Row { self_time, total_time, count, .. } = *row;
        Self { key: row.key.clone(), kind, location, self_time, total_time, count }
    }

    pub(crate) fn into_row(self) -> ItemRow {
        let Self { mut key, kind, mut location, self_time, total_time, count } = self;
        location.iter_mut().chain([&mut key]).for_each(redact::paths_in);
        let mut costs = Row::new(());
        (costs.self_time, costs.total_time, costs.count) = (self_time, total_time, count);
        ItemRow { location, ..ItemRow::new(&Owner::new(key, kind), &costs) }
    }
}
