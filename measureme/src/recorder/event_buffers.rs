//! Puts events into shards, and shards into the queue in an order that readers rely on:
//!
//! - A page of events follows the strings and index entries that it may name.
//! - The first event in the file is the first that was recorded, because tools take its start as
//!   the start of the run. So no second shard takes an event until the first has been sealed.

use super::cache::Map;
use super::end_order::EndOrder;
use super::open_intervals::Slot;
use super::schedule::FlushId;
use super::shard::{PerShard, ShardIndex};
use crate::format::ids::StringId;
use crate::format::page::PageTag;
use crate::format::raw_event::{EVENT_SIZE, RawEvent};
use crate::format::wide_event::{Offsets, WideEvent};
use crate::os::fork::Process;
use crate::sink::{Buffer, PageQueue, PageStage, QueueFull, Refusal, Stream, Trace};
use crate::sync::{AtomicU64, Lock};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The set of shards that may take events, once the first event is sealed.
const EVERY_SHARD: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Shard {
    /// Holds whole events. It has no capacity from a seal until the next event.
    pub(super) page: Buffer,
    pub(super) order: EndOrder,
    /// The latest flush for which the page was sealed.
    flushed: FlushId,
    /// Whether it refuses events, because its open intervals have been ended.
    is_closed: bool,
}

impl Shard {
    #[inline(always)]
    fn has_room_for(&self, events: usize) -> bool {
        self.page.room() >= events * EVENT_SIZE
    }

    /// Appends `event`, and frees the `slot` of the interval that it ends.
    #[inline(always)]
    fn push(&mut self, event: RawEvent, slot: Option<Slot<'_>>) {
        let Some(slot) = slot else { return self.page.append_event(event, |_| ()) };
        self.page.append_event(event, |position| slot.announce_end(event.thread_id, position));
        slot.free();
    }
}

pub(super) struct EventBuffers {
    shards: PerShard<Lock<Shard>>,
    owner: Process,
    /// The set of shards that hold events. A bit changes only under its shard's lock, and is
    /// cleared after the page is in the queue: whoever sees it clear may rely on that page's
    /// position.
    filled: AtomicU64,
    /// None before the first event, then the shard that holds it, then [`EVERY_SHARD`].
    admitted: AtomicU64,
    /// The latest flush for which the strings were sealed.
    strings_flushed: AtomicU64,
    moved_events: std::sync::atomic::AtomicU64,
    queue: Arc<PageQueue>,
    string_index: Arc<Stream>,
}

/// What must be resolved, with no lock held, before a shard can take an event.
enum Obstacle {
    NoBuffer,
    QueueFull,
    FirstEventIn {
        shards: u64,
    },
    NoRoomForThreadId {
        capacity: usize,
    },
    /// The event, in the place that it is to take, needs an alias for its kind.
    NoAlias(WideEvent),
}

/// What has been fetched to get past obstacles.
struct Supplies {
    buffer: Option<Buffer>,
    thread_table: Map<u32, u64>,
    has_no_memory: bool,
    /// The kind to store, which is right for these offsets.
    kind: StringId,
    offsets: Offsets,
}

impl EventBuffers {
    pub(super) fn new(queue: Arc<PageQueue>, string_index: Arc<Stream>) -> Self {
        Self {
            shards: PerShard::default(),
            owner: queue.owner,
            filled: AtomicU64::new(0),
            admitted: AtomicU64::new(0),
            strings_flushed: AtomicU64::new(0),
            moved_events: Default::default(),
            queue,
            string_index,
        }
    }

    /// Stores an event on the fast path: if its shard is unlocked and has room, and `accept`
    /// returns true under the shard's lock.
    ///
    /// The event that fills a page is left to [`Self::store`], which seals it.
    #[inline(always)]
    pub(super) fn try_store(
        &self,
        event: RawEvent,
        slot: Option<Slot<'_>>,
        accept: impl FnOnce(&mut Shard) -> bool,
    ) -> bool {
        if !self.owner.has_forked()
            && let Some(mut shard) = self.shards[ShardIndex::of(event.thread_id)].try_lock()
            && shard.has_room_for(2)
            && accept(&mut shard)
        {
            shard.push(event, slot);
            return true;
        }
        false
    }

