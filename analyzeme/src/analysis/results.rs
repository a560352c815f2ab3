//! Other views of [`Row`]: upstream's, as its JSON files hold them, and those with fewer fields.

use super::{Row, Timeline};
use crate::finding::Finding;
use crate::rustc::Phases;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// A profile's totals by label.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnalysisResults {
    /// One row for each label, by falling self time and then by label.
    pub query_data: Vec<QueryData>,
    /// One row for each label of an `ArtifactSize` integer, by label.
    #[serde(default)]
    pub artifact_sizes: Vec<ArtifactSize>,
    /// Over all thread ids, the last end less the first start. Idle gaps are in it, so it is
    /// neither CPU time nor wall time; [`Timeline`](crate::Timeline) has those apart.
    pub total_time: Duration,
}

/// The totals of one label: upstream's view of a [`Row`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueryData {
    /// The label, without arguments.
    pub label: String,
    /// The sum of its intervals' durations. A recursive label counts once for each level.
    pub time: Duration,
    /// The time in its intervals and in none of their children.
    pub self_time: Duration,
    /// How often it ran as a query or a generic activity.
    pub number_of_cache_misses: usize,
    /// How often it was answered from memory.
    pub number_of_cache_hits: usize,
    /// How often it ran.
    pub invocation_count: usize,
    /// The time spent waiting for it to finish on another thread.
    pub blocked_time: Duration,
    /// The time spent loading its results from the incremental cache.
    pub incremental_load_time: Duration,
    /// The time spent hashing its results.
    #[serde(default)]
    pub incremental_hashing_time: Duration,
}

impl QueryData {
    /// A row of zeros.
    pub fn new(label: String) -> QueryData {
        QueryData { label, ..QueryData::default() }
    }
}

/// Converts to nanoseconds, and saturates.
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

/// Upstream does not count recursion once, so the total time is the summed time.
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

/// The size of one sort of thing that the compiler wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArtifactSize {
    /// The sort, such as `object_file`.
    pub label: String,
    /// The sum of the sizes.
    pub value: u64,
}

impl ArtifactSize {
    /// A size of zero.
    pub fn new(label: String) -> ArtifactSize {
        ArtifactSize { label, value: 0 }
    }
}

/// What one pass over a profile finds out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// One row for each label, by falling self time and then by label.
    pub rows: Vec<LabelSummary>,
    /// The sums of the `ArtifactSize` integers, by label.
    pub artifact_sizes: Vec<ArtifactSize>,
    /// When the threads were at work. A filter's kinds and labels do not narrow it.
    pub timeline: Timeline,
    /// The rows' self times by stage, for a profile with rustc's queries in it.
    pub phases: Option<Phases>,
    /// The damage that bears on these numbers. [`findings`](crate::ProfilingData::findings) also
    /// reads arguments.
    pub findings: Vec<Finding>,
}

/// One label of a [`Summary`]: a view of a [`Row`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LabelSummary {
    /// The totals that upstream gives.
    pub data: QueryData,
    /// The time inside its intervals, with recursion counted once.
    pub total_time: u64,
}

impl Summary {
    /// The part of the summary that upstream gives.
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
