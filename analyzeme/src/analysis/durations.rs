//! Percentiles in bounded memory.
//!
//! A profile can have a million rows, most with a few durations. A dense histogram, such as
//! `hdrhistogram`'s, takes kilobytes for each, so this one keeps only the buckets that are used.

use serde::ser::{Serialize, SerializeMap, Serializer};

/// Each power of two is divided into `2^PRECISION_BITS` buckets.
const PRECISION_BITS: u32 = 7;

/// A histogram of the durations in a [`Row`](crate::Row). It uses at most 120 KiB, and serializes
/// as `min`, `p50`, `p99` and `max`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Durations {
    min: u64,
    max: u64,
    /// Sorted by `lowest`.
    buckets: Vec<Bucket>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Bucket {
    lowest: u64,
    count: u64,
}

fn bucket_width(duration: u64) -> u64 {
    1 << (duration | 1).ilog2().saturating_sub(PRECISION_BITS)
}

impl Durations {
    fn empty() -> Box<Self> {
        Box::new(Self { min: u64::MAX, max: 0, buckets: Vec::new() })
    }

    #[inline(never)]
    pub(crate) fn record(all: &mut Option<Box<Self>>, duration: u64) {
        let all = all.get_or_insert_with(Self::empty);
        (all.min, all.max) = (all.min.min(duration), all.max.max(duration));
        all.fill(Bucket { lowest: duration & !(bucket_width(duration) - 1), count: 1 });
    }

    pub(crate) fn join(all: &mut Option<Box<Self>>, more: Option<&Self>) {
        let Some(more) = more else { return };
        let all = all.get_or_insert_with(Self::empty);
        (all.min, all.max) = (all.min.min(more.min), all.max.max(more.max));
        for bucket in &more.buckets {
            all.fill(*bucket);
        }
    }

    fn fill(&mut self, more: Bucket) {
        match self.buckets.binary_search_by_key(&more.lowest, |bucket| bucket.lowest) {
            Ok(position) => self.buckets[position].count += more.count,
            Err(position) => self.buckets.insert(position, more),
        }
    }

    /// Returns the exact shortest duration.
    pub fn min(&self) -> u64 {
        self.min
    }

    /// Returns the exact longest duration.
    pub fn max(&self) -> u64 {
        self.max
    }

    /// Returns the duration at the percentile `percent`, by nearest rank, to within 0.4%.
    pub fn percentile(&self, percent: f64) -> u64 {
        let count: u64 = self.buckets.iter().map(|bucket| bucket.count).sum();
        let rank = (percent * count as f64 / 100.0).ceil() as u64;
        if rank <= 1 {
            return self.min;
        }
        let mut seen = 0;
        for bucket in &self.buckets {
            seen += bucket.count;
            if seen >= rank && rank < count {
                return (bucket.lowest + bucket_width(bucket.lowest) / 2).clamp(self.min, self.max);
            }
        }
        self.max
    }
}

impl Serialize for Durations {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(4))?;
        map.serialize_entry("min", &self.min)?;
        map.serialize_entry("p50", &self.percentile(50.0))?;
        map.serialize_entry("p99", &self.percentile(99.0))?;
        map.serialize_entry("max", &self.max)?;
        map.end()
    }
}
