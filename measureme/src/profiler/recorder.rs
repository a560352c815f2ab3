//! Turns calls into events: at once where nothing is in the way, and otherwise step by step.

use super::cache::Cache;
use super::corrections::{Corrections, Values};
use super::end_order::Scale;
use super::event_buffers::EventBuffers;
use super::guard::{DetachedTiming, TimingGuard};
use super::open_intervals::{DetachedSlot, Group, OpenIntervals, Slot};
use super::shard::{PerShard, Shard, ShardIndex};
use super::sink_trace::{ActivityNames, own_thread_id};
use super::sweeps::Sweeps;
use crate::counters::Meter;
use crate::format::file_header::{FILE_HEADER_SIZE, FILE_MAGIC_TOP_LEVEL, Header};
use crate::format::ids::{EventId, METADATA_STRING_ID, StringId, TERMINATOR};
use crate::format::index::IndexEntry;
use crate::format::metadata::MetadataJson;
use crate::format::page::{Addr, PageRef, PageTag};
use crate::format::raw_event::{EVENT_SIZE, MAX_INTERVAL_VALUE, RawEvent};
use crate::format::side_file::Started;
use crate::sink::{Pipeline, RecordingStats, Refusal, Stopwatch, Stream, TimedActivity, Trace};
use crate::stringtable::StringWriter;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// More events than this on one page, which a sweep would have emptied, are a burst.
const BURST_EVENTS: usize = 256;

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
    pub(super) pipeline: Arc<Pipeline>,
    events: EventBuffers,
    sweeps: Sweeps,
    /// Present under the mapped sink.
    open_intervals: Option<OpenIntervals>,
    strings: StringWriter,
    /// The kinds of integer for which each shard has sealed the others.
    integer_kinds: PerShard<Cache<StringId, ()>>,
    corrections: Corrections,
    /// Present if the sink is traced.
    activity_names: Option<ActivityNames>,
    /// Set for the process-wide profiler, which nobody else can be counted on to finish.
    pub(super) closes_at_exit: AtomicBool,
}

impl Stopwatch for Meter {
    fn read(&self) -> u64 {
        self.read_end()
    }
}

impl Recorder {
    /// Returns once the headers and the metadata are in storage.
    pub(super) fn start(
        pipeline: Pipeline,
        meter: Meter,
        metadata: MetadataJson<'_>,
        trace_sink: bool,
    ) -> Self {
        let header = |tag: PageTag| Header::current(tag.magic()).to_bytes();
        let after_header = Addr(FILE_HEADER_SIZE as u64);
        let entry = IndexEntry { id: StringId::new(METADATA_STRING_ID), addr: after_header };
        let data =
            [&header(PageTag::StringData), metadata.to_string().as_bytes(), &[TERMINATOR]].concat();
        let index = [header(PageTag::StringIndex).as_slice(), &entry.to_bytes()].concat();
        let events = header(PageTag::Events);

        pipeline.limit_buffers();
        let pipeline = Arc::new(pipeline);
        let stream =
            |tag, refers_to, len| Arc::new(Stream::new(tag, Arc::clone(&pipeline), refers_to, len));
        let data_stream = stream(PageTag::StringData, None, data.len());
        let index_stream =
            stream(PageTag::StringIndex, Some(Arc::clone(&data_stream)), index.len());
        let now = meter.wall_time();
        let scale = if now.is_some() { Scale::Shared } else { Scale::PerThread };
        let mut recorder = Self {
            meter,
            events: EventBuffers::new(Arc::clone(&pipeline), Arc::clone(&index_stream), scale),
            sweeps: Sweeps::starting_at(now),
            open_intervals: pipeline
                .side_file
                .as_ref()
                .map(|side_file| OpenIntervals::new(&side_file.control, pipeline.home)),
            strings: StringWriter::new(data_stream, index_stream),
            integer_kinds: PerShard::default(),
            corrections: Corrections::default(),
            activity_names: None,
            closes_at_exit: AtomicBool::new(false),
            pipeline,
        };

        let split = |tag, bytes| PageRef::split(tag, bytes, recorder.pipeline.page_size);
        let pages = split(PageTag::StringData, &data)
            .chain(split(PageTag::StringIndex, &index))
            .chain(split(PageTag::Events, &events));
        let trace = &mut Trace::new(if trace_sink { Some(&recorder.meter) } else { None });
        if let Ok(mut turn) = recorder.pipeline.take_turn(trace) {
            turn.write_directly(&Header::current(FILE_MAGIC_TOP_LEVEL).to_bytes(), pages, trace);
        }
        if trace_sink {
            recorder.activity_names = Some(ActivityNames::store(&recorder.strings, trace));
            recorder.record_activities(trace, None);
        }
        recorder
    }

