//! Puts events into shards, and shards into the file in an order that readers can rely on.
//!
//! Locks are taken in this order: integer kinds, a shard, the first event, the string index, the
//! string data, the storage.

use super::corrections::{Corrections, Values};
use super::shard::{PerShard, Shard, shard_of};
use super::sink_trace::{ActivityNames, own_thread_id};
use crate::counters::Meter;
use crate::format::file_header::{FILE_HEADER_SIZE, FILE_MAGIC_TOP_LEVEL, Header};
use crate::format::ids::{METADATA_STRING_ID, TERMINATOR};
use crate::format::index::{INDEX_ENTRY_SIZE, IndexEntry};
use crate::format::metadata::MetadataJson;
use crate::format::page::PageRef;
use crate::format::raw_event::EVENT_SIZE;
use crate::lock::{Guard, Lock};
use crate::sink::{Owner, Pipeline, Span, Stream, take_spans};
use crate::stringtable::StringWriter;
use crate::{Addr, EventId, MAX_INTERVAL_VALUE, PageTag, RawEvent, RecordingStats, StringId};
use rustc_hash::FxHashSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

/// How long events stay in memory. A killed process may lose 250 ms, which leaves time for the
/// writer thread to notice and for the write itself.
const SWEEP_INTERVAL_NANOS: u64 = 100_000_000;
/// Bounds the memory of a program that invents kinds without end.
const MAX_INTEGER_KINDS: usize = 4096;
/// The address of whatever follows a stream's header.
const AFTER_HEADER: Addr = Addr(FILE_HEADER_SIZE as u64);

#[derive(Clone, Copy, Debug)]
pub(super) struct EventName {
    pub(super) kind: StringId,
    pub(super) id: EventId,
}

impl EventName {
    /// Whether the ids and `value` can be stored as they are. A few that can also fail this.
    #[inline(always)]
    fn is_plain_with(self, value: u64) -> bool {
        self.kind.as_u64() | self.id.as_u64() | value <= MAX_INTERVAL_VALUE
    }
}

pub(super) struct Recorder {
    pub(super) meter: Meter,
    /// The wall time at which everything buffered is next written; never, under other counters.
    sweep_due: AtomicU64,
    shards: PerShard<Lock<Shard>>,
    pipeline: Arc<Pipeline>,
    pub(super) strings: StringWriter,
    /// Holds the very first event, and is sealed before any shard: tools take the start of the
    /// first event in the file as the start of the run.
    first_event: Stream,
    integer_kinds: Lock<FxHashSet<StringId>>,
    corrections: Corrections,
    activity_names: OnceLock<ActivityNames>,
}

impl Recorder {
    /// Returns once the headers and the metadata are in storage.
    pub(super) fn start(
        pipeline: &Arc<Pipeline>,
        meter: Meter,
        metadata: MetadataJson<'_>,
        trace_sink: bool,
    ) -> Arc<Self> {
        let header = |tag: PageTag| Header::current(tag.magic()).to_bytes();
        let entry = IndexEntry { id: StringId::new(METADATA_STRING_ID), addr: AFTER_HEADER };
        let data =
            [&header(PageTag::StringData), metadata.to_string().as_bytes(), &[TERMINATOR]].concat();
        let index = [header(PageTag::StringIndex).as_slice(), &entry.to_bytes()].concat();
        let events = header(PageTag::Events);

        let stream = |tag, refers_to, len| {
            Stream::new(tag, Arc::clone(pipeline), refers_to).starting_at(len)
        };
        let data_stream = Arc::new(stream(PageTag::StringData, None, data.len()));
        let index_len = FILE_HEADER_SIZE + INDEX_ENTRY_SIZE;
        let index_stream =
            Arc::new(stream(PageTag::StringIndex, Some(Arc::clone(&data_stream)), index_len));
        let recorder = Arc::new(Self {
            sweep_due: AtomicU64::new(
                meter.wall_time().map_or(u64::MAX, |now| now + SWEEP_INTERVAL_NANOS),
            ),
            meter,
            shards: PerShard::default(),
            pipeline: Arc::clone(pipeline),
            first_event: stream(PageTag::Events, Some(Arc::clone(&index_stream)), events.len()),
            strings: StringWriter::new(data_stream, index_stream),
            integer_kinds: Lock::default(),
            corrections: Corrections::default(),
            activity_names: OnceLock::new(),
        });

        let split = |tag, bytes| PageRef::split(tag, bytes, pipeline.page_size);
        let pages: Vec<_> = split(PageTag::StringData, &data)
            .chain(split(PageTag::StringIndex, &index))
            .chain(split(PageTag::Events, &events))
            .collect();
        let file_header = Header::current(FILE_MAGIC_TOP_LEVEL).to_bytes();
        // The writer thread cannot sweep ahead of this write: nothing is buffered yet.
        pipeline.attach(Arc::downgrade(&recorder) as Weak<dyn Owner>, trace_sink);
        pipeline.write_through(&file_header, &pages, ());
        if trace_sink {
            let _ = recorder.activity_names.set(ActivityNames::store(&recorder.strings));
            pipeline.settle(None);
        }
        recorder
    }

