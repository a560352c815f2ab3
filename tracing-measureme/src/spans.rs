//! What is kept of each span until it closes.
//!
//! The registry's extensions would cost a lookup, a lock and an allocation more, and two layers
//! could not both keep this type there.

use crate::fields::Fields;
use crate::sites::SiteNames;
use foldhash::HashMap;
use measureme::{DetachedTiming, EventId, SpanStart, StringId};
use std::sync::{Mutex, MutexGuard, PoisonError};
use tracing_core::Metadata;
use tracing_core::span::Id;

const SHARD_BITS: u32 = 8;
/// Above these, the registry's ids count how often their slot was reused. Without that count, a
/// thread keeps coming back to the same few shards.
const SLOT_BITS: u32 = 51;

pub(crate) struct OpenSpan {
    pub(crate) site: Option<&'static Metadata<'static>>,
    pub(crate) names: SiteNames,
    /// The label with the fields.
    pub(crate) id: EventId,
    pub(crate) fields: Fields,
    pub(crate) start: Option<SpanStart>,
    pub(crate) times_entered: u8,
    /// A span may be entered on several threads, and within itself.
    pub(crate) entries: Vec<Entry>,
}

pub(crate) struct AsyncSpan {
    pub(crate) id: EventId,
    pub(crate) start: SpanStart,
}

pub(crate) struct Entry {
    pub(crate) thread_id: u32,
    pub(crate) timing: DetachedTiming,
}

impl Default for OpenSpan {
    fn default() -> Self {
        Self {
            site: None,
            names: SiteNames { profiler: 0, kind: StringId::INVALID, label: StringId::INVALID },
            id: EventId::INVALID,
            fields: Fields::default(),
            start: None,
            times_entered: 0,
            entries: Vec::new(),
        }
    }
}

impl OpenSpan {
    /// A future's span is entered for each poll, and once more when the future is dropped.
    const ASYNC_ENTRIES: u8 = 2;

    /// `None` unless it has been entered again, under a counter of wall time.
    #[inline]
    pub(crate) fn as_async(&self) -> Option<AsyncSpan> {
        if self.times_entered < Self::ASYNC_ENTRIES {
            return None;
        }
        Some(AsyncSpan { id: self.id, start: self.start? })
    }

    /// Returns the span, if this makes it async.
    #[inline]
    pub(crate) fn enter(&mut self, entry: Entry) -> Option<AsyncSpan> {
        self.entries.push(entry);
        self.times_entered = self.times_entered.saturating_add(1);
        self.as_async().filter(|_| self.times_entered == Self::ASYNC_ENTRIES)
    }

    #[inline]
    pub(crate) fn exit(&mut self, thread_id: u32) -> Option<DetachedTiming> {
        let position = self.entries.iter().rposition(|entry| entry.thread_id == thread_id)?;
        let mut timing = match self.entries.len() - position {
            1 => self.entries.pop()?.timing,
            _ => self.entries.remove(position).timing,
        };
        timing.set_event_id(self.id);
        Some(timing)
    }
}

/// Most spans are short, and find `front` free. Its buffers are kept from one span to the next.
#[derive(Default)]
#[repr(align(128))]
struct Shard {
    front_id: Option<Id>,
    front: OpenSpan,
    others: HashMap<Id, OpenSpan>,
}

/// No lock is held while anything is written or a value formats itself, since either may trace.
pub(crate) struct OpenSpans(Box<[Mutex<Shard>]>);

impl Default for OpenSpans {
    fn default() -> Self {
        Self((0..1 << SHARD_BITS).map(|_| Mutex::default()).collect())
    }
}

impl OpenSpans {
    /// `fill` may get what an earlier span has left.
    #[inline]
    pub(crate) fn insert(&self, id: &Id, fill: impl FnOnce(&mut OpenSpan)) {
        let shard = &mut *self.shard(id);
        if shard.front_id.is_none() {
            shard.front_id = Some(id.clone());
            fill(&mut shard.front);
        } else {
            fill(shard.others.entry(id.clone()).or_default());
        }
    }

    #[inline]
    pub(crate) fn change<R>(&self, id: &Id, change: impl FnOnce(&mut OpenSpan) -> R) -> Option<R> {
        let shard = &mut *self.shard(id);
        let is_front = shard.front_id.as_ref() == Some(id);
        Some(change(if is_front { &mut shard.front } else { shard.others.get_mut(id)? }))
    }

    #[inline]
    pub(crate) fn remove<R>(&self, id: &Id, read: impl FnOnce(&OpenSpan) -> R) -> Option<R> {
        let shard = &mut *self.shard(id);
        match shard.front_id.take_if(|front_id| front_id == id) {
            Some(_) => Some(read(&shard.front)),
            None => Some(read(&shard.others.remove(id)?)),
        }
    }

    #[inline]
    fn shard(&self, id: &Id) -> MutexGuard<'_, Shard> {
        let slot = id.into_u64() % (1 << SLOT_BITS);
        let position = slot.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - SHARD_BITS);
        self.0[position as usize].lock().unwrap_or_else(PoisonError::into_inner)
    }
}
