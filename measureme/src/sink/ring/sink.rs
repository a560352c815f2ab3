//! The [`Ring`], which stores what the recorder passes it in the lanes, the heap and the tables.

use super::file::RingFile;
use super::heap::{Heap, Use};
use super::lanes::Lanes;
use super::names::Names;
use super::spans::OpenSpans;
use super::text::Text;
use crate::format::ids::{EventId, StringId};
use crate::format::metadata::MetadataJson;
use crate::format::ring::layout::*;
use crate::format::ring::{Snapshot, Word, Written, store_bytes};
use crate::format::side_file::{SLOT_WORDS, origin_words};
use crate::os::mapping::SharedWords;
use crate::os::uptime::Uptime;
use crate::sink::blocking::Blocking;
use crate::sink::create_error::CreateError;
use crate::sink::destination::Destination;
use crate::sink::queue::{LockedQueue, PageQueue, Sink};
use crate::sink::stats::RecordingStats;
use crate::sink::storage::{OldProfile, Target};
use crate::sink::trace::Trace;
use crate::sync::Words;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

/// This many of each lane's last events keep their strings, however many others are stored.
const RECENT_EVENTS: usize = 16;

/// Opens `destination`, which must be the path of a regular file, as a ring of `size` bytes.
pub(in crate::sink) fn open(
    destination: Destination<'_>,
    size: u64,
    page_size: usize,
) -> Result<PageQueue, CreateError> {
    if !(MIN_SIZE..=MAX_SIZE).contains(&size) {
        return Err(CreateError::RingSize(size));
    }
    let (claim, (file, shared)) = destination.claim_and_create(
        |claim, _| RingFile::create(claim, size),
        |path, cause| CreateError::Ring { path, cause },
    )?;
    #[allow(clippy::useless_conversion, reason = "the model has a type of its own")]
    let (layout, words) = (Layout::of_size(size), Words::from(shared.clone()));
    let ring = Ring {
        lanes: Lanes::new(words.clone(), layout.clone()),
        heap: Heap::new(words.clone(), &layout),
        slots: shared.part(layout.slots.clone()),
        words,
        layout,
        size,
        file,
        has_spans: AtomicBool::new(false),
        has_names: AtomicBool::new(false),
        discarded: AtomicU64::new(0),
        closed: OnceLock::new(),
    };
    let target = Target::writer(Box::new(io::sink()));
    let mut queue = PageQueue::new(Arc::new(ring), target, Some(claim.path().into()), page_size);
    queue.is_regular_file = true;
    Ok(queue)
}

/// How long the caller may keep the id of a string.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lifetime {
    Unknown,
    /// For one interval or span.
    Short,
}

pub(crate) struct Ring {
    lanes: Lanes,
    heap: Heap,
    words: Words,
    slots: SharedWords,
    layout: Layout,
    size: u64,
    file: RingFile,
    /// Whether these tables have to be searched for ids that are in use.
    has_spans: AtomicBool,
    has_names: AtomicBool,
    discarded: AtomicU64,
    closed: OnceLock<Result<Written, Arc<io::Error>>>,
}

// A panic cannot leave `closed` half set.
impl std::panic::RefUnwindSafe for Ring {}

/// An event, as the log keeps it.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) sort: Sort,
    pub(crate) kind: StringId,
    pub(crate) id: EventId,
    pub(crate) thread_id: u32,
    /// The start of an interval or a span, or the value of an integer.
    pub(crate) first: u64,
    pub(crate) time: u64,
}

impl Ring {
    #[inline(always)]
    pub(crate) fn record(&self, Entry { sort, kind, id, thread_id, first, time }: Entry) {
        let record =
            [kind.as_u64(), id.as_u64(), u64::from(thread_id) << 32 | sort as u64, first, time];
        if !(self.keep(kind, id) && self.lanes.append(thread_id, record)) {
            self.count_loss(thread_id, time);
        }
    }

    #[cold]
    fn count_loss(&self, thread_id: u32, time: u64) {
        self.discarded.fetch_add(1, Relaxed);
        let lane = &self.words[self.layout.lane_word(lane_of(thread_id), 0)..];
        lane[LANE_LOST].change(|count| count.checked_add(1));
        lane[LANE_LAST_LOSS].change(|latest| Some(latest.max(time)));
    }

    /// Notes that an event uses these strings. Returns false if one has expired.
    #[inline(always)]
    pub(crate) fn keep(&self, kind: StringId, id: EventId) -> bool {
        self.heap.never_expire([kind.as_u64(), id.as_u64()]) || self.keep_expiring(kind, id)
    }

    #[inline(never)]
    fn keep_expiring(&self, kind: StringId, id: EventId) -> bool {
        self.heap.keep(kind.stored().as_u64()) && self.heap.keep(id.stored().as_u64())
    }

    /// Returns false if a string has expired. Otherwise it lives for half a lap at least.
    #[inline(always)]
    pub(crate) fn has(&self, id: StringId) -> bool {
        self.heap.never_expire([id.as_u64(); 2]) || self.heap.restamp(id.as_u64(), Use::Other)
    }

    /// Stores a string in the table's encoding. If it cannot, it returns an id that has expired, so
    /// that the events which use it are counted as lost.
    pub(crate) fn store_string(&self, encoded: &[u8], lifetime: Lifetime) -> StringId {
        let mut text = Text::zeros(0);
        let id = text.push_flattened(encoded, &self.heap).and_then(|class| {
            let text = text.bytes();
            let permanent =
                (lifetime == Lifetime::Unknown).then(|| self.heap.store_permanently(text));
            permanent.flatten().or_else(|| self.heap.store(text, class, &|| self.stamp_roots()))
        });
        StringId::new(id.unwrap_or(self.heap.expired_id()))
    }

