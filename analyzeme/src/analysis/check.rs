//! The search for all damage.

use super::summary::Summarizer;
use super::walk::walk;
use crate::events::RawEvents;
use crate::finding::EventFaults;
use crate::strings::Fault;
use crate::{Filter, Finding, ProfilingData};
use measureme::StringId;
use rustc_hash::FxHashMap;

/// Bounds the memory for a profile in which every event has a string of its own.
const MAX_REMEMBERED_IDS: usize = 1 << 21;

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
            let everything = Filter::new();
            let mut walked =
                walk(self, &everything, || Summarizer::<false>::new(self, &everything));
            self.findings_with(
                walked.faults.merge(walked.visitor.take_faults()).merge(self.string_faults()),
            )
        })
    }

    fn string_faults(&self) -> EventFaults {
        let strings = self.strings();
        let mut faults = EventFaults::default();
        let mut known = FxHashMap::<u64, Option<Fault>>::default();
        for event in RawEvents::new(self) {
            if known.len() > MAX_REMEMBERED_IDS {
                known.clear();
            }
            let mut fault_of =
                |id: StringId| *known.entry(id.as_u64()).or_insert_with(|| strings.text(id).err());
            if let Some(fault) = fault_of(event.raw.event_id.to_string_id())
                .or_else(|| fault_of(event.raw.event_kind))
            {
                faults.note(fault.finding(), event.index);
            }
        }
        faults
    }
}