    #[inline(always)]
    fn lock_shard(&self, thread_id: u32) -> Option<Guard<'_, Shard>> {
        self.pipeline.lock(&self.shards[shard_of(thread_id)])
    }

    /// Whether an event at `now` needs nothing but a place in `shard`.
    #[inline(always)]
    fn is_routine(&self, shard: &Shard, now: u64) -> bool {
        shard.has_room() && now < self.sweep_due.load(Relaxed)
    }

    #[inline]
    pub(super) fn record_interval(&self, name: EventName, thread_id: u32, start: u64) {
        let Some(mut shard) = self.lock_shard(thread_id) else { return };
        // Read under the lock, so that one id's events are in the order in which they ended.
        let end = self.meter.read();
        let in_order = start <= end && shard.earliest_end(thread_id) <= end;
        if in_order && name.is_plain_with(end) && self.is_routine(&shard, end) {
            shard.push(RawEvent::pack(name.kind, name.id, thread_id, start, end));
            shard.note_end(thread_id, end);
        } else {
            self.record_with_care(shard, name, thread_id, Values::Interval { start, end });
        }
    }

    #[inline]
    pub(super) fn record_instant(&self, name: EventName, thread_id: u32) {
        let Some(mut shard) = self.lock_shard(thread_id) else { return };
        let now = self.meter.read();
        if shard.earliest_end(thread_id) <= now
            && name.is_plain_with(now)
            && self.is_routine(&shard, now)
        {
            shard.push(RawEvent::new_instant(name.kind, name.id, thread_id, now));
            shard.note_end(thread_id, now);
        } else {
            self.record_with_care(shard, name, thread_id, Values::Instant(now));
        }
    }

    #[inline]
    pub(super) fn record_integer(&self, name: EventName, thread_id: u32, value: u64) {
        let Some(mut shard) = self.lock_shard(thread_id) else { return };
        let now = self.meter.wall_time().unwrap_or(0);
        if !shard.knows_integer_kind(name.kind) {
            drop(shard);
            self.record_integer_of_new_kind(name, thread_id, value);
        } else if name.is_plain_with(value) && self.is_routine(&shard, now) {
            shard.push(RawEvent::new_integer(name.kind, name.id, thread_id, value));
        } else {
            self.record_with_care(shard, name, thread_id, Values::Integer(value));
        }
    }

    /// Upstream's reader counts cache hits twice unless every `QueryCacheHit` instant precedes the
    /// first `QueryCacheHitCount` integer. Kinds are only numbers here, so the first integer of
    /// any kind goes after everything recorded before it.
    #[cold]
    fn record_integer_of_new_kind(&self, name: EventName, thread_id: u32, value: u64) {
        if let Some(mut kinds) = self.pipeline.lock(&self.integer_kinds) {
            if kinds.len() >= MAX_INTEGER_KINDS {
                kinds.clear();
            }
            if kinds.insert(name.kind) {
                self.seal_everything();
            }
        }
        if let Some(mut shard) = self.lock_shard(thread_id) {
            shard.learn_integer_kind(name.kind);
            self.record_with_care(shard, name, thread_id, Values::Integer(value));
        }
    }

    #[cold]
    #[inline(never)]
    fn record_with_care(
        &self,
        mut shard: Guard<'_, Shard>,
        name: EventName,
        thread_id: u32,
        values: Values,
    ) {
        self.append(&mut shard, name, thread_id, values);
        drop(shard);
        self.tick();
        self.pipeline.settle(Some(thread_id));
    }

    fn append(&self, shard: &mut Shard, name: EventName, thread_id: u32, values: Values) {
        let event = self.corrections.apply(name, thread_id, values, shard.earliest_end(thread_id));
        match values {
            Values::Interval { .. } => shard.note_end(thread_id, event.end_value()),
            Values::Instant(_) => shard.note_end(thread_id, event.start_value()),
            Values::Integer(_) => {}
        }
        if !shard.has_room() {
            if self.first_event.write_if_at(AFTER_HEADER, &event.to_bytes()) {
                return;
            }
            self.seal_shard(shard);
            shard.page = self.pipeline.new_buffer();
        }
        shard.push(event);
    }

    fn seal_shard(&self, shard: &mut Shard) {
        if !shard.page.is_empty() {
            self.first_event.seal();
            self.pipeline.submit(PageTag::Events, std::mem::take(&mut shard.page));
        }
    }

    fn seal_everything(&self) {
        for shard in self.shards.iter() {
            if let Some(mut shard) = self.pipeline.lock(shard) {
                self.seal_shard(&mut shard);
            }
        }
        self.first_event.seal();
    }

    /// Returns once everything recorded before the call is in storage.
    pub(super) fn write_out(&self) {
        self.seal_everything();
        self.pipeline.drain();
    }

    /// Makes the last write: the spans of the final flush, and the mark of a clean close.
    pub(super) fn close(&self) {
        self.pipeline.stop_tracing();
        let mut events = Vec::new();
        if let Some(names) = self.activity_names.get() {
            for Span { activity, start, end } in take_spans() {
                let values = Values::Interval { start, end };
                events.extend(
                    self.corrections
                        .apply(names.of(activity), own_thread_id(), values, 0)
                        .to_bytes(),
                );
            }
        }
        let mark = IndexEntry::close_mark().to_bytes();
        let whole_events = self.pipeline.page_size / EVENT_SIZE * EVENT_SIZE;
        let mut pages: Vec<_> = PageRef::split(PageTag::Events, &events, whole_events).collect();
        pages.push(PageRef { tag: PageTag::StringIndex, contents: &mark });
        self.pipeline.close(&pages);
    }

    pub(super) fn corrections(&self) -> RecordingStats {
        RecordingStats {
            skipped_mappings: self.strings.skipped_mappings(),
            ..self.corrections.stats()
        }
    }
}

impl Owner for Recorder {
    fn tick(&self) {
        let Some(now) = self.meter.wall_time() else { return };
        let postpone = |due| (now >= due).then_some(now + SWEEP_INTERVAL_NANOS);
        if self.sweep_due.fetch_update(Relaxed, Relaxed, postpone).is_ok() {
            self.seal_everything();
        }
    }

    fn now(&self) -> u64 {
        self.meter.read()
    }

    /// Recording a span can fill a page, whose write is another span, so this repeats.
    fn record_spans(&self, thread_id: Option<u32>) {
        let Some(names) = self.activity_names.get() else { return };
        let thread_id = thread_id.unwrap_or_else(own_thread_id);
        for spans in std::iter::repeat_with(take_spans).take_while(|spans| !spans.is_empty()) {
            if let Some(mut shard) = self.lock_shard(thread_id) {
                for Span { activity, start, end } in spans {
                    self.append(
                        &mut shard,
                        names.of(activity),
                        thread_id,
                        Values::Interval { start, end },
                    );
                }
            }
            self.pipeline.drain_if_blocking();
        }
    }
}
