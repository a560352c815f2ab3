//! What is kept of each span until it closes.
//!
//! The registry's extensions would cost a lookup, a lock and an allocation more, and two layers
//! could not both keep this type there.

use crate::fields::Fields;
use foldhash::HashMap;
use measureme::{DetachedTiming, EventId, SpanStart, StringId};
use smallvec::SmallVec;
use std::sync::{Mutex, MutexGuard, PoisonError};
use tracing_core::span::Id;

const SHARD_BITS: u32 = 8;
/// Above these, the registry's ids count how often their slot was reused. Without that count, a
/// thread keeps coming back to the same few shards.
const SLOT_BITS: u32 = 51;

pub(crate) struct OpenSpan {
    pub(crate) kind: StringId,
    pub(crate) label: StringId,
    /// The label with the fields.
    pub(crate) id: EventId,
    pub(crate) fields: Fields,
    pub(crate) start: Option<SpanStart>,
    pub(crate) times_entered: u8,
    /// A span may be entered on several threads, and within itself.
    pub(crate) entries: SmallVec<[Entry; 1]>,
}

pub(crate) struct Entry {
    pub(crate) thread_id: u32,
    pub(crate) timing: DetachedTiming,
}

impl OpenSpan {
    /// A future's span is entered for each poll, and once more when the future is dropped.
    pub(crate) const ASYNC_ENTRIES: u8 = 2;

    pub(crate) fn exit(&mut self, thread_id: u32) -> Option<DetachedTiming> {
        let position = self.entries.iter().rposition(|entry| entry.thread_id == thread_id)?;
        let mut timing = self.entries.remove(position).timing;
        timing.set_event_id(self.id);
        Some(timing)
    }
}

#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<HashMap<u64, OpenSpan>>);

/// No lock is held while anything is written or a value formats itself, since either may trace.
pub(crate) struct OpenSpans(Box<[Shard]>);

impl Default for OpenSpans {
    fn default() -> Self {
        Self((0..1 << SHARD_BITS).map(|_| Shard::default()).collect())
    }
}

impl OpenSpans {
    pub(crate) fn insert(&self, id: &Id, span: OpenSpan) {
        self.shard(id).insert(id.into_u64(), span);
    }

    pub(crate) fn change<R>(&self, id: &Id, change: impl FnOnce(&mut OpenSpan) -> R) -> Option<R> {
        self.shard(id).get_mut(&id.into_u64()).map(change)
    }

    pub(crate) fn remove(&self, id: &Id) -> Option<OpenSpan> {
        self.shard(id).remove(&id.into_u64())
    }

    fn shard(&self, id: &Id) -> MutexGuard<'_, HashMap<u64, OpenSpan>> {
        let slot = id.into_u64() % (1 << SLOT_BITS);
        let position = slot.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - SHARD_BITS);
        self.0[position as usize].0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
