//! What a saved summary keeps of items and causes, so that comparing it needs no profile.

use super::{Build, Cause, ItemRow, ProfileSummary};
use crate::analysis::Row;
use crate::compiler::{Owner, OwnerKind};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// This many are kept by self time, and as many by count.
const ITEMS_KEPT: usize = 200;

/// What the summary of one profile keeps of its whole build.
#[derive(Clone, Debug, Default)]
pub struct BuildFacts {
    pub(super) causes: Vec<KeptCause>,
    /// By its log, which also knows of units that left no profile.
    pub(super) cut_short: bool,
}

/// A [`Cause`], as a summary keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KeptCause {
    /// As in the report's JSON, such as `derive`.
    pub kind: String,
    /// What it is, in words.
    pub name: String,
    /// Where to look.
    pub location: String,
    /// The wall time that it cost.
    pub time: u64,
}

impl Build {
    /// For [`ProfileSummary::to_keep`]. A build that gives no report has no causes.
    #[doc(hidden)]
    pub fn facts(&self) -> BuildFacts {
        let causes = self.report().map(|report| report.causes).unwrap_or_default();
        let kept = |Cause { kind, name, location, time, .. }| {
            let kind = serde_json::to_value(kind).ok()?.as_str()?.to_owned();
            Some(KeptCause { kind, name, location, time })
        };
        BuildFacts {
            causes: causes.into_iter().filter_map(kept).collect(),
            cut_short: self.is_cut_short(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct KeptItem {
    key: String,
    kind: OwnerKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<String>,
    self_time: u64,
    total_time: u64,
    count: u64,
}

/// The most that any item had which was not kept.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Floor {
    self_time: u64,
    count: u64,
}

pub(super) struct KeptItems {
    pub(super) items: Vec<KeptItem>,
    pub(super) floor: Option<Floor>,
}

/// The row for the small items of a kind. The work that has no item has few rows, and all stay.
fn rest_of(kind: OwnerKind) -> Option<&'static str> {
    match kind {
        OwnerKind::Item | OwnerKind::Module => Some("<smaller items>"),
        OwnerKind::Derive => Some("<smaller derives>"),
        OwnerKind::Macro => Some("<smaller macro calls>"),
        _ => None,
    }
}

impl KeptItems {
    pub(super) fn of(profile: &ProfileSummary) -> Self {
        let mut owned =
            Vec::from_iter(profile.items.iter().filter(|it| rest_of(it.kind).is_some()));
        let mut large = HashSet::from_iter(owned.iter().take(ITEMS_KEPT).map(|it| &it.row.key));
        owned.sort_by_key(|item| Reverse(item.row.count));
        large.extend(owned.iter().take(ITEMS_KEPT).map(|it| &it.row.key));

        let (mut items, mut rest, mut floor) = (Vec::new(), Vec::new(), profile.item_floor);
        for ItemRow { row, kind, location, .. } in &profile.items {
            let Some(name) = rest_of(*kind).filter(|_| !large.contains(&row.key)) else {
                items.push(KeptItem::new(row, *kind, location.clone()));
                continue;
            };
            let Floor { self_time, count } = floor.get_or_insert_default();
            (*self_time, *count) = (row.self_time.max(*self_time), row.count.max(*count));
            // Their total times overlap.
            rest.push(Row { total_time: row.self_time, ..row.with_key(name.to_owned()) });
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

    pub(super) fn into_row(self) -> ItemRow {
        let Self { key, kind, location, self_time, total_time, count } = self;
        let costs = Row { self_time, total_time, count, ..Row::new(()) };
        ItemRow::new(&Owner { location, ..Owner::new(key, kind) }, &costs)
    }
}

/// Tells which items of several summaries can be compared one by one.
///
/// An item near the floor may be kept in one summary and not in the next, and would then seem to
/// come and go. So it gets a row only if it is, somewhere, over twice the floor of every summary of
/// its crate that has left it out.
pub(super) struct ComparableItems<'a> {
    /// By crate, for those of which a summary has left items out.
    large: HashMap<&'a str, HashSet<&'a str>>,
}

/// A summary that has left items out.
struct Abridged<'a> {
    floor: u64,
    kept: HashSet<&'a str>,
}

impl<'a> ComparableItems<'a> {
    pub(super) fn of(
        profiles: impl Iterator<Item = &'a ProfileSummary> + Clone,
        value: fn(&Row) -> u64,
    ) -> Self {
        let mut abridged = HashMap::<&str, Vec<Abridged<'_>>>::default();
        for profile in profiles.clone() {
            let Some(Floor { self_time, count }) = profile.item_floor else { continue };
            let floor = value(&Row { self_time, count, ..Row::default() });
            let kept = profile.items.iter().map(|item| &*item.row.key).collect();
            abridged.entry(&profile.crate_name).or_default().push(Abridged { floor, kept });
        }
        let mut large = HashMap::<_, HashSet<_>>::default();
        for profile in profiles {
            let Some(abridged) = abridged.get(&*profile.crate_name) else { continue };
            let large = large.entry(&*profile.crate_name).or_default();
            for ItemRow { row, .. } in &profile.items {
                let shows =
                    |it: &Abridged<'_>| value(row) / 2 > it.floor || it.kept.contains(&*row.key);
                if !large.contains(&*row.key) && abridged.iter().all(shows) {
                    large.insert(&*row.key);
                }
            }
        }
        Self { large }
    }

    /// `item` is one of `profile`.
    pub(super) fn row(&self, profile: &ProfileSummary, item: &ItemRow) -> Row {
        let large = self.large.get(&*profile.crate_name);
        let is_small = large.is_some_and(|large| !large.contains(&*item.row.key));
        let key = rest_of(item.kind).filter(|_| is_small).unwrap_or(&item.row.key);
        item.row.with_key(key.to_owned())
    }
}
