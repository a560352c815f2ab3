//! An open profile.

use super::EventValue;
use crate::compression::Compression;
use crate::container::Container;
use crate::error::{Origin, ReadError};
use crate::finding::{EventFaults, Finding, FindingKind};
use crate::format::Version;
use crate::metadata::{CounterInfo, Description, Metadata};
use crate::ring_coverage::RingCoverage;
use crate::source::Source;
use crate::strings::{Labels, StringIndex, StringTable, Strings};
use measureme::stringtable::METADATA_STRING_ID;
use measureme::{Addr, PageTag, RawEvent, StringId};
use serde::Serialize;
use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

/// An open profile: its readable events, and [`findings`](Self::findings) about any damage.
pub struct ProfilingData {
    pub(crate) container: Container,
    table: StringTable,
    pub(crate) description: Description,
    compression: Option<Compression>,
    ring_bytes: Option<u64>,
    is_running: bool,
    pub(crate) all_findings: OnceLock<Vec<Finding>>,
    pub(crate) is_of_rustc: OnceLock<bool>,
}

/// How a profile is stored.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileInfo {
    /// The format version: 7, 8 or 9.
    pub version: u32,
    /// The compression format, if any.
    pub compression: Option<Compression>,
    /// The uncompressed size.
    pub bytes: u64,
    /// The number of complete pages.
    pub pages: u64,
    /// The size of the event stream.
    pub event_bytes: u64,
    /// The size of the string data.
    pub string_data_bytes: u64,
    /// The size of the string index.
    pub string_index_bytes: u64,
    /// Whether the profile was closed cleanly. `None` if its recorder, like upstream's, writes no
    /// close mark.
    pub finished: Option<bool>,
    /// How many finished events came from the mapped sink's side file, if one was read.
    pub recovered_events: Option<u64>,
    /// Whether the program was still running when the profile was opened. Known only with a side
    /// file or a ring.
    pub running: bool,
    /// The size of the file, if it is a ring. The other sizes are then those of a snapshot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ring_bytes: Option<u64>,
}

impl ProfilingData {
    pub(crate) fn decode(source: Source, origin: &Origin) -> Result<Self, ReadError> {
        let version = Version::of_file(&source.bytes, origin)?;
        let data = Self::assemble(source, version);
        if !data.container.has_pages() && !data.container.has(FindingKind::InvalidPage) {
            return Err(ReadError::Empty { origin: origin.clone() });
        }
        Ok(data)
    }

    pub(crate) fn assemble(source: Source, version: Version) -> Self {
        let mut container = Container::scan(source.bytes, version);
        let mut table = StringTable::read(&container);
        table.index.open_events.retain(|&event| event < container.events().len());
        let index = &table.index;
        let text = Strings::new(&container, &table).text(StringId::new(METADATA_STRING_ID));
        let description = text.ok().and_then(|text| Description::parse(&text));

        let is_explained =
            container.has(FindingKind::MissingStrings) || container.has(FindingKind::MissingIndex);
        let expects_close_mark =
            description.as_ref().is_some_and(|description| description.expects_close_mark);
        let offset = container.file.len() as u64;
        let present_if = |is_found: bool| is_found.then_some(0);
        let is_overwritten = index.ring_coverage.as_ref().is_some_and(|it| it.from > 0);
        for (kind, events) in [
            (FindingKind::DamagedCompression, present_if(source.is_partial)),
            (FindingKind::InvalidMetadata, present_if(description.is_none() && !is_explained)),
            (FindingKind::Unfinished, present_if(expects_close_mark && !index.has_close_mark)),
            (FindingKind::Overwritten, present_if(is_overwritten)),
            (FindingKind::Paused, present_if(index.had_pause)),
            (FindingKind::UnmeasuredEvents, Some(index.unmeasured_events).filter(|&it| it > 0)),
            (FindingKind::LostEvents, index.lost_events),
        ] {
            container.findings.extend(events.map(|events| Finding { kind, offset, events }));
        }
        if let Some(&first) = index.open_events.iter().min() {
            let (offset, count) = (container.event_offset(first), index.open_events.len());
            container.findings.push(Finding::new(FindingKind::OpenIntervals, offset, count));
        }
        container.findings.sort_by_key(|finding| finding.kind);

        let description = description.unwrap_or_default();
        Self {
            container,
            table,
            description,
            compression: source.compression,
            ring_bytes: source.ring_bytes,
            is_running: source.is_running,
            all_findings: OnceLock::new(),
            is_of_rustc: OnceLock::new(),
        }
    }

