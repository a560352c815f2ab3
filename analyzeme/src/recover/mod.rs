//! Recovers the events that the mapped sink left in its side file.
//!
//! The result is an ordinary profile, with [marks](measureme::format::index) for what was added, so
//! reading, packing and repairing all see the same events.

mod merge;
mod snapshot;

use crate::events::{EventValue, ProfilingData, RawEvents};
use crate::finding::{Finding, FindingKind};
use crate::format::Version;
use crate::source::{Source, without_compressor};
use crate::strings::add_offset_mark;
use foldhash::HashMap;
use measureme::format::index::IndexEntry;
use measureme::format::raw_event::EVENT_SIZE;
use measureme::format::side_file::{BadHeader, RunId, Started, path_beside};
use measureme::format::wide_event::WideEvent;
use measureme::{PageTag, RawEvent};
use merge::{Merger, WholePages};
use snapshot::Snapshot;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// The largest plausible amount of string data that was being written when a program died.
const MAX_HOLE: u64 = 256 << 20;

/// Returns the path of the side file that the mapped sink left for `profile`, if there is one.
/// [`OpenOptions::open`](crate::OpenOptions::open) reads it automatically.
pub fn find_side_file(profile: &Path) -> Option<PathBuf> {
    let beside = |path: &Path| path_beside(path).ok().filter(|path| path.is_file());
    // Compressing a profile adds an extension to its name, but does not rename the side file.
    beside(profile).or_else(|| beside(&without_compressor(profile)?))
}

/// A side file, read before its profile is opened.
pub(crate) struct SideFile(Result<Snapshot, FindingKind>);

impl SideFile {
    pub(crate) fn read_beside(profile: &Path) -> Option<Self> {
        let path = find_side_file(profile)?;
        let snapshot = match File::open(&path) {
            Ok(file) => Snapshot::take(file, &path).map_err(|bad| match bad {
                BadHeader::Damaged => FindingKind::DamagedSideFile,
                BadHeader::OtherVersion => FindingKind::ForeignSideFile,
            }),
            // The program has just finished.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(_) => Err(FindingKind::DamagedSideFile),
        };
        Some(Self(snapshot))
    }

    /// Returns false if the recorder released a copied buffer while the profile was being opened.
    /// The caller must then reopen the profile. Each retry has fewer buffers to check, so the
    /// retries terminate.
    pub(crate) fn is_consistent_with_profile(&mut self) -> bool {
        self.0.as_mut().map_or(true, Snapshot::confirm_events)
    }

    /// Merges the side file into `data`. Fails only if a large result cannot be written to a
    /// temporary file.
    pub(crate) fn add_to(self, data: ProfilingData, size_limit: u64) -> io::Result<ProfilingData> {
        let mut snapshot = match self.0 {
            Ok(snapshot) => snapshot,
            Err(kind) => return Ok(with_finding(data, kind)),
        };
        let (metadata, file) = (data.metadata(), data.file_info());
        let run = RunId {
            start_time_nanos: data.description.start_nanos,
            process_id: metadata.process_id,
        };
        if snapshot.header.run != run || data.container.version != Version::V9 {
            return Ok(with_finding(data, FindingKind::ForeignSideFile));
        }
        if file.finished == Some(true) || file.recovered_events.is_some() {
            return Ok(data);
        }
        let pages = WholePages::of(data.as_bytes());
        if !pages.ends_on_whole_records() {
            return Ok(with_finding(data, FindingKind::DamagedSideFile));
        }
        // The buffers cannot continue a truncated profile, but the open intervals are still valid.
        if (pages.bytes.len() as u64) < snapshot.released_len {
            snapshot.buffers.clear();
            snapshot.is_damaged = true;
        }

        let open = snapshot.open_intervals();
        let mut merger = Merger::new(&pages)?;
        // In a damaged side file, a gap in the strings is probably a lost buffer. Do not pad it, so
        // that its names are reported as lost.
        let hole_limit = if snapshot.is_damaged { 0 } else { MAX_HOLE.min(size_limit) };
        merger.add_buffers(&mut snapshot.buffers, hole_limit)?;
        let is_damaged = snapshot.is_damaged || merger.has_gap;
        let bytes = merger.finish(&end_at_last_known_time(open, &data, &snapshot))?;

        let (compression, is_running) = (file.compression, snapshot.is_running);
        let source = Source { compression, is_running, ..Source::plain(bytes) };
        let merged = ProfilingData::assemble(source, Version::V9);
        Ok(if is_damaged { with_finding(merged, FindingKind::DamagedSideFile) } else { merged })
    }
}

fn with_finding(mut data: ProfilingData, kind: FindingKind) -> ProfilingData {
    let finding = Finding::new(kind, data.as_bytes().len(), 0);
    data.container.findings.push(finding);
    data
}

/// Converts the open intervals to events, with children before parents as in any profile.
///
/// With wall time, they end at the latest timestamp of any thread, or now if the program is still
/// running. With any other counter, they end at the latest timestamp of their own thread.
fn end_at_last_known_time(
    mut open: Vec<Started>,
    data: &ProfilingData,
    snapshot: &Snapshot,
) -> Vec<WideEvent> {
    if open.is_empty() {
        return Vec::new();
    }
    let is_wall_time = data.counter().is_wall_time();
    let clock_of = |thread_id: u32| if is_wall_time { 0 } else { thread_id };
    let mut latest = HashMap::<u32, u64>::default();
    let mut note = |thread_id, time: u64| {
        let latest = latest.entry(clock_of(thread_id)).or_default();
        *latest = time.max(*latest);
    };

    // The marks that hold the offsets of late events may still be in a buffer.
    let mut offsets = data.index().offsets.clone();
    for entry in snapshot.records(PageTag::StringIndex).map(IndexEntry::from_bytes) {
        add_offset_mark(&mut offsets, entry);
    }
    let buffered =
        snapshot.records::<EVENT_SIZE>(PageTag::Events).map(|it| RawEvent::deserialize(it));
    for event in RawEvents::new(data).map(|event| event.raw).chain(buffered) {
        if let EventValue::Interval { end: time, .. } | EventValue::Instant(time) =
            EventValue::with_offsets(&event, &offsets)
        {
            note(event.thread_id, time);
        }
    }
    // Skip starts that the thread could not measure.
    for interval in &open {
        if let Some(start) = interval.measured_start() {
            note(interval.thread_id, start);
        }
    }
    if let Some(now) = snapshot.current_time().filter(|_| is_wall_time) {
        note(0, now);
    }

    Started::sort_outer_first(&mut open);
    let end = |thread_id| latest.get(&clock_of(thread_id)).copied().unwrap_or(0);
    open.iter().rev().map(|interval| interval.ended_at(end(interval.thread_id))).collect()
}