    /// Stores an event, waiting and allocating as needed, and delivers the page that it fills.
    /// `alias` runs under no lock, and returns the kind for an event that has offsets.
    pub(super) fn store(
        &self,
        event: WideEvent,
        slot: Option<Slot<'_>>,
        alias: impl Fn(WideEvent, &mut Trace<'_>) -> Result<StringId, Refusal>,
        trace: &mut Trace<'_>,
    ) -> Result<(), Refusal> {
        let index = ShardIndex::of(event.thread_id);
        let mut supplies = Supplies {
            buffer: None,
            thread_table: Map::default(),
            has_no_memory: false,
            kind: event.kind,
            offsets: Offsets::NONE,
        };
        let mut has_sealed = false;
        let mut try_until_stored = || loop {
            let mut shard = self.queue.lock(&self.shards[index])?;
            if shard.is_closed {
                return Err(Refusal::Closed);
            }
            let Err(obstacle) = self.append(index, &mut shard, event, slot, &mut supplies) else {
                has_sealed |= shard.page.is_empty();
                return Ok(());
            };
            // Only the thread that fetches the next buffer uses up the hint.
            let demand = shard.page.take_demand();
            drop(shard);
            match obstacle {
                Obstacle::NoBuffer => {
                    supplies.buffer = Some(self.queue.take_buffer(demand, trace)?)
                }
                Obstacle::QueueFull => self.queue.flush(trace)?,
                Obstacle::FirstEventIn { shards } => {
                    self.seal_shards(shards, None, trace)?;
                    has_sealed = true;
                }
                Obstacle::NoRoomForThreadId { capacity } => {
                    supplies.has_no_memory = supplies.thread_table.try_reserve(capacity).is_err();
                }
                Obstacle::NoAlias(placed) => {
                    (supplies.kind, supplies.offsets) = (alias(placed, trace)?, placed.offsets());
                }
            }
        };
        let stored = try_until_stored();
        if let Some(unused) = supplies.buffer.filter(|_| !self.owner.has_forked()) {
            self.queue.return_buffer(unused);
        }
        if has_sealed {
            self.queue.deliver(trace);
        }
        stored
    }

    fn append(
        &self,
        index: ShardIndex,
        shard: &mut Shard,
        event: WideEvent,
        slot: Option<Slot<'_>>,
        supplies: &mut Supplies,
    ) -> Result<(), Obstacle> {
        let placed =
            WideEvent { values: shard.order.place(event.thread_id, event.values), ..event };
        if placed.offsets() != supplies.offsets {
            return Err(Obstacle::NoAlias(placed));
        }
        if let Some(capacity) = shard.order.make_room(event.thread_id, &mut supplies.thread_table)
            && !supplies.has_no_memory
        {
            return Err(Obstacle::NoRoomForThreadId { capacity });
        }
        if !shard.has_room_for(1) {
            self.seal_locked(index, shard).or(Err(Obstacle::QueueFull))?;
            shard.page = self.open_page(index, &mut supplies.buffer)?;
        }
        if let Some(end) = placed.values.end() {
            shard.order.note(event.thread_id, end);
        }
        if placed != event {
            self.moved_events.fetch_add(1, Relaxed);
        }
        shard.push(placed.record(supplies.kind), slot);
        if !shard.has_room_for(1) {
            // If the queue is full, the next event or flush seals the page.
            let _ = self.seal_locked(index, shard);
        }
        Ok(())
    }

    /// Turns `spare` into the shard's next page. The caller holds the shard's lock, and adds an
    /// event before releasing it.
    fn open_page(&self, index: ShardIndex, spare: &mut Option<Buffer>) -> Result<Buffer, Obstacle> {
        let buffer = spare.take().ok_or(Obstacle::NoBuffer)?;
        if let Err(shards) = self.admitted.compare_exchange(0, index.bit(), Relaxed, Acquire)
            && shards != EVERY_SHARD
        {
            *spare = Some(buffer);
            return Err(Obstacle::FirstEventIn { shards });
        }
        self.queue.sink.page_advanced(&buffer, PageStage::OpenEvents);
        self.filled.fetch_or(index.bit(), Relaxed);
        Ok(buffer)
    }

    fn seal_locked(&self, index: ShardIndex, shard: &mut Shard) -> Result<(), QueueFull> {
        if !shard.page.is_empty() {
            self.string_index.try_seal()?;
            self.queue.seal(PageTag::Events, &mut shard.page)?;
            self.admitted.store(EVERY_SHARD, Release);
            self.filled.fetch_and(!index.bit(), Release);
        }
        Ok(())
    }

    /// Seals the shards in `set`. With a `flush`, it skips those that were already sealed for that
    /// flush.
    fn seal_shards(
        &self,
        set: u64,
        flush: Option<FlushId>,
        trace: &mut Trace<'_>,
    ) -> Result<(), Refusal> {
        // A shard that cannot be sealed does not hold back the others.
        let seal = |index| self.seal_shard(index, flush, trace, |_| ());
        ShardIndex::all_in(set).map(seal).fold(Ok(()), Result::and)
    }

    /// Seals one shard, and then runs `then` under the same lock.
    fn seal_shard(
        &self,
        index: ShardIndex,
        flush: Option<FlushId>,
        trace: &mut Trace<'_>,
        then: impl FnOnce(&mut Shard),
    ) -> Result<(), Refusal> {
        loop {
            let mut shard = self.queue.lock(&self.shards[index])?;
            if flush.is_some_and(|flush| flush <= shard.flushed) {
                return Ok(());
            }
            if self.seal_locked(index, &mut shard).is_ok() {
                shard.flushed = flush.unwrap_or(shard.flushed);
                then(&mut shard);
                return Ok(());
            }
            drop(shard);
            self.queue.flush(trace)?;
        }
    }

    /// Seals every event and string recorded before the call.
    pub(super) fn seal_all(&self, trace: &mut Trace<'_>) -> Result<(), Refusal> {
        let events = self.seal_shards(self.filled.load(Acquire), None, trace);
        self.string_index.seal(trace).and(events)
    }

    /// Seals every event and string recorded before `flush` fell due.
    pub(super) fn seal_for(&self, flush: FlushId, trace: &mut Trace<'_>) -> Result<(), Refusal> {
        self.seal_shards(self.filled.load(Acquire), Some(flush), trace)?;
        if FlushId(self.strings_flushed.load(Acquire)) < flush {
            self.string_index.seal(trace)?;
            self.strings_flushed.fetch_max(flush.0, Release);
        }
        Ok(())
    }

    /// Seals a shard for the last time, and runs `then` before anything else can happen to it.
    pub(super) fn close_shard(
        &self,
        index: ShardIndex,
        then: impl FnOnce(),
    ) -> Result<(), Refusal> {
        self.seal_shard(index, None, &mut Trace::default(), |shard| {
            shard.is_closed = true;
            then();
        })
    }

    pub(super) fn latest_end(&self, thread_id: u32) -> Result<u64, Refusal> {
        Ok(self.queue.lock(&self.shards[ShardIndex::of(thread_id)])?.order.latest_end(thread_id))
    }

    /// Returns true if any shard but `own` holds events.
    #[inline(always)]
    pub(super) fn has_events_outside(&self, own: ShardIndex) -> bool {
        self.filled.load(Acquire) & !own.bit() != 0
    }

    /// Puts every event recorded so far ahead of the next one in `own`.
    pub(super) fn seal_others(
        &self,
        own: ShardIndex,
        trace: &mut Trace<'_>,
    ) -> Result<(), Refusal> {
        self.seal_shards(self.filled.load(Acquire) & !own.bit(), None, trace)?;
        self.queue.deliver(trace);
        Ok(())
    }

    pub(super) fn moved_events(&self) -> u64 {
        self.moved_events.load(Relaxed)
    }
}