    #[inline]
    pub(crate) fn strings(&self) -> Strings<'_> {
        Strings::new(&self.container, &self.table)
    }

    #[inline]
    pub(crate) fn index(&self) -> &StringIndex {
        &self.table.index
    }

    #[inline]
    pub(crate) fn never_ended(&self, event_index: usize) -> bool {
        self.index().open_events.contains(&event_index)
    }

    #[inline(always)]
    pub(crate) fn value_of(&self, raw: &RawEvent) -> EventValue {
        EventValue::with_offsets(raw, &self.index().offsets)
    }

    pub(crate) fn labels(&self) -> Labels<'_> {
        Labels::new(self.strings())
    }

    /// Returns the findings from opening the file, followed by `faults` from a pass over the
    /// events.
    pub(crate) fn findings_with(&self, mut faults: EventFaults) -> Vec<Finding> {
        // Missing strings already explain unwritten ones.
        if self.container.has(FindingKind::MissingStrings) {
            faults.remove(FindingKind::UnwrittenStrings);
        }
        let found = faults.0.iter().map(|affected| {
            let offset = self.container.event_offset(affected.first_index);
            Finding::new(affected.kind, offset, affected.count)
        });
        self.container.findings.iter().copied().chain(found).collect()
    }

    /// Returns the recorded process's metadata. If that is damaged, the fields are zero or empty.
    pub fn metadata(&self) -> &Metadata {
        &self.description.metadata
    }

    /// Returns the counter that the profile's times are measured with.
    pub fn counter(&self) -> &CounterInfo {
        &self.description.counter
    }

    /// Returns the name that the program gave a thread, unless the name is damaged or over 1 KiB.
    pub fn thread_name(&self, thread_id: u32) -> Option<Cow<'_, str>> {
        let addr = Addr(*self.index().thread_names.get(&thread_id)?);
        self.strings().short_text(StringId::from_addr(addr))
    }

    /// Returns the times that the profile covers, if it is a ring or was made from one.
    pub fn ring_coverage(&self) -> Option<&RingCoverage> {
        self.index().ring_coverage.as_ref()
    }

    /// Returns how the profile is stored.
    pub fn file_info(&self) -> FileInfo {
        let stream_len = |tag| self.container.stream(tag).len() as u64;
        FileInfo {
            version: self.container.version as u32,
            compression: self.compression,
            bytes: self.container.file.len() as u64,
            pages: self.container.page_count as u64,
            event_bytes: stream_len(PageTag::Events),
            string_data_bytes: stream_len(PageTag::StringData),
            string_index_bytes: stream_len(PageTag::StringIndex),
            finished: self
                .description
                .expects_close_mark
                .then_some(self.index().has_close_mark && self.ring_bytes.is_none()),
            recovered_events: self.index().recovered_events,
            running: self.is_running,
            ring_bytes: self.ring_bytes,
        }
    }

    /// Returns the whole uncompressed file, including what was recovered from a side file. For a
    /// ring, returns a snapshot.
    pub fn as_bytes(&self) -> &[u8] {
        &self.container.file
    }

    /// Returns a reader of [the same bytes](Self::as_bytes), which keeps only a window of a
    /// mapped file in memory.
    #[doc(hidden)]
    pub fn reader(&self) -> impl std::io::Read {
        self.container.file.reader()
    }

    /// Returns the number of events.
    pub fn num_events(&self) -> usize {
        self.container.events().len()
    }
}

impl fmt::Debug for ProfilingData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProfilingData")
            .field("metadata", self.metadata())
            .field("file_info", &self.file_info())
            .finish_non_exhaustive()
    }
}
