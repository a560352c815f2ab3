//! Turns calls into events. Each has a fast path that only appends, and a slow path for everything
//! else.

use super::cache::Cache;
use super::corrections::Corrections;
use super::event_buffers::{EventBuffers, Shard};
use super::event_name::EventName;
use super::inherited_strings::InheritedStrings;
use super::open_intervals::{DetachedSlot, Group, OpenIntervals, Slot};
use super::schedule::FlushSchedule;
use super::shard::{PerShard, ShardIndex};
use super::sink_trace::{ActivityNames, own_thread_id};
use crate::counters::{Meter, UNMEASURED};
use crate::format::file_header::{FILE_HEADER_SIZE, FILE_MAGIC_TOP_LEVEL, Header};
use crate::format::ids::{METADATA_STRING_ID, StringId, TERMINATOR};
use crate::format::index::IndexEntry;
use crate::format::metadata::MetadataJson;
use crate::format::page::{Addr, PageRef, PageTag};
use crate::format::raw_event::{EVENT_SIZE, MAX_SINGLE_VALUE, RawEvent};
use crate::format::ring::layout::Sort;
use crate::format::side_file::Started;
use crate::format::wide_event::{MAX_TIME, Offsets, Values, WideEvent};
use crate::os::fork::Process;
use crate::sink::{
    Lifetime, PageQueue, RecordingStats, Refusal, Retry, Ring, Stream, TimedActivity, Trace,
};
use crate::stringtable::{SerializableString, StringWriter};
use crate::sync::Lock;
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// More events than this on one page, which a periodic flush would have emptied, are a burst.
const BURST_EVENTS: usize = 256;
/// The start of an interval that began during a pause. It is not recorded.
pub(crate) const NOT_STARTED: u64 = UNMEASURED - 1;

pub(crate) struct Recorder {
    pub(crate) meter: Meter,
    pub(crate) queue: Arc<PageQueue>,
    pub(crate) owner: Process,
    /// `Some` under the ring sink, which takes events and strings in place of the buffers.
    pub(crate) ring: Option<Arc<Ring>>,
    pub(super) is_paused: AtomicBool,
    pub(super) has_paused: AtomicBool,
    pub(super) events: EventBuffers,
    pub(super) schedule: FlushSchedule,
    /// `Some` under the mapped sink, and for the process-wide profiler.
    pub(super) open_intervals: Option<OpenIntervals>,
    pub(super) strings: StringWriter,
    pub(super) aliases: PerShard<Cache<(StringId, Offsets), StringId>>,
    /// The kinds of integer for which each shard has sealed the others.
    integer_kinds: PerShard<Cache<StringId, ()>>,
    pub(super) corrections: Corrections,
    /// `Some` if the sink is traced.
    pub(super) activity_names: Option<ActivityNames>,
    /// Whether this is the process-wide profiler, which its host neither finishes nor creates again
    /// in a child.
    pub(super) is_process_wide: bool,
    pub(super) closing: Lock<()>,
    /// Whether any span has started. One that never ends lasts until the end of the recording,
    /// which then needs a mark.
    pub(crate) has_spans: AtomicBool,
}

