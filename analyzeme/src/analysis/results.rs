//! Views of [`Row`]: upstream's types, which also define its JSON files, and the summary.

use super::{Row, Timeline};
use crate::finding::Finding;
use crate::rustc::Phases;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// A profile's totals by label.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnalysisResults {
    /// One row for each label, sorted by descending self time and then by label.
    pub query_data: Vec<QueryData>,
    /// One row for each label of an `ArtifactSize` integer, sorted by label.
    #[serde(default)]
    pub artifact_sizes: Vec<ArtifactSize>,
    /// The sum over all threads of the time from the first start to the last end. It includes idle
    /// gaps, so it is neither CPU time nor wall time. [`Timeline`] reports those
    /// separately.
    pub total_time: Duration,
}

/// The totals of one label: upstream's view of a [`Row`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueryData {
    /// The label, without arguments.
    pub label: String,
    /// The sum of the intervals' durations. A recursive label counts once for each level.
    pub time: Duration,
    /// The time in the intervals, excluding their children.
    pub self_time: Duration,
    /// The number of runs as a query or a generic activity.
    pub number_of_cache_misses: usize,
    /// The number of times the result came from the in-memory cache.
    pub number_of_cache_hits: usize,
    /// The number of runs.
    pub invocation_count: usize,
    /// The time spent waiting for another thread to finish the query.
    pub blocked_time: Duration,
    /// The time spent loading results from the incremental cache.
    pub incremental_load_time: Duration,
    /// The time spent hashing results.
    #[serde(default)]
    pub incremental_hashing_time: Duration,
}

impl QueryData {
    /// Creates a row of zeros.
    pub fn new(label: String) -> QueryData {
        QueryData { label, ..QueryData::default() }
    }
}

/// Converts `duration` to nanoseconds, saturating at `u64::MAX`.
pub fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl From<Row> for QueryData {
    fn from(row: Row) -> Self {
        let size = |count: u64| count.try_into().unwrap_or(usize::MAX);
        Self {
            label: row.key,
            time: Duration::from_nanos(row.summed_time),
            self_time: Duration::from_nanos(row.self_time),
            number_of_cache_misses: size(row.cache_misses),
            number_of_cache_hits: size(row.cache_hits),
            invocation_count: size(row.count),
            blocked_time: Duration::from_nanos(row.blocked_time),
            incremental_load_time: Duration::from_nanos(row.load_time),
            incremental_hashing_time: Duration::from_nanos(row.hashing_time),
        }
    }
}

/// Upstream counts each level of a recursion, so the total time is the summed time here.
impl From<&QueryData> for Row {
    fn from(data: &QueryData) -> Self {
        Self {
            self_time: nanos(data.self_time),
            total_time: nanos(data.time),
            count: data.invocation_count as u64,
            cache_hits: data.number_of_cache_hits as u64,
            cache_misses: data.number_of_cache_misses as u64,
            summed_time: nanos(data.time),
            blocked_time: nanos(data.blocked_time),
            load_time: nanos(data.incremental_load_time),
            hashing_time: nanos(data.incremental_hashing_time),
            ..Self::new(data.label.clone())
        }
    }
}

/// The total size of one kind of compiler output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArtifactSize {
    /// The kind of output, such as `object_file`.
    pub label: String,
    /// The sum of the sizes.
    pub value: u64,
}

impl ArtifactSize {
    /// Creates an entry of size zero.
    pub fn new(label: String) -> ArtifactSize {
        ArtifactSize { label, value: 0 }
    }
}

/// The result of [`ProfilingData::summary`](crate::ProfilingData::summary).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// One row for each label, sorted by descending self time and then by label.
    pub rows: Vec<LabelSummary>,
    /// The sums of the `ArtifactSize` integers, by label.
    pub artifact_sizes: Vec<ArtifactSize>,
    /// When each thread was busy. The filter's kinds and labels do not apply to this.
    pub timeline: Timeline,
    /// The rows' self times by compiler phase, if the profile has rustc's queries.
    pub phases: Option<Phases>,
    /// The damage that affects these numbers. [`findings`](crate::ProfilingData::findings) also
    /// checks arguments.
    pub findings: Vec<Finding>,
}

/// One label of a [`Summary`]: a view of a [`Row`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LabelSummary {
    /// The totals that upstream reports.
    pub data: QueryData,
    /// The time inside the label's intervals, with recursion counted once.
    pub total_time: u64,
}

impl Summary {
    /// Converts the summary to upstream's result type.
    pub fn into_results(self) -> AnalysisResults {
        AnalysisResults {
            query_data: self.rows.into_iter().map(|row| row.data).collect(),
            artifact_sizes: self.artifact_sizes,
            total_time: Duration::from_nanos(self.timeline.thread_time()),
        }
    }
}

impl From<Row> for LabelSummary {
    fn from(row: Row) -> Self {
        Self { total_time: row.total_time, data: row.into() }
    }
}
