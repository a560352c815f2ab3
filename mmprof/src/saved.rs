//! The JSON summary: upstream's, with more keys beside. Either can be read back.

use crate::build::RustcStats;
use analyzeme::{
    AnalysisResults, ArtifactSize, CounterInfo, Finding, Metadata, OpenInterval, Phases, QueryData,
    Summary, Timeline,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedSummary {
    #[serde(flatten)]
    pub results: AnalysisResults,
    #[serde(default)]
    pub counter: CounterInfo,
    #[serde(default, rename = "crate", skip_serializing_if = "Option::is_none")]
    pub crate_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Metadata>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeline: Option<Timeline>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phases: Option<Phases>,
    /// Each label's time with recursion counted once.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub total_times: BTreeMap<String, u64>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub open_intervals: Vec<OpenInterval>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rustc: Option<RustcStats>,
    /// The parts of a summary of several profiles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<SavedSummary>,
}

pub fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl SavedSummary {
    fn bare(results: AnalysisResults, counter: CounterInfo) -> Self {
        Self {
            results,
            counter,
            crate_name: None,
            metadata: None,
            timeline: None,
            phases: None,
            total_times: BTreeMap::new(),
            findings: Vec::new(),
            open_intervals: Vec::new(),
            rustc: None,
            profiles: Vec::new(),
        }
    }

    pub fn new(summary: Summary, metadata: &Metadata, counter: &CounterInfo) -> Self {
        Self {
            metadata: Some(metadata.clone()),
            timeline: Some(summary.timeline.clone()),
            phases: summary.phases,
            total_times: summary
                .rows
                .iter()
                .map(|row| (row.data.label.clone(), row.total_time))
                .collect(),
            findings: summary.findings.clone(),
            ..Self::bare(summary.into_results(), counter.clone())
        }
    }

    /// One summary as it is, or the sum of several with its parts.
    pub fn merged(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let mut rows = BTreeMap::<&str, QueryData>::new();
        let mut sizes = BTreeMap::<&str, u64>::new();
        let mut total_time = Duration::ZERO;
        for AnalysisResults { query_data, artifact_sizes, total_time: time } in
            parts.iter().map(|part| &part.results)
        {
            total_time = total_time.saturating_add(*time);
            for row in query_data {
                add_row(
                    rows.entry(&row.label).or_insert_with(|| QueryData::new(row.label.clone())),
                    row,
                );
            }
            for size in artifact_sizes {
                let sum = sizes.entry(&size.label).or_default();
                *sum = sum.saturating_add(size.value);
            }
        }
        let mut query_data: Vec<_> = rows.into_values().collect();
        query_data.sort_by_key(|row| std::cmp::Reverse(row.self_time));
        let artifact_sizes = sizes
            .into_iter()
            .map(|(label, value)| ArtifactSize { label: label.to_owned(), value })
            .collect();
        let counter = parts.first().map(|part| part.counter.clone()).unwrap_or_default();
        let phases = parts.iter().filter_map(|part| part.phases).reduce(|sum, phases| sum + phases);
        Self {
            phases,
            profiles: parts,
            ..Self::bare(AnalysisResults { query_data, artifact_sizes, total_time }, counter)
        }
    }

    /// The inverse of [`Self::merged`].
    pub fn into_parts(self) -> Vec<Self> {
        if self.profiles.is_empty() { vec![self] } else { self.profiles }
    }
}

fn add_row(sum: &mut QueryData, row: &QueryData) {
    macro_rules! add {
        ($($field:ident),*) => { $(sum.$field = sum.$field.saturating_add(row.$field);)* };
    }
    add!(time, self_time, blocked_time, incremental_load_time, incremental_hashing_time);
    add!(invocation_count, number_of_cache_hits, number_of_cache_misses);
}
