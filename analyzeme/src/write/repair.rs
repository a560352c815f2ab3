//! Rewrites the readable part of a profile as a well-formed file.

use crate::analysis::walk::find_nesting_fixes;
use crate::analysis::{SortKey, is_zeroed};
use crate::events::{EventRef, EventValue, Filter, ProfilingData, RawEvents};
use crate::finding::FindingKind;
use crate::strings::Strings;
use foldhash::HashMap;
use measureme::event_id::SEPARATOR_BYTE;
use measureme::format::index::{ALL_THREADS, IndexEntry};
use measureme::format::wide_event::{Values, WideEvent};
use measureme::format::writer::ProfileWriter;
use measureme::{EventId, RawEvent, StringId};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// What [`ProfilingData::repair`] kept, changed and lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RepairReport {
    /// Events in the new file.
    pub kept_events: u64,
    /// Events known to be lost. Truncation or an invalid page may have lost more.
    pub lost_events: u64,
    /// Intervals whose end was moved so that they nest.
    pub adjusted_intervals: u64,
    /// Events whose damaged name became `<unknown>` or `<invalid>`.
    pub lost_names: u64,
}

impl ProfilingData {
    /// Writes this profile as a version 9 file that upstream's tools read. Every self time and
    /// count stays the same.
    ///
    /// ```
    /// # let mut builder = analyzeme::ProfilingDataBuilder::new();
    /// # builder.interval("Task", "a", 1, 0, 50, |_| {}).interval("Task", "b", 1, 20, 100, |_| {});
    /// # let overlapping = builder.into_profiling_data();
    /// let mut bytes = Vec::new();
    /// assert_eq!(overlapping.repair(&mut bytes)?.adjusted_intervals, 1);
    /// assert!(analyzeme::ProfilingData::from_paged_buffer(bytes, None)?.findings().is_empty());
    /// # Ok::<(), Box<dyn std::error::Error + Send + Sync>>(())
    /// ```
    pub fn repair(&self, output: impl Write) -> io::Result<RepairReport> {
        let fixes = find_nesting_fixes(self, &Filter::new());
        let mut copier = Copier {
            writer: ProfileWriter::start(output, self.description.to_json().as_bytes())?,
            strings: self.strings(),
            copies: HashMap::default(),
            report: RepairReport::default(),
        };
        // By thread id, the moved intervals that are not yet written.
        let mut pending = BTreeMap::from_iter(fixes.iter().map(|(id, it)| (id, &it.keys[..])));

        // Instants and integers keep their order, on which the number of cache hits depends.
        for event in RawEvents::new(self) {
            let (index, raw) = (event.index, event.raw);
            match event.value() {
                _ if is_zeroed(&raw) => copier.report.lost_events += 1,
                _ if fixes.get(&raw.thread_id).is_some_and(|moved| moved.contains(index)) => {}
                EventValue::Interval { start, end } => {
                    let key = SortKey::as_recorded(index, start, end);
                    if let Some(pending) = pending.get_mut(&raw.thread_id) {
                        let due = pending.split_off(..pending.partition_point(|it| *it < key));
                        copier.moved_intervals(self, due.unwrap_or_default())?;
                    }
                    copier.interval(event, key.end)?;
                }
                EventValue::Instant(time) => copier.event(raw, Values::Instant(time))?,
                EventValue::Integer(value) => copier.event(raw, Values::Integer(value))?,
            }
        }
        pending.into_values().try_for_each(|keys| copier.moved_intervals(self, keys))?;
        for &thread_id in self.index().thread_names.keys() {
            if let Some(name) = self.thread_name(thread_id) {
                copier.writer.name_thread(thread_id, &name)?;
            }
        }
        if let Some(time) = self.index().last_time {
            copier.writer.mark(IndexEntry::last_time_mark(time))?;
        }
        // Keep these marks: a repair cannot restore what was never measured or stored.
        if let events @ 1.. = self.index().unmeasured_events {
            copier.writer.mark(IndexEntry::unmeasured_mark(events))?;
        }
        if let Some(events) = self.index().lost_events {
            copier.writer.mark(IndexEntry::lost_mark(events))?;
        }
        if self.index().had_pause {
            copier.writer.mark(IndexEntry::pause_mark())?;
        }
        if let Some(coverage) = self.ring_coverage() {
            for (&thread_id, &time) in
                coverage.threads.iter().chain([(&ALL_THREADS, &coverage.from)])
            {
                copier.writer.mark(IndexEntry::complete_from_mark(thread_id, time))?;
            }
        }
        copier.writer.finish(IndexEntry::close_mark())?;

        let lossy_kinds = [
            FindingKind::CutPage,
            FindingKind::CutEvent,
            FindingKind::ZeroedTail,
            FindingKind::LostEvents,
        ];
        let losses =
            self.container.findings.iter().filter(|finding| lossy_kinds.contains(&finding.kind));
        copier.report.lost_events = losses
            .map(|finding| finding.events)
            .fold(copier.report.lost_events, u64::saturating_add);
        Ok(copier.report)
    }
}

#[derive(Clone, Copy)]
struct CopiedString {
    id: StringId,
    is_damaged: bool,
}

struct Copier<'a, W> {
    writer: ProfileWriter<W>,
    strings: Strings<'a>,
    /// Keyed by the string's address in the old file.
    copies: HashMap<usize, CopiedString>,
    report: RepairReport,
}

impl<W: Write> Copier<'_, W> {
    fn moved_intervals(&mut self, data: &ProfilingData, keys: &[SortKey]) -> io::Result<()> {
        for key in keys {
            if let Some(event) = data.event(key.index) {
                self.interval(event, key.end)?;
            }
        }
        Ok(())
    }

    fn interval(&mut self, event: EventRef<'_>, end: u64) -> io::Result<()> {
        let start = event.value().first();
        if event.never_ended() {
            self.writer.mark_next_as_open()?;
        }
        self.report.adjusted_intervals +=
            u64::from(event.value() != EventValue::Interval { start, end });
        self.event(event.raw, Values::Interval { start, end })
    }

    fn event(&mut self, raw: RawEvent, values: Values) -> io::Result<()> {
        let kind = self.string(raw.event_kind)?;
        let name = self.string(raw.event_id.to_string_id())?;
        self.report.kept_events += 1;
        self.report.lost_names += u64::from(kind.is_damaged || name.is_damaged);
        let id = EventId::from_label(name.id);
        self.writer.event(WideEvent { kind: kind.id, id, thread_id: raw.thread_id, values })
    }

    fn string(&mut self, id: StringId) -> io::Result<CopiedString> {
        let Some(addr) = self.strings.addr_of(id) else {
            return Ok(CopiedString { id: StringId::INVALID, is_damaged: false });
        };
        if let Some(&copy) = self.copies.get(&addr) {
            return Ok(copy);
        }
        let text = self.strings.text(id);
        let is_damaged = text.is_err();
        let text = text.unwrap_or_else(|_| {
            let name = self.strings.name(id);
            [vec![name.label], name.args].concat().join(SEPARATOR_BYTE).into()
        });
        let copy = CopiedString { id: self.writer.string(text.as_bytes())?, is_damaged };
        self.copies.insert(addr, copy);
        Ok(copy)
    }
}
