//! The totals of a whole build.

use super::incomplete::Incomplete;
use super::profile::ProfileSummary;
use crate::by::By;
use crate::error::{BuildError, ensure_same_counter};
use crate::items::ItemRow;
use crate::recording::Status;
use analyzeme::unstable::nanos;
use analyzeme::{
    AnalysisResults, ArtifactSize, CounterInfo, GaugeRow, Phases, QueryData, Row, SpanRow,
};
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

/// The totals of a [`Build`](crate::Build). It serializes as a saved summary, which a build can
/// take as an input in place of the profiles.
#[derive(Debug)]
#[non_exhaustive]
pub struct BuildSummary {
    /// What the rows are keyed by.
    pub by: By,
    /// What all times are measured in.
    pub counter: CounterInfo,
    /// Each profile's totals, in the order of the inputs.
    pub profiles: Vec<ProfileSummary>,
    /// Why some inputs are not in the totals.
    pub skipped: Vec<BuildError>,
}

impl BuildSummary {
    pub(crate) fn new(
        by: By,
        mut profiles: Vec<ProfileSummary>,
        skipped: Vec<BuildError>,
    ) -> Result<Self, BuildError> {
        // Cargo's probes of rustc are not part of a build.
        let is_probe = |profile: &ProfileSummary| profile.crate_name == "___";
        if !profiles.iter().all(is_probe) {
            profiles.retain(|profile| !is_probe(profile));
        }
        let counter = profiles.first().map(|first| first.counter.clone()).unwrap_or_default();
        for profile in &profiles {
            ensure_same_counter(&counter, &profile.counter)?;
        }
        Ok(Self { by, counter, profiles, skipped })
    }

    /// Returns the merged rows of all profiles, by descending self time and then by key. Thread ids
    /// mean nothing across processes, so with several profiles each is prefixed with its crate.
    pub fn rows(&self) -> Vec<Row> {
        if let [only] = self.profiles.as_slice() {
            return only.rows().to_vec();
        }
        let names_crate = self.by == By::Thread;
        Row::merge(self.profiles.iter().flat_map(|it| it.rows_among_others(names_crate)))
    }

    /// Returns the [rows](Self::rows) of a summary [by item](By::Item), with each item's details.
    ///
    /// A recording gives the names as written in the source, their locations, and LLVM's time. A
    /// bare profile has only an impl's number, and often its trait: `app::<impl Display #2>::fmt`.
    pub fn items(&self) -> Vec<ItemRow> {
        ItemRow::merge(self.profiles.iter().flat_map(|profile| &profile.items))
    }

    /// Returns the async spans of all profiles, merged, by descending time and then by key.
    pub fn spans(&self) -> Vec<SpanRow> {
        SpanRow::merge(self.profiles.iter().flat_map(|profile| &profile.spans))
    }

    /// Returns the gauges of all profiles, merged, in order of label.
    pub fn gauges(&self) -> Vec<GaugeRow> {
        GaugeRow::merge(self.profiles.iter().flat_map(|profile| &profile.gauges))
    }

    /// Returns true if every input was read, has no findings, and comes from a build that finished.
    pub fn is_complete(&self) -> bool {
        self.why_incomplete().is_none()
    }

    /// Returns why it is not [complete](Self::is_complete).
    pub fn why_incomplete(&self) -> Option<Incomplete> {
        let of_profile = |profile: &ProfileSummary| {
            let has_status = |status| profile.coverages.iter().any(|it| it.status == status);
            if profile.facts.is_outdated {
                Some(Incomplete::Outdated)
            } else if has_status(Status::Interrupted) {
                Some(Incomplete::Interrupted)
            } else if has_status(Status::Failed)
                || profile.stats.as_ref().is_some_and(|it| !it.succeeded)
            {
                Some(Incomplete::Failed)
            } else {
                (profile.facts.cut_short || !profile.findings.is_empty())
                    .then_some(Incomplete::Damaged)
            }
        };
        let skipped = self.skipped.first().map(|_| Incomplete::Damaged);
        self.profiles.iter().filter_map(of_profile).chain(skipped).min()
    }

    /// Returns the self times by stage, if any profile is rustc's.
    pub fn phases(&self) -> Option<Phases> {
        self.profiles.iter().filter_map(|profile| profile.phases).reduce(|sum, more| sum + more)
    }

    /// Returns the time from the first start to the last end of any process, if the counter is wall
    /// time.
    pub fn wall_time(&self) -> Option<u64> {
        let mut moments = Vec::new();
        for profile in self.profiles.iter().filter(|_| self.counter.is_wall_time()) {
            let (Some(metadata), Some(timeline)) = (&profile.metadata, &profile.timeline) else {
                continue;
            };
            // Without metadata, a profile's start relative to the others is unknown.
            if self.profiles.len() == 1 || metadata.start_time != SystemTime::UNIX_EPOCH {
                let start = metadata.start_time.duration_since(SystemTime::UNIX_EPOCH).ok()?;
                let offsets = timeline.threads.iter().flat_map(|thread| [thread.start, thread.end]);
                moments.extend(offsets.map(|it| start.saturating_add(Duration::from_nanos(it))));
            }
        }
        Some(nanos(*moments.iter().max()? - *moments.iter().min()?))
    }

    /// Returns the artifact sizes of all profiles, summed by label.
    pub fn artifact_sizes(&self) -> Vec<ArtifactSize> {
        let mut sizes = BTreeMap::<&str, u64>::new();
        for size in self.profiles.iter().flat_map(|profile| &profile.artifact_sizes) {
            let sum = sizes.entry(&size.label).or_default();
            *sum = sum.saturating_add(size.value);
        }
        sizes
            .into_iter()
            .map(|(label, value)| ArtifactSize { label: label.into(), value })
            .collect()
    }

    /// Returns the totals by label, as upstream presents them.
    pub fn results(&self) -> AnalysisResults {
        if let [only] = self.profiles.as_slice() {
            return only.results();
        }
        let labels = Row::merge(self.profiles.iter().flat_map(|it| it.labels.iter().cloned()));
        let thread_time =
            self.profiles.iter().map(|it| it.thread_time).fold(0, u64::saturating_add);
        AnalysisResults {
            query_data: labels.into_iter().map(QueryData::from).collect(),
            artifact_sizes: self.artifact_sizes(),
            total_time: Duration::from_nanos(thread_time),
        }
    }
}

impl ProfileSummary {
    pub(crate) fn results(&self) -> AnalysisResults {
        AnalysisResults {
            query_data: self.labels.iter().cloned().map(QueryData::from).collect(),
            artifact_sizes: self.artifact_sizes.clone(),
            total_time: Duration::from_nanos(self.thread_time),
        }
    }
}
