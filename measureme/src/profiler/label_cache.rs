//! A profiler's caches for the ids of kinds and labels, so that scopes store each only once.

use crate::format::ids::StringId;
use crate::format::kinds;
use crate::recorder::{Cache, PerShard, Recorder};
use crate::rustc::GENERIC_ACTIVITY_EVENT_KIND;
use crate::sink::Lifetime;
use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

/// A longer label that is made at run time is stored each time.
const LONGEST_COPIED: usize = 47;

/// The id of a text that may not be stored yet. Two threads may both store it, which is harmless.
///
/// The top byte holds the generation of the process that stored it, since the process-wide profiler
/// of a forked child has strings of its own.
#[derive(Debug)]
pub(crate) struct LazyString(AtomicU64);

impl LazyString {
    const ID_BITS: u32 = 56;

    pub(crate) const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline(always)]
    pub(crate) fn get(&self, recorder: &Recorder, text: &str) -> StringId {
        let stamp = u64::from(recorder.owner.generation() as u8 | 0x80) << Self::ID_BITS;
        match self.0.load(Acquire) ^ stamp {
            id if id >> Self::ID_BITS == 0 && recorder.has_string(StringId::new(id)) => {
                StringId::new(id)
            }
            _ => self.store(recorder, text, stamp),
        }
    }

    #[cold]
    fn store(&self, recorder: &Recorder, text: &str, stamp: u64) -> StringId {
        let id = recorder.store_string(text, Lifetime::Unknown);
        if id != StringId::INVALID {
            self.0.store(id.as_u64() | stamp, Release);
        }
        id
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Scope,
    Mark,
    Gauge,
    Span,
    SpanStart,
    SpanEnd,
    SpanCancel,
    SpanHold,
    SpanRelease,
}

/// In the order of [`Kind`].
const KIND_TEXTS: [&str; 9] = [
    GENERIC_ACTIVITY_EVENT_KIND,
    kinds::MARK,
    kinds::GAUGE,
    kinds::SPAN,
    kinds::SPAN_START,
    kinds::SPAN_END,
    kinds::SPAN_CANCEL,
    kinds::SPAN_HOLD,
    kinds::SPAN_RELEASE,
];

/// A text that a cache can keep without calling the allocator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CopiedText {
    bytes: [u8; LONGEST_COPIED],
    len: u8,
}

impl CopiedText {
    pub(crate) fn of(text: &str) -> Option<Self> {
        let mut bytes = [0; LONGEST_COPIED];
        bytes.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        Some(Self { bytes, len: text.len() as u8 })
    }
}

impl Borrow<[u8]> for CopiedText {
    fn borrow(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }
}

impl Hash for CopiedText {
    fn hash<H: Hasher>(&self, state: &mut H) {
        <[u8]>::hash(self.borrow(), state);
    }
}

#[derive(Default)]
pub(crate) struct Labels {
    pub(crate) constant: Cache<&'static str, StringId>,
    pub(crate) qualified: Cache<[&'static str; 2], StringId>,
    pub(crate) copied: Cache<CopiedText, StringId>,
}

pub(crate) struct LabelCache {
    kinds: [LazyString; KIND_TEXTS.len()],
    /// Each shard has its own, so that threads share no lock.
    pub(crate) shards: PerShard<Labels>,
}

impl Default for LabelCache {
    fn default() -> Self {
        Self { kinds: [const { LazyString::new() }; KIND_TEXTS.len()], shards: PerShard::default() }
    }
}

impl LabelCache {
    /// Returns the id of a built-in kind.
    #[inline(always)]
    pub(crate) fn kind(&self, recorder: &Recorder, kind: Kind) -> StringId {
        self.kinds[kind as usize].get(recorder, KIND_TEXTS[kind as usize])
    }
}
