//! What is behind a change in a total.

use super::items::ComparableItems;
use super::measure::{Measured, sizes};
use super::row_key::RowKey;
use super::runs::Runs;
use super::settings::ChangedSetting;
use crate::error::BuildError;
use crate::metric::Metric;
use crate::summary::{KeptCause, ProfileSummary};
use analyzeme::unstable::OwnerKind;
use analyzeme::{Diff, DiffRow, Row, Spread, only_waits};
use foldhash::HashMap;
use serde::Serialize;

const ROWS: usize = 5;

/// The few crates, labels and items that grew most, largest change first. If the total fell, they
/// are those that fell most.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Growth {
    /// By crate.
    pub crates: Vec<Grown>,
    /// By label, if the metric is known for labels. For sizes, they are those of artifacts.
    pub labels: Vec<Grown>,
    /// By item, likewise, if every profile was summarised by item or its summary has kept them.
    pub items: Vec<Grown>,
    /// The causes that only the costlier side's summaries have kept.
    pub causes: Vec<KeptCause>,
    /// What differs besides the code, and may explain it all.
    pub settings: Vec<ChangedSetting>,
}

/// One row of a [`Growth`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Grown {
    /// Its name.
    pub key: String,
    /// For an item of the workspace, its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The median of the base.
    pub before: u64,
    /// The median of the change.
    pub after: u64,
}

impl Growth {
    /// It is an error if a side lacks `metric`.
    pub fn of(metric: Metric, base: &Runs, change: &Runs) -> Result<Self, BuildError> {
        let median = |side: &Runs| side.totals(metric).map(|totals| Spread::of(totals).median);
        let has_grown = median(change)? >= median(base)?;
        let moved = |rows: &dyn Fn(&ProfileSummary) -> Vec<Measured<'_>>| -> Vec<Grown> {
            let rows = Diff::between(&base.measure(false, rows), &change.measure(false, rows))
                .rows
                .into_iter();
            let follows = |row: &DiffRow<RowKey>| {
                row.value.delta() != 0 && (row.value.delta() > 0) == has_grown
            };
            let grown = |DiffRow { key, value, .. }: DiffRow<RowKey>| Grown {
                key: key.to_string(),
                location: None,
                before: value.before.median,
                after: value.after.median,
            };
            rows.filter(follows).take(ROWS).map(grown).collect()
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
                work.map(|item| Measured {
                    name: comparable.key(profile, item),
                    value: value(&item.row),
                    count: 0,
                })
                .collect()
            });
            let items = costlier.profiles().flat_map(|profile| &profile.items);
            let places: HashMap<_, _> = items.map(|it| (&it.row.key, &it.location)).collect();
            for item in &mut growth.items {
                item.location = places.get(&item.key).and_then(|&place| place.clone());
            }
        }
        Ok(growth)
    }
}

/// Those that every run of `side` has, and none of `other`. A cause near its threshold comes and goes.
fn causes_only_of(side: &Runs, other: &Runs) -> Vec<KeptCause> {
    // Items and causes have been kept for as long. Without them, every cause would look new.
    let predates_causes = |profile: &ProfileSummary| profile.items.is_empty();
    if other.profiles().any(predates_causes) {
        return Vec::new();
    }
    let mut causes = side.profiles().next().map(|it| it.facts.causes.clone()).unwrap_or_default();
    causes.retain(|cause| {
        let has =
            |profile: &ProfileSummary| profile.facts.causes.iter().any(|it| it.is_same(cause));
        side.profiles().all(has) && !other.profiles().any(has)
    });
    causes.truncate(ROWS);
    causes
}
