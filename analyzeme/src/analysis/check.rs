//! The search for all damage.

use super::Needs;
use super::walk::walk_untangling;
use crate::events::{Filter, ProfilingData};
use crate::finding::Finding;
use foldhash::HashSet;

impl ProfilingData {
    /// Everything that is wrong with the profile. The first call reads every event and string.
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
        self.all_findings.get_or_init(|| {
            let needs = Needs { whole_names: true, ..Needs::LABELS };
            let walked = walk_untangling(self, &Filter::new(), needs, &HashSet::default(), ());
            self.findings_with(walked.faults)
        })
    }
}