impl Recorder {
    /// Starts a recording, and returns once the headers and the metadata are in storage.
    pub(crate) fn start(
        queue: PageQueue,
        meter: Meter,
        metadata: MetadataJson<'_>,
        trace_sink: bool,
        is_process_wide: bool,
    ) -> Self {
        let header = |tag: PageTag| Header::current(tag.magic()).to_bytes();
        let ring = (Arc::clone(&queue.sink) as Arc<dyn Any + Send + Sync>).downcast::<Ring>().ok();
        ring.iter().for_each(|ring| ring.store_metadata(metadata));
        // A ring has its own slots for open intervals, and a child inherits its strings from it.
        let keeps_state = is_process_wide && ring.is_none();
        let inherited =
            if keeps_state { InheritedStrings::from_log() } else { InheritedStrings::default() };
        let mut data = inherited.pieces();
        let inherited_len: usize = data.iter().map(|piece| piece.len()).sum();
        let addr = Addr((FILE_HEADER_SIZE + inherited_len) as u64);
        let entry = IndexEntry { id: StringId::new(METADATA_STRING_ID), addr };
        let metadata = metadata.to_string();
        let own = [&header(PageTag::StringData), metadata.as_bytes(), &[TERMINATOR]].concat();
        // Inherited strings go between the header and the metadata, which otherwise share a page.
        let (before, after) = own.split_at(if inherited_len > 0 { FILE_HEADER_SIZE } else { 0 });
        data.insert(0, before);
        data.push(after);
        let index = [header(PageTag::StringIndex).as_slice(), &entry.to_bytes()].concat();
        let events = header(PageTag::Events);

        queue.limit_buffers();
        let queue = Arc::new(queue);
        let stream =
            |tag, refers_to, len| Arc::new(Stream::new(tag, Arc::clone(&queue), refers_to, len));
        let data_stream = stream(PageTag::StringData, None, own.len() + inherited_len);
        let index_stream =
            stream(PageTag::StringIndex, Some(Arc::clone(&data_stream)), index.len());
        queue.sink.recording_started(&|| meter.wall_time());
        let mut recorder = Self {
            schedule: FlushSchedule::starting_at(meter.wall_time()),
            meter,
            owner: queue.owner,
            ring,
            is_paused: AtomicBool::new(false),
            has_paused: AtomicBool::new(false),
            events: EventBuffers::new(Arc::clone(&queue), Arc::clone(&index_stream)),
            open_intervals: OpenIntervals::new(&queue, keeps_state),
            strings: StringWriter::new(data_stream, index_stream),
            aliases: PerShard::default(),
            integer_kinds: PerShard::default(),
            corrections: Corrections::default(),
            activity_names: None,
            is_process_wide,
            has_spans: AtomicBool::new(false),
            closing: Lock::new(()),
            queue,
        };

        let split = |tag, bytes| PageRef::split(tag, bytes, recorder.queue.page_size);
        let pages = data
            .into_iter()
            .flat_map(|piece| split(PageTag::StringData, piece))
            .chain(split(PageTag::StringIndex, &index))
            .chain(split(PageTag::Events, &events));
        let trace = &mut Trace::new(trace_sink.then_some(&recorder.meter));
        if let Ok(mut writer) = recorder.queue.lock_writer(trace) {
            let file_header = Header::current(FILE_MAGIC_TOP_LEVEL).to_bytes();
            writer.write_directly(Some(&file_header), pages, trace);
        }
        if trace_sink {
            recorder.activity_names = Some(ActivityNames::store(&recorder.strings, trace));
            recorder.record_activities(trace, None);
        }
        recorder
    }

