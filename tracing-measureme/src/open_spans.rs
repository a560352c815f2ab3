//! The table of the spans that have not closed.
//!
//! The registry's extensions would cost a lookup, a lock and an allocation more, and two layers
//! could not both keep this type there.

use crate::fields::Fields;
use crate::span::OpenSpan;
use foldhash::HashMap;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use tracing_core::Metadata;
use tracing_core::span::Id;

const SHARD_BITS: u32 = 8;
/// Above these, the registry's ids count how often their slot was reused. Without that count, a
/// thread keeps coming back to the same few shards.
const SLOT_BITS: u32 = 51;

/// A part of the table. Most spans are short, and find `front` free. Its buffers are reused from
/// one span to the next.
#[derive(Default)]
#[repr(align(128))]
struct Shard {
    front_id: Option<Id>,
    front: OpenSpan,
    others: HashMap<Id, OpenSpan>,
}

impl Shard {
    #[inline]
    fn get(&mut self, id: &Id) -> Option<&mut OpenSpan> {
        if self.front_id.as_ref() == Some(id) {
            Some(&mut self.front)
        } else {
            self.others.get_mut(id)
        }
    }
}

/// The open spans of one profiler. No lock is held while anything is written or a value formats
/// itself, since either may trace.
pub(crate) struct OpenSpans {
    /// The serial number of the profiler that the spans' ids belong to.
    profiler: usize,
    shards: Box<[Mutex<Shard>]>,
    /// A forked child has another profiler, and may have inherited a shard that is locked.
    of_child: OnceLock<Box<OpenSpans>>,
}

/// What a forked child needs to start a span again.
pub(crate) struct Inherited {
    pub(crate) site: &'static Metadata<'static>,
    pub(crate) fields: Fields,
}

impl OpenSpans {
    pub(crate) fn new(profiler: usize) -> Self {
        let shards = (0..1 << SHARD_BITS).map(|_| Mutex::default()).collect();
        Self { profiler, shards, of_child: OnceLock::new() }
    }

    /// Returns the spans of `profiler`.
    #[inline]
    pub(crate) fn of(&self, profiler: usize) -> &Self {
        let mut spans = self;
        while spans.profiler != profiler {
            spans = spans.of_child.get_or_init(|| Box::new(Self::new(profiler)));
        }
        spans
    }

    /// Returns a span of the nearest process that `profiler`'s was forked from, unless it was in
    /// use then.
    pub(crate) fn inherited(&self, id: &Id, profiler: usize) -> Option<Inherited> {
        if self.profiler == profiler {
            return None;
        }
        self.of_child.get()?.inherited(id, profiler).or_else(|| {
            let mut shard = self.shard_of(id).try_lock().ok()?;
            let span = shard.get(id)?;
            Some(Inherited { site: span.site?, fields: span.fields.clone() })
        })
    }

    /// Adds a span and initializes it with `fill`, which may find an earlier span's data there.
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
        self.shard(id).get(id).map(change)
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
        self.shard_of(id).lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn shard_of(&self, id: &Id) -> &Mutex<Shard> {
        let slot = id.into_u64() % (1 << SLOT_BITS);
        let position = slot.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - SHARD_BITS);
        &self.shards[position as usize]
    }
}
