//! The totals of a group of intervals.

use super::Durations;
use foldhash::HashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::hash::Hash;

/// The totals of the intervals that share a key, such as a label, an item or a crate. Times are in
/// the unit of the profile's [counter](crate::CounterInfo).
///
/// [`QueryData`](crate::QueryData) and [`LabelSummary`](crate::LabelSummary) are views of this
/// type. Only the first five fields and `durations` are serialized.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row<K = String> {
    /// The key that the intervals share.
    pub key: K,
    /// The time in the intervals, excluding their children.
    pub self_time: u64,
    /// The time inside the intervals, with recursion counted once.
    pub total_time: u64,
    /// The number of intervals. Rows by label do not count those that only wait, load or hash.
    pub count: u64,
    /// The number of in-memory query cache hits. Set only in rows by label and by crate.
    pub cache_hits: u64,
    /// The number of intervals that are queries or generic activities.
    #[serde(skip)]
    pub cache_misses: u64,
    /// The sum of the durations, excluding hashing. Recursion counts once for each level.
    #[serde(skip)]
    pub summed_time: u64,
    /// The time spent waiting for a query on another thread.
    #[serde(skip)]
    pub blocked_time: u64,
    /// The time spent loading results from the incremental cache.
    #[serde(skip)]
    pub load_time: u64,
    /// The time spent hashing results.
    #[serde(skip)]
    pub hashing_time: u64,
    /// The shortest duration. Not stored in a saved summary.
    #[serde(skip)]
    pub shortest: Option<u64>,
    /// The longest duration. Not stored in a saved summary.
    #[serde(skip)]
    pub longest: Option<u64>,
    /// Histogram of interval durations. `None` unless [`Filter::keeping_durations`](crate::Filter::keeping_durations) was set.
    #[serde(flatten)]
    pub durations: Option<Box<Durations>>,
}

impl<K> Row<K> {
    /// Creates a row of zeros.
    pub fn new(key: K) -> Self {
        Row::<()>::default().with_key(key)
    }

    /// Returns the same costs under another key.
    pub fn with_key<Other>(&self, key: Other) -> Row<Other> {
        Row {
            key,
            self_time: self.self_time,
            total_time: self.total_time,
            count: self.count,
            cache_hits: self.cache_hits,
            cache_misses: self.cache_misses,
            summed_time: self.summed_time,
            blocked_time: self.blocked_time,
            load_time: self.load_time,
            hashing_time: self.hashing_time,
            shortest: self.shortest,
            longest: self.longest,
            durations: self.durations.clone(),
        }
    }

    /// Adds the costs of `other`. The total time stays exact if the two rows never overlap on a
    /// thread, as with rows of different profiles.
    pub fn add<Other>(&mut self, other: &Row<Other>) {
        for (sum, more) in [
            (&mut self.self_time, other.self_time),
            (&mut self.total_time, other.total_time),
            (&mut self.count, other.count),
            (&mut self.cache_hits, other.cache_hits),
            (&mut self.cache_misses, other.cache_misses),
            (&mut self.summed_time, other.summed_time),
            (&mut self.blocked_time, other.blocked_time),
            (&mut self.load_time, other.load_time),
            (&mut self.hashing_time, other.hashing_time),
        ] {
            *sum = sum.saturating_add(more);
        }
        self.shortest = self.shortest.into_iter().chain(other.shortest).min();
        self.longest = self.longest.max(other.longest);
        Durations::join(&mut self.durations, other.durations.as_deref());
    }
}

impl<K: Ord> Row<K> {
    /// [Adds](Self::add) up the rows of each key, and sorts them by descending self time and then
    /// by key.
    pub fn merge(rows: impl IntoIterator<Item = Self>) -> Vec<Self>
    where
        K: Hash,
    {
        let mut sums = HashMap::<K, Row<()>>::default();
        for row in rows {
            let cost = row.with_key(());
            sums.entry(row.key).or_default().add(&cost);
        }
        let mut rows: Vec<_> = sums.into_iter().map(|(key, sum)| sum.with_key(key)).collect();
        Self::sort(&mut rows);
        rows
    }

    pub(crate) fn sort(rows: &mut [Self]) {
        // Rows are large, and `sort_by_cached_key` moves each only about once.
        rows.sort_by_cached_key(|row| Reverse(row.self_time));
        for ties in rows.chunk_by_mut(|a, b| a.self_time == b.self_time) {
            ties.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        }
    }
}
