//! The summary as upstream presents it, and as its JSON files hold it.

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

/// The totals of one label.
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