    /// Runs `work`, and records the activities that the sink reports on `thread_id`. If that is
    /// `None`, they go on [`own_thread_id`].
    #[inline(always)]
    pub(crate) fn traced<R>(
        &self,
        thread_id: Option<u32>,
        work: impl FnOnce(&mut Trace<'_>) -> R,
    ) -> R {
        let mut trace = Trace::new(self.activity_names.is_some().then_some(&self.meter));
        let result = work(&mut trace);
        if !trace.is_empty() {
            self.record_activities(&mut trace, thread_id);
        }
        result
    }

    /// Records the activities in `trace`. That can fill a page, whose write is another activity, so
    /// this repeats. It ends because a page holds several activities. Waits are omitted, since
    /// recording each activity could cause another.
    #[cold]
    fn record_activities(&self, trace: &mut Trace<'_>, thread_id: Option<u32>) {
        let Some(names) = &self.activity_names else { return };
        let thread_id = thread_id.unwrap_or_else(own_thread_id);
        trace.leave_out_waits();
        while !trace.is_empty() {
            for TimedActivity { activity, start, end } in trace.take_activities() {
                let values = Values::Interval { start, end };
                self.store(names.of(activity), thread_id, values, None, trace);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn with_strings<R>(
        &self,
        work: impl FnOnce(&StringWriter, &mut Trace<'_>) -> R,
    ) -> R {
        self.traced(None, |trace| work(&self.strings, trace))
    }

    #[inline(always)]
    pub(crate) fn store_string<STR: SerializableString + ?Sized>(
        &self,
        string: &STR,
        lifetime: Lifetime,
    ) -> StringId {
        if let Some(ring) = self.own_ring() {
            return Self::store_in(ring, string, lifetime);
        }
        self.strings.try_alloc(string).unwrap_or_else(|| self.store_string_slowly(string))
    }

    #[inline(never)]
    fn store_string_slowly<STR: SerializableString + ?Sized>(&self, string: &STR) -> StringId {
        self.with_strings(|strings, trace| strings.alloc(string, trace))
    }

    #[inline(always)]
    pub(crate) fn start_interval(
        &self,
        name: EventName,
        thread_id: u32,
    ) -> (Started, Option<Slot<'_>>) {
        self.start_in(self.slot_group(thread_id), name, thread_id)
    }

    #[inline(always)]
    pub(crate) fn start_detached(
        &self,
        name: EventName,
        thread_id: u32,
    ) -> (Started, DetachedSlot) {
        let group = self.slot_group(thread_id);
        let (interval, slot) = self.start_in(group, name, thread_id);
        (interval, DetachedSlot::new(group, slot, self.owner))
    }

    /// Starts an interval in a slot of `group`. The slot is picked before the counter is read, so
    /// that the interval does not include the search. It is claimed afterwards, where the CPU
    /// overlaps that with the conversion to nanoseconds.
    #[inline(always)]
    fn start_in<'a>(
        &self,
        group: Option<&'a Arc<Group>>,
        EventName { kind, id }: EventName,
        thread_id: u32,
    ) -> (Started, Option<Slot<'a>>) {
        if self.is_paused() {
            return (Started { kind, id, thread_id, start: NOT_STARTED }, None);
        }
        let start_now = || Started { kind, id, thread_id, start: self.meter.read_start() };
        let Some(group) = group.filter(|_| !self.owner.has_forked()) else {
            return (start_now(), None);
        };
        loop {
            let slot = group.find_free();
            let interval = start_now();
            if slot.is_none_or(|slot| slot.try_open(interval)) {
                // From here on, the slot keeps the strings alive.
                if let Some(ring) = &self.ring {
                    ring.keep(kind, id);
                }
                return (interval, slot);
            }
        }
    }

    #[inline(always)]
    fn slot_group(&self, thread_id: u32) -> Option<&Arc<Group>> {
        self.open_intervals.as_ref().map(|open| open.group_of(ShardIndex::of(thread_id)))
    }

    #[inline(always)]
    pub(crate) fn end_detached(&self, interval: Started, slot: DetachedSlot) {
        // An interval from before a fork is the parent's, and its start is on the parent's scale.
        if slot.is_from(self.owner) {
            self.end_interval(interval, slot.into_slot_in(self.slot_group(interval.thread_id)));
        }
    }

    #[inline]
    pub(crate) fn end_interval(&self, interval: Started, slot: Option<Slot<'_>>) {
        if interval.start == NOT_STARTED {
            return;
        }
        // Read before anything that can wait, so that no wait is counted in the interval.
        let end = self.meter.read_end();
        let Started { kind, id, thread_id, start } = interval;
        let name = EventName { kind, id };
        if let Some(ring) = self.own_ring() {
            self.record_in(ring, Sort::Interval, name, thread_id, start, end);
            return slot.into_iter().for_each(Slot::free);
        }
        let event = RawEvent::pack(kind, id, thread_id, start, end);
        let is_routine =
            start <= end && name.is_plain_with(end) && end < self.schedule.next_check();
        let is_in_order = |shard: &mut Shard| shard.order.try_follow(thread_id, end);
        if !(is_routine && self.events.try_store(event, slot, is_in_order)) {
            self.record_slowly(name, thread_id, Values::Interval { start, end }, slot);
        }
    }

    #[inline]
    pub(crate) fn record_instant(&self, name: EventName, thread_id: u32) {
        let now = self.meter.read_end();
        if let Some(ring) = self.own_ring() {
            return self.record_in(ring, Sort::Instant, name, thread_id, now, now);
        }
        let event = RawEvent::new_instant(name.kind, name.id, thread_id, now);
        let is_routine = name.is_plain_with(now) && now < self.schedule.next_check();
        if !(is_routine
            && self.events.try_store(event, None, |shard| shard.order.try_follow(thread_id, now)))
        {
            self.record_slowly(name, thread_id, Values::Instant(now), None);
        }
    }

    #[inline]
    pub(crate) fn record_integer(&self, name: EventName, thread_id: u32, value: u64) {
        if let Some(ring) = self.own_ring() {
            let value = self.corrections.saturate(value, MAX_SINGLE_VALUE);
            let now = self.meter.read_end();
            return self.record_in(ring, Sort::Integer, name, thread_id, value, now);
        }
        let event = RawEvent::new_integer(name.kind, name.id, thread_id, value);
        let is_routine = name.is_plain_with(value)
            && !self.must_follow_other_shards(name.kind, ShardIndex::of(thread_id));
        // An integer has no time of its own, but a program may record nothing else for long.
        // Reading the clock would double its cost, so in a burst only every eighth does.
        let is_before_flush = |shard: &mut Shard| {
            let events = shard.page.len() / EVENT_SIZE;
            (events > BURST_EVENTS && !events.is_multiple_of(8))
                || self.meter.wall_time().is_none_or(|now| now < self.schedule.next_check())
        };
        if !(is_routine && self.events.try_store(event, None, is_before_flush)) {
            let value = self.corrections.saturate(value, MAX_SINGLE_VALUE);
            self.record_slowly(name, thread_id, Values::Integer(value), None);
        }
    }

    /// Records an integer that is a time, and so may have more than 48 bits.
    #[inline]
    pub(crate) fn record_time(&self, name: EventName, thread_id: u32, time: u64) {
        if time <= MAX_SINGLE_VALUE {
            return self.record_integer(name, thread_id, time);
        }
        let time = self.corrections.saturate(time, MAX_TIME);
        self.record_slowly(name, thread_id, Values::Integer(time), None);
    }

    /// Returns true if an integer of `kind` must be ordered after the events of other shards.
    /// Upstream's reader counts cache hits twice unless every `QueryCacheHit` instant precedes the
    /// first `QueryCacheHitCount` integer. Kinds are only numbers here, so the first integer of any
    /// kind goes after everything recorded before it. A shard is in order with itself, so the kind
    /// matters only while others hold events. Mistaking a known kind for a new one is harmless.
    #[inline(always)]
    fn must_follow_other_shards(&self, kind: StringId, own: ShardIndex) -> bool {
        self.events.has_events_outside(own)
            && self.integer_kinds[own].get(&kind, &self.queue).is_none()
    }

    /// Records an event that needs a correction, a new page, a periodic flush, or a lock that is
    /// taken.
    #[cold]
    #[inline(never)]
    fn record_slowly(
        &self,
        name: EventName,
        thread_id: u32,
        values: Values,
        slot: Option<Slot<'_>>,
    ) {
        self.traced(Some(thread_id), |trace| {
            self.store(name, thread_id, values, slot, trace);
            self.flush_if_due(trace);
        });
    }

    /// Runs the periodic flush if it is due and the calling thread is the one to run it.
    pub(super) fn flush_if_due(&self, trace: &mut Trace<'_>) {
        let Some(now) = self.meter.wall_time() else { return };
        if now < self.schedule.next_check() || !self.queue.reentry.may_wait() {
            return;
        }
        if let Some(time) = self.queue.time_since_idle() {
            self.schedule.postpone(now.saturating_sub(time.as_nanos() as u64), now);
        }
        let Some(flush) = self.schedule.claim(now, self.queue.expects_caller_to_write()) else {
            return;
        };
        self.queue.retry(Retry::IfDue, trace);
        self.add_due_marks(false, trace);
        if self.events.seal_for(flush, trace).is_ok() && self.queue.flush(trace).is_ok() {
            self.schedule.complete(flush, self.meter.read_end());
        }
    }

    fn store(
        &self,
        name: EventName,
        thread_id: u32,
        values: Values,
        slot: Option<Slot<'_>>,
        trace: &mut Trace<'_>,
    ) {
        let event =
            self.corrections.apply(WideEvent { kind: name.kind, id: name.id, thread_id, values });
        self.add_due_marks(false, trace);
        let alias = |event, trace: &mut Trace<'_>| self.stored_kind(event, trace);
        let stored = self
            .order_integer(event, trace)
            .and_then(|()| self.events.store(event, slot, alias, trace));
        if let Err(refusal) = stored {
            self.queue.losses.count_event(refusal);
            if let Some(slot) = slot.filter(|_| refusal != Refusal::Forked) {
                slot.free();
            }
        }
    }

    /// Adds marks for unmeasured events, for lost events, and with `is_last`, for the time of the
    /// end.
    pub(super) fn add_due_marks(&self, is_last: bool, trace: &mut Trace<'_>) {
        // A caller that cannot get a buffer would lose the mark, and each loss would make another.
        let lost_events =
            self.queue.losses.missing_events().filter(|_| is_last || self.queue.reentry.may_wait());
        let last_time = (is_last && self.has_spans.load(Relaxed)).then(|| self.meter.wall_time());
        let marks = [
            self.corrections.due_mark(is_last),
            self.corrections.due_loss_mark(lost_events),
            last_time.flatten().map(IndexEntry::last_time_mark),
        ];
        for mark in marks.into_iter().flatten() {
            self.strings.add_marks([mark], trace);
        }
    }

    fn order_integer(&self, event: WideEvent, trace: &mut Trace<'_>) -> Result<(), Refusal> {
        let own = ShardIndex::of(event.thread_id);
        if event.values.end().is_none() && self.must_follow_other_shards(event.kind, own) {
            self.events.seal_others(own, trace)?;
            self.integer_kinds[own].insert(event.kind, (), &self.queue);
        }
        Ok(())
    }

    /// Returns the counts that the sink does not know.
    pub(crate) fn stats(&self) -> RecordingStats {
        RecordingStats {
            skipped_mappings: self.strings.skipped_mappings(),
            moved_events: self.events.moved_events(),
            ..self.corrections.stats()
        }
    }
}