    /// Stores an encoded string as the index entry `key`. Returns false if there is no room.
    pub(crate) fn store_name(&self, key: StringId, encoded: &[u8]) -> bool {
        self.has_names.store(true, Relaxed);
        let mut text = Text::zeros(0);
        text.push(&key.as_u64().to_le_bytes());
        let flattened = text.push_flattened(encoded, &self.heap);
        let id = flattened
            .and_then(|_| self.heap.store(text.bytes(), Class::Used, &|| self.stamp_roots()));
        if id.is_some_and(|id| self.names().insert(key.as_u64(), id, &self.heap)) {
            self.words[EVICTED_WORD].set(1, Relaxed);
        }
        id.is_some()
    }

    /// Stamps the strings that must be kept even if no event has used them recently.
    fn stamp_roots(&self) {
        let keep = |id| _ = self.heap.keep(id);
        for [state, kind, id, _] in self.slots.as_chunks::<SLOT_WORDS>().0 {
            if state.load(Relaxed) != 0 {
                keep(u64::from_le(kind.load(Relaxed)));
                keep(u64::from_le(id.load(Relaxed)));
            }
        }
        self.lanes.for_each_recent_id(RECENT_EVENTS, keep);
        if self.has_spans.load(Relaxed) {
            self.spans().ids().for_each(keep);
        }
        if self.has_names.load(Relaxed) && !self.heap.keep_within_budget(self.names().ids()) {
            self.words[EVICTED_WORD].set(1, Relaxed);
        }
    }

    fn names(&self) -> Names<'_> {
        Names(&self.words[self.layout.names.clone()])
    }

    fn spans(&self) -> OpenSpans<'_> {
        OpenSpans(self.words[self.layout.spans.clone()].as_chunks().0)
    }

    pub(crate) fn start_span(&self, id: EventId, start: u64, thread_id: u32) {
        // A store each time would make the threads contend.
        if !self.has_spans.load(Relaxed) {
            self.has_spans.store(true, Relaxed);
        }
        self.spans().open(id.as_u64(), start, thread_id);
        self.keep(StringId::INVALID, id);
    }

    /// Ends a span, or cancels it if `end` is `None`.
    pub(crate) fn end_span(&self, id: EventId, start: u64, end: Option<u64>, thread_id: u32) {
        if let Some(time) = end {
            let (sort, kind) = (Sort::Span, StringId::INVALID);
            self.record(Entry { sort, kind, id, thread_id, first: start, time });
        }
        self.spans().close(id.as_u64(), start);
    }

    /// Gives a span a provisional end, or withdraws one if `end` is `None`.
    pub(crate) fn hold_span(&self, id: EventId, start: u64, end: Option<u64>) {
        self.spans().hold(id.as_u64(), start, end);
    }

    /// Records the end of a pause, or its start if `end` is `None`.
    pub(crate) fn note_pause(&self, end: Option<u64>) {
        self.words[RESUMED_WORD].set(end.unwrap_or(u64::MAX), Relaxed);
    }

    /// Stores the metadata, with as much of the command as there is room for.
    pub(crate) fn store_metadata(&self, metadata: MetadataJson<'_>) {
        let room = &self.words[self.layout.metadata.clone()];
        // A character takes up to six bytes in JSON.
        let cmd = String::from_iter(metadata.cmd.chars().take(room.len()));
        let mut json = MetadataJson { cmd: &cmd, ..metadata }.to_string().into_bytes();
        let len = json.len();
        json.resize(len.next_multiple_of(8), 0);
        store_bytes(room, &json);
        self.words[METADATA_LEN_WORD].set(len as u64, Release);
    }

    /// Keeps the string ids of a parent process valid. This ring must be new, and of the same size.
    pub(crate) fn inherit(&self, parent: &Self) {
        self.heap.inherit(&parent.heap);
    }

    fn take_snapshot(&self) -> io::Result<Snapshot> {
        let now = |[origin, _]: [u64; 2]| Uptime::now()?.nanos.checked_sub(origin);
        Snapshot::take(&self.words, self.size, &now)
    }

    pub(crate) fn snapshot(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.file.write_beside(&self.take_snapshot()?, path, OldProfile::Replace)?.0)
    }
}

impl Sink for Ring {
    fn deliver(&self, locked: LockedQueue<'_>, trace: &mut Trace<'_>) {
        Blocking.deliver(locked, trace);
    }

    fn interval_slots(&self) -> Option<SharedWords> {
        Some(self.slots.clone())
    }

    fn recording_started(&self, wall_time: &dyn Fn() -> Option<u64>) {
        let Some(origin) = Uptime::at_time_zero(wall_time).map(origin_words) else { return };
        for (word, value) in self.words[ORIGIN_WORD..].iter().zip(origin) {
            word.set(value, Release);
        }
    }

    /// Replaces the ring by an ordinary profile. If that fails, the ring stays, and can be read.
    /// It also stays after a panic, since a restart would replace the profile.
    fn close(&self) {
        if self.closed.get().is_none() && !std::thread::panicking() {
            self.lanes.close();
            let written = self.take_snapshot().and_then(|snapshot| self.file.replace_by(&snapshot));
            let _ = self.closed.set(written.map_err(Arc::new));
        }
    }

    fn amend(&self, stats: &mut RecordingStats) -> Option<Arc<io::Error>> {
        let closed = self.closed.get().cloned().unwrap_or(Ok(Written::default()));
        let Written { events, bytes, pages } = closed.clone().unwrap_or_default();
        (stats.events, stats.bytes, stats.pages) = (events, bytes, pages);
        stats.discarded_events += self.discarded.load(Relaxed);
        closed.err()
    }
}