    /// Runs `work`, and records the activities that the sink reports: on `thread_id`, or without one on
    /// an id of the calling thread's own.
    #[inline(always)]
    pub(super) fn traced<R>(
        &self,
        thread_id: Option<u32>,
        work: impl FnOnce(&mut Trace<'_>) -> R,
    ) -> R {
        let mut trace =
            Trace::new(if self.activity_names.is_some() { Some(&self.meter) } else { None });
        let result = work(&mut trace);
        if !trace.is_empty() {
            self.record_activities(&mut trace, thread_id);
        }
        result
    }

    /// Recording an activity can fill a page, whose write is another activity, so this repeats. It ends
    /// because a page holds several activities. Waits are left out, since each activity could meet one.
    #[cold]
    fn record_activities(&self, trace: &mut Trace<'_>, thread_id: Option<u32>) {
        let Some(names) = &self.activity_names else { return };
        let thread_id = thread_id.unwrap_or_else(own_thread_id);
        trace.leave_out_waits();
        while !trace.is_empty() {
            for TimedActivity { activity, start, end } in trace.take_activities() {
                self.store(
                    names.of(activity),
                    thread_id,
                    Values::Interval { start, end },
                    None,
                    trace,
                );
            }
        }
    }

    #[inline(always)]
    pub(super) fn with_strings<R>(
        &self,
        work: impl FnOnce(&StringWriter, &mut Trace<'_>) -> R,
    ) -> R {
        self.traced(None, |trace| work(&self.strings, trace))
    }

    #[inline(always)]
    pub(super) fn start_interval(&self, name: EventName, thread_id: u32) -> TimingGuard<'_> {
        let slot = self.slot_group(thread_id).and_then(|group| group.claim());
        TimingGuard { recorder: self, interval: self.start_in(slot, name, thread_id), slot }
    }

    #[inline(always)]
    pub(super) fn start_detached(&self, name: EventName, thread_id: u32) -> DetachedTiming {
        let group = self.slot_group(thread_id);
        let slot = group.and_then(|group| group.claim());
        let detached = DetachedSlot::new(group, slot);
        DetachedTiming { interval: self.start_in(slot, name, thread_id), slot: detached }
    }

    /// The slot is claimed before the counter is read, so that the interval does not hold that.
    #[inline(always)]
    fn start_in(&self, slot: Option<Slot<'_>>, name: EventName, thread_id: u32) -> Started {
        let interval =
            Started { kind: name.kind, id: name.id, thread_id, start: self.meter.read_start() };
        if let Some(slot) = slot {
            slot.open(interval);
        }
        interval
    }

    #[inline(always)]
    fn slot_group(&self, thread_id: u32) -> Option<&Arc<Group>> {
        self.open_intervals.as_ref().map(|open| open.group(thread_id))
    }

    #[inline(always)]
    pub(super) fn end_detached(&self, DetachedTiming { interval, slot }: DetachedTiming) {
        self.end_interval(interval, slot.into_slot_in(self.slot_group(interval.thread_id)));
    }

    #[inline]
    pub(super) fn end_interval(&self, interval: Started, slot: Option<Slot<'_>>) {
        // Read before anything that can wait, so that no wait is billed to the interval.
        let end = self.meter.read_end();
        let Started { kind, id, thread_id, start } = interval;
        let name = EventName { kind, id };
        let event = RawEvent::pack(kind, id, thread_id, start, end);
        let is_routine = start <= end && name.is_plain_with(end) && end < self.sweeps.next_check();
        let is_in_order = |shard: &mut Shard| shard.order.try_follow(thread_id, end);
        if !(is_routine && self.events.try_store(event, slot, is_in_order)) {
            self.record_slowly(name, thread_id, Values::Interval { start, end }, slot);
        }
    }

    #[inline]
    pub(super) fn record_instant(&self, name: EventName, thread_id: u32) {
        let now = self.meter.read_end();
        let event = RawEvent::new_instant(name.kind, name.id, thread_id, now);
        let is_routine = name.is_plain_with(now) && now < self.sweeps.next_check();
        if !(is_routine
            && self.events.try_store(event, None, |shard| shard.order.try_follow(thread_id, now)))
        {
            self.record_slowly(name, thread_id, Values::Instant(now), None);
        }
    }

    #[inline]
    pub(super) fn record_integer(&self, name: EventName, thread_id: u32, value: u64) {
        let event = RawEvent::new_integer(name.kind, name.id, thread_id, value);
        let is_routine = name.is_plain_with(value)
            && !self.must_follow_other_shards(name.kind, ShardIndex::of(thread_id));
        // An integer has no time of its own, but a program may record nothing else for long. Reading
        // the clock would double its cost, so in a burst only every eighth does.
        let is_before_sweep = |shard: &mut Shard| {
            let events = shard.page.len() / EVENT_SIZE;
            (events > BURST_EVENTS && !events.is_multiple_of(8))
                || self.meter.wall_time().is_none_or(|now| now < self.sweeps.next_check())
        };
        if !(is_routine && self.events.try_store(event, None, is_before_sweep)) {
            self.record_slowly(name, thread_id, Values::Integer(value), None);
        }
    }

    /// Upstream's reader counts cache hits twice unless every `QueryCacheHit` instant precedes the
    /// first `QueryCacheHitCount` integer. Kinds are only numbers here, so the first integer of any
    /// kind goes after everything recorded before it. A shard is in order with itself, so the kind
    /// matters only while others hold events. Taking a known kind for a new one is harmless.
    #[inline(always)]
    fn must_follow_other_shards(&self, kind: StringId, own: ShardIndex) -> bool {
        self.events.has_events_outside(own)
            && self.integer_kinds[own].get(&kind, &self.pipeline).is_none()
    }

    /// For an event that needs a correction, a new page, a sweep, or a lock that is taken.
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
            self.sweep_if_due(trace);
        });
    }

    fn store(
        &self,
        name: EventName,
        thread_id: u32,
        values: Values,
        slot: Option<Slot<'_>>,
        trace: &mut Trace<'_>,
    ) {
        let event = self.corrections.apply(name, thread_id, values);
        self.mark_unmeasured(false, trace);
        let stored =
            self.order_integer(event, trace).and_then(|()| self.events.store(event, slot, trace));
        if let Err(refusal) = stored {
            self.pipeline.count_lost_event(refusal);
            if let Some(slot) = slot.filter(|_| refusal != Refusal::Forked) {
                slot.free();
            }
        }
    }

    fn mark_unmeasured(&self, is_last: bool, trace: &mut Trace<'_>) {
        if let Some(mark) = self.corrections.due_mark(is_last) {
            self.strings.add_mark(mark, trace);
        }
    }

    fn order_integer(&self, event: RawEvent, trace: &mut Trace<'_>) -> Result<(), Refusal> {
        let own = ShardIndex::of(event.thread_id);
        if event.is_integer() && self.must_follow_other_shards(event.event_kind, own) {
            self.events.seal_others(own, trace)?;
            self.integer_kinds[own].insert(event.event_kind, (), &self.pipeline);
        }
        Ok(())
    }

    fn sweep_if_due(&self, trace: &mut Trace<'_>) {
        if let Some(now) = self.meter.wall_time()
            && now >= self.sweeps.next_check()
            && self.pipeline.reentry.may_wait()
            && let Some(sweep) = self.sweeps.claim(now, self.pipeline.expects_caller_to_write())
            && self.events.seal_for(sweep, trace).is_ok()
            && self.pipeline.flush(trace).is_ok()
        {
            self.sweeps.complete(sweep, self.meter.read_end());
        }
    }

    /// Returns once everything recorded before the call is in storage.
    pub(super) fn write_out(&self, trace: &mut Trace<'_>) -> Result<(), Refusal> {
        let sealed = self.events.seal_all(trace);
        self.pipeline.flush(trace).and(sealed)
    }

    /// The work of the writer thread, which also makes the sweeps.
    pub(super) fn write_until_dismissed(&self) {
        let mut is_on_duty = true;
        while is_on_duty {
            self.traced(None, |trace| {
                let now = self.meter.wall_time().unwrap_or(0);
                let until_sweep =
                    Duration::from_nanos(self.sweeps.next_check().saturating_sub(now));
                is_on_duty = self.pipeline.write_or_sleep(until_sweep, trace);
                self.sweep_if_due(trace);
            });
        }
    }

    /// Makes the last write, which ends with the mark of a clean close and is not traced.
    pub(super) fn close(&self) -> Result<(), Refusal> {
        let untraced = &mut Trace::default();
        self.mark_unmeasured(true, untraced);
        self.events.seal_all(untraced)?;
        let mark = IndexEntry::close_mark().to_bytes();
        let last_page = PageRef { tag: PageTag::StringIndex, contents: &mark };
        self.pipeline.take_turn(untraced)?.close(Some(last_page));
        Ok(())
    }

    /// Only the mapped sink knows.
    pub(super) fn has_open_intervals(&self) -> bool {
        self.open_intervals.as_ref().is_some_and(|open| !open.is_empty())
    }

    /// Writes what is buffered, without the close mark: the intervals that are still open are lost.
    pub(super) fn prepare_for_exit(&self) {
        let untraced = &mut Trace::default();
        if self.pipeline.is_closed() {
            return;
        }
        self.mark_unmeasured(true, untraced);
        // What could be sealed is worth writing, even if a dead thread holds the rest.
        let _ = self.events.seal_all(untraced);
        if let Ok(turn) = self.pipeline.take_turn(untraced) {
            turn.prepare_for_exit();
            self.pipeline.warn_of_error(None);
        }
    }

    /// The counts that the sink does not know.
    pub(super) fn corrections(&self) -> RecordingStats {
        let skipped_mappings = self.strings.skipped_mappings();
        RecordingStats {
            skipped_mappings,
            moved_events: self.events.moved_events(),
            ..self.corrections.stats()
        }
    }
}
