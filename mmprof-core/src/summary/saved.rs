//! The JSON summary, which extends upstream's with more keys. `docs/formats.md` specifies it.

use super::build::BuildSummary;
use super::coverage::Coverage;
use super::kept::{BuildFacts, Floor, KeptCause, KeptItem, KeptItems};
use super::profile::ProfileSummary;
use crate::error::BuildError;
use crate::items::ItemRow;
use crate::recording::{CompilerStats, Input, earlier_run_of};
use crate::redact;
use analyzeme::unstable::nanos;
use analyzeme::{
    AnalysisResults, ArtifactSize, CounterInfo, Finding, GaugeRow, Metadata, OpenInterval, Phases,
    QueryData, Row, SpanRow, Timeline,
};
use serde::{Deserialize, Serialize, Serializer};
use std::collections::BTreeMap;
use std::time::Duration;

/// The format version. It increases only when a reader of the previous version would get a wrong
/// answer, and not for new keys or new kinds of finding.
const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    #[serde(skip_deserializing)]
    version: u64,
    query_data: Vec<QueryData>,
    #[serde(default)]
    artifact_sizes: Vec<ArtifactSize>,
    total_time: Duration,
    #[serde(default)]
    counter: CounterInfo,
    #[serde(rename = "crate", skip_serializing_if = "Option::is_none")]
    crate_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Metadata>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeline: Option<Timeline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    phases: Option<Phases>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    total_times: BTreeMap<String, u64>,
    #[serde(default)]
    findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    open_intervals: Vec<OpenInterval>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    spans: Vec<SpanRow>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    gauges: Vec<GaugeRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rustc: Option<CompilerStats>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    items: Vec<KeptItem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    item_floor: Option<Floor>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    causes: Vec<KeptCause>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    cut_short: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    filter: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    builds: Vec<Coverage>,
    /// The parts of a summary of several profiles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    profiles: Vec<Saved>,
}

impl Saved {
    fn bare(results: AnalysisResults, counter: &CounterInfo, phases: Option<Phases>) -> Self {
        Self {
            version: VERSION,
            query_data: results.query_data,
            artifact_sizes: results.artifact_sizes,
            total_time: results.total_time,
            counter: counter.clone(),
            phases,
            ..Self::default()
        }
    }

    fn of(profile: &ProfileSummary) -> Self {
        // What came from upstream's summary has no timeline, and its total times are only sums.
        let measured = profile.labels.iter().filter(|_| profile.timeline.is_some());
        let KeptItems { items, floor } = KeptItems::of(&profile.items, profile.item_floor);
        Self {
            items,
            item_floor: floor,
            causes: profile.facts.causes.clone(),
            cut_short: profile.facts.cut_short,
            run: profile.earlier_run,
            group: profile.group.clone(),
            filter: profile.filter.clone(),
            builds: profile.coverages.clone(),
            crate_name: Some(profile.crate_name.clone()),
            metadata: profile.metadata.clone(),
            timeline: profile.timeline.clone(),
            total_times: measured.map(|row| (row.key.clone(), row.total_time)).collect(),
            findings: profile.findings.clone(),
            open_intervals: profile.open_intervals.clone(),
            spans: profile.spans.clone(),
            gauges: profile.gauges.clone(),
            rustc: profile.stats.clone(),
            ..Self::bare(profile.results(), &profile.counter, profile.phases)
        }
    }

    fn into_summary(mut self, input: &Input) -> ProfileSummary {
        for cause in &mut self.causes {
            redact::paths_in(&mut cause.name);
            redact::paths_in(&mut cause.location);
        }
        let row = |data: &QueryData| {
            let mut row = Row::from(data);
            row.total_time = *self.total_times.get(&data.label).unwrap_or(&row.total_time);
            row
        };
        let crate_name = match &self.crate_name {
            Some(name) => input.qualify(name),
            None => input.crate_name(self.metadata.as_ref()),
        };
        let items = Vec::from_iter(self.items.into_iter().map(KeptItem::into_row));
        let mut summary = ProfileSummary {
            labels: Row::merge(self.query_data.iter().map(row)),
            counter: self.counter,
            metadata: self.metadata,
            stats: self.rustc,
            artifact_sizes: self.artifact_sizes,
            timeline: self.timeline,
            phases: self.phases,
            findings: self.findings,
            open_intervals: self.open_intervals,
            spans: self.spans,
            gauges: self.gauges,
            thread_time: nanos(self.total_time),
            items: ItemRow::merge(&items),
            item_floor: self.item_floor,
            facts: BuildFacts {
                causes: self.causes,
                cut_short: self.cut_short,
                is_outdated: false,
            },
            group: input.group().map(String::from).or(self.group),
            filter: self.filter,
            coverages: self.builds,
            earlier_run: self.run.or_else(|| earlier_run_of(input.path())),
            ..ProfileSummary::empty(input, crate_name)
        };
        summary.redact();
        summary
    }
}

impl Serialize for ProfileSummary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Saved::of(self).serialize(serializer)
    }
}

impl Serialize for BuildSummary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let [only] = self.profiles.as_slice() {
            return only.serialize(serializer);
        }
        let sum = Saved::bare(self.results(), &self.counter, self.phases());
        let profiles = self.profiles.iter().map(Saved::of).collect();
        Saved { profiles, spans: self.spans(), gauges: self.gauges(), ..sum }.serialize(serializer)
    }
}

/// Reads the profile summaries saved in `input`. Returns `None` if it is not JSON.
pub(crate) fn read(input: &Input) -> Result<Option<Vec<ProfileSummary>>, BuildError> {
    let newer = |version| BuildError::NewerSummary { origin: input.origin(), version };
    let invalid = |cause| BuildError::NotASummary { origin: input.origin(), cause };
    if CompilerStats::is_file_name(input.path())
        && let Ok(Some(stats)) = input.parse_versioned(VERSION, newer, invalid)
    {
        return Ok(Some(vec![of_process(input, stats)]));
    }
    let Some(saved) = input.parse_versioned::<Saved>(VERSION, newer, invalid)? else {
        return Ok(None);
    };
    let parts = if saved.profiles.is_empty() { vec![saved] } else { saved.profiles };
    Ok(Some(parts.into_iter().map(|part| part.into_summary(input)).collect()))
}

/// Creates the summary of a compiler that ran under an external profiler or counters.
fn of_process(input: &Input, stats: CompilerStats) -> ProfileSummary {
    let directory =
        input.path().parent().and_then(|directory| directory.file_name()).unwrap_or_default();
    let name = input.qualify(stats.crate_name.as_deref().unwrap_or(&directory.to_string_lossy()));
    ProfileSummary { stats: Some(stats), has_events: false, ..ProfileSummary::empty(input, name) }
}
