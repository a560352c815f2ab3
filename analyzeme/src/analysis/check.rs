//! Checks a profile for damage.

use super::walk::walk_with_fixes;
use super::{Needs, NestingFixes};
use crate::events::{Filter, ProfilingData};
use crate::finding::Finding;

impl ProfilingData {
    /// Returns everything that is wrong with the profile. The first call reads every event and
    /// string.
    ///
    /// ```
    /// # let mut builder = analyzeme::ProfilingDataBuilder::new();
    /// # builder.interval("Task", "a", 1, 0, 50, |_| {}).interval("Task", "b", 1, 20, 100, |_| {});
    /// # let data = builder.into_profiling_data();
    /// for finding in data.findings() {
    ///     eprintln!("warning: {finding}");
    /// }
    /// assert_eq!(data.findings()[0].kind, analyzeme::FindingKind::TangledIntervals);
    /// ```
    pub fn findings(&self) -> &[Finding] {
        self.all_findings.get_or_init(|| self.findings_in(&Filter::new()))
    }

    /// Returns what is wrong with the file and with the events that match `filter`. The names of
    /// other events are not read.
    pub fn findings_in(&self, filter: &Filter) -> Vec<Finding> {
        self.search(filter, Needs { whole_names: true, ..Needs::LABELS })
    }

    /// Like [`findings_in`](Self::findings_in), but checks only the labels of intervals, not all
    /// names.
    pub fn findings_in_intervals(&self, filter: &Filter) -> Vec<Finding> {
        self.search(filter, Needs::LABELS)
    }

    fn search(&self, filter: &Filter, needs: Needs) -> Vec<Finding> {
        let walked = walk_with_fixes(self, filter, needs, &NestingFixes::default(), ());
        self.findings_with(walked.found.faults)
    }
}
