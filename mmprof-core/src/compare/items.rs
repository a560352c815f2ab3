//! Decides which items of abridged summaries can be compared.

use crate::items::ItemRow;
use crate::summary::{Floor, ProfileSummary, small_items_key};
use analyzeme::Row;
use foldhash::{HashMap, HashSet};

/// Decides which items of several summaries can be compared one by one.
///
/// An item near the floor may be kept in one summary and dropped from the next, which would look
/// like a change. So it gets its own row only if, in some summary, it exceeds twice the floor of
/// every summary of its crate that dropped it.
pub(super) struct ComparableItems<'a> {
    /// The comparable items of each crate that has an abridged summary.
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
            let mut floor = Row::default();
            (floor.self_time, floor.count) = (self_time, count);
            let floor = value(&floor);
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

    /// Returns the key under which `item`, which belongs to `profile`, is compared.
    pub(super) fn key<'i>(&self, profile: &ProfileSummary, item: &'i ItemRow) -> &'i str {
        let large = self.large.get(&*profile.crate_name);
        let is_small = large.is_some_and(|large| !large.contains(&*item.row.key));
        small_items_key(item.kind).filter(|_| is_small).unwrap_or(&item.row.key)
    }
}
