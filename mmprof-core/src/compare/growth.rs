//! Breaks down a change in a total.

use super::dependencies::Paired;
use super::items::ComparableItems;
use super::measure::{Measured, sizes};
use super::row_key::RowKey;
use super::runs::Runs;
use super::settings::ChangedSetting;
use crate::error::BuildError;
use crate::metric::Metric;
use crate::summary::{KeptCause, ProfileSummary, is_small_items_key};
use analyzeme::unstable::OwnerKind;
use analyzeme::{Diff, DiffRow, Row, Spread, only_waits};
use foldhash::HashMap;
use serde::Serialize;

const ROWS: usize = 5;

/// The few crates, labels and items that grew most, largest change first. If the total fell, these
/// are the ones that fell most.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Growth {
    /// The changes by crate.
    pub crates: Vec<Grown>,
    /// The changes by label, if the metric is known per label. For sizes, the labels are artifacts.
    pub labels: Vec<Grown>,
    /// The changes by item, if the metric is known per item and every summary has items.
    pub items: Vec<Grown>,
    /// The causes that appear only in the more expensive side's summaries.
    pub causes: Vec<KeptCause>,
    /// Recording settings that differ, and that may explain the whole change.
    pub settings: Vec<ChangedSetting>,
}

/// One row of a [`Growth`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Grown {
    /// The name of the crate, label or item.
    pub key: String,
    /// The source location, for an item in the workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The median of the base.
    pub before: u64,
    /// The median of the change.
    pub after: u64,
}

impl Grown {
    pub(super) fn of(DiffRow { key, value, .. }: &DiffRow<RowKey>) -> Self {
        Self {
            key: key.to_string(),
            location: None,
            before: value.before.median,
            after: value.after.median,
        }
    }
}

impl Growth {
    /// Breaks down the change from `base` to `change`. Fails if a side lacks `metric`.
    pub fn of(metric: Metric, base: &Runs, change: &Runs) -> Result<Self, BuildError> {
        let Paired { base, change, .. } = Paired::new(base, change);
        Self::without_dependencies(metric, &base, &change)
    }

    /// Breaks down the change in the sides' own [totals](Runs::totals).
    pub(crate) fn without_dependencies(
        metric: Metric,
        base: &Runs,
        change: &Runs,
    ) -> Result<Self, BuildError> {
        let median = |side: &Runs| side.totals(metric).map(|totals| Spread::of(totals).median);
        let has_grown = median(change)? >= median(base)?;
        let moved = |rows: &dyn Fn(&ProfileSummary) -> Vec<Measured<'_>>| -> Vec<Grown> {
            let rows = Diff::between(&base.measure(false, rows), &change.measure(false, rows))
                .rows
                .into_iter();
            let follows = |row: &DiffRow<RowKey>| {
                row.value.delta() != 0 && (row.value.delta() > 0) == has_grown
            };
            rows.filter(follows).take(ROWS).map(|row| Grown::of(&row)).collect()
        };
        let (cheaper, costlier) = if has_grown { (base, change) } else { (change, base) };
        let mut growth = Self {
            crates: moved(&|profile| vec![Measured::of_crate(metric, profile)]),
            causes: causes_only_of(costlier, cheaper),
            settings: base.settings_changed_in(change),
            ..Self::default()
        };
        let Some(value) = metric.in_rows(base.counter()) else {
            if metric == Metric::Size {
                growth.labels = moved(&|profile| sizes(profile).collect());
            }
            return Ok(growth);
        };

        growth.labels = moved(&|profile| {
            let is_work = |row: &&Row| !(profile.may_be_of_rustc() && only_waits(&row.key));
            profile
                .labels
                .iter()
                .filter(is_work)
                .map(|row| Measured { name: &row.key, value: value(row), count: 0 })
                .collect()
        });
        let profiles = base.profiles().chain(change.profiles());
        if profiles.clone().all(|profile| !profile.items.is_empty()) {
            let comparable = ComparableItems::of(profiles, value);
            growth.items = moved(&|profile| {
                let is_work = |kind| !matches!(kind, OwnerKind::Waiting | OwnerKind::Profiler);
                let work = profile.items.iter().filter(|item| is_work(item.kind));
                let measured = work.map(|item| Measured {
                    name: comparable.key(profile, item),
                    value: value(&item.row),
                    count: 0,
                });
                // The sum of the small items names no code to look at.
                measured.filter(|it| !is_small_items_key(it.name)).collect()
            });
            let items = costlier.profiles().flat_map(|profile| &profile.items);
            let locations: HashMap<_, _> = items.map(|it| (&it.row.key, &it.location)).collect();
            for item in &mut growth.items {
                item.location = locations.get(&item.key).and_then(|&location| location.clone());
            }
        }
        Ok(growth)
    }
}

/// Returns the causes that are in every run of `side` and in no run of `other`. A cause near its
/// threshold can appear in only some runs.
fn causes_only_of(side: &Runs, other: &Runs) -> Vec<KeptCause> {
    // A summary without items also predates causes, so every cause would look new.
    let predates_causes = |profile: &ProfileSummary| profile.items.is_empty();
    if other.profiles().any(predates_causes) {
        return Vec::new();
    }
    let mut causes = side.profiles().next().map(|it| it.facts.causes.clone()).unwrap_or_default();
    causes.retain(|cause| {
        let has =
            |profile: &ProfileSummary| profile.facts.causes.iter().any(|it| it.is_same(cause));
        side.profiled().all(has) && !other.profiles().any(has)
    });
    causes.truncate(ROWS);
    causes
}
