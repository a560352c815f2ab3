//! The kinds and labels that the one-line calls have stored, so that each is stored once.

use super::Profiler;
use super::cache::Cache;
use super::recorder::EventName;
use super::shard::{PerShard, ShardIndex};
use crate::format::ids::{EventId, SEPARATOR_BYTE, StringId};
use crate::format::kinds;
use crate::rustc::GENERIC_ACTIVITY_EVENT_KIND;
use crate::stringtable::StringComponent::{Ref, Value};
use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

/// A longer label that is made at run time is stored each time.
const LONGEST_COPIED: usize = 47;

/// The id of a text that may not be stored yet. Two threads may both store it, which is harmless.
///
/// The top byte tells the generation of the process that stored it, since the process-wide profiler
/// of a forked child has strings of its own.
#[derive(Debug)]
pub(super) struct LazyString(AtomicU64);

impl LazyString {
    const ID_BITS: u32 = 56;

    pub(super) const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline(always)]
    pub(super) fn get(&self, profiler: &Profiler, text: &str) -> StringId {
        let stamp = u64::from(profiler.recorder.home.generation() as u8 | 0x80) << Self::ID_BITS;
        match self.0.load(Acquire) ^ stamp {
            id if id >> Self::ID_BITS == 0 => StringId::new(id),
            _ => self.store(profiler, text, stamp),
        }
    }

    #[cold]
    fn store(&self, profiler: &Profiler, text: &str, stamp: u64) -> StringId {
        let id = profiler.store_string(text);
        if id != StringId::INVALID {
            self.0.store(id.as_u64() | stamp, Release);
        }
        id
    }
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Scope,
    Mark,
    Gauge,
    Span,
    SpanStart,
    SpanEnd,
    SpanCancel,
}

/// In the order of [`Kind`].
const KIND_TEXTS: [&str; 7] = [
    GENERIC_ACTIVITY_EVENT_KIND,
    kinds::MARK,
    kinds::GAUGE,
    kinds::SPAN,
    kinds::SPAN_START,
    kinds::SPAN_END,
    kinds::SPAN_CANCEL,
];

/// A text that a cache can keep without calling the allocator.
#[derive(Clone, Copy, PartialEq, Eq)]
struct CopiedText {
    bytes: [u8; LONGEST_COPIED],
    len: u8,
}

impl CopiedText {
    fn of(text: &str) -> Option<Self> {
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
struct Labels {
    constant: Cache<&'static str, StringId>,
    qualified: Cache<[&'static str; 2], StringId>,
    copied: Cache<CopiedText, StringId>,
}

pub(super) struct Vocabulary {
    kinds: [LazyString; KIND_TEXTS.len()],
    /// Each shard has its own, so that threads share no lock.
    labels: PerShard<Labels>,
}

impl Default for Vocabulary {
    fn default() -> Self {
        Self { kinds: [const { LazyString::new() }; KIND_TEXTS.len()], labels: PerShard::default() }
    }
}

impl Profiler {
    #[inline(always)]
    pub(super) fn name(&self, kind: Kind, id: EventId) -> EventName {
        EventName {
            kind: self.vocabulary.kinds[kind as usize].get(self, KIND_TEXTS[kind as usize]),
            id,
        }
    }

    /// The id of `text`, which is stored only if the cache of `thread_id` lacks it.
    #[doc(hidden)]
    pub fn constant_label(&self, text: &'static str, thread_id: u32) -> StringId {
        self.current().static_label(text, thread_id)
    }

    /// As [`constant_label`](Self::constant_label), for the label `target: name`.
    #[doc(hidden)]
    pub fn qualified_label(
        &self,
        target: &'static str,
        name: &'static str,
        thread_id: u32,
    ) -> StringId {
        let (profiler, key) = (self.current(), [target, name]);
        let cache = &profiler.vocabulary.labels[ShardIndex::of(thread_id)].qualified;
        let known = cache.get(&key, &profiler.recorder.pipeline);
        known.unwrap_or_else(|| {
            profiler.store_label(&key.join(kinds::TARGET_SEPARATOR), cache, Some(key))
        })
    }

    pub(super) fn static_label(&self, text: &'static str, thread_id: u32) -> StringId {
        let cache = &self.vocabulary.labels[ShardIndex::of(thread_id)].constant;
        let known = cache.get(&text, &self.recorder.pipeline);
        known.unwrap_or_else(|| self.store_label(text, cache, Some(text)))
    }

    pub(super) fn run_time_label(&self, text: &str, thread_id: u32) -> StringId {
        let cache = &self.vocabulary.labels[ShardIndex::of(thread_id)].copied;
        let known = cache.get(text.as_bytes(), &self.recorder.pipeline);
        known.unwrap_or_else(|| self.store_label(text, cache, CopiedText::of(text)))
    }

    /// An empty argument is left out, because upstream's reader cannot parse it.
    #[inline]
    pub(super) fn with_arg(&self, label: StringId, arg: &str) -> EventId {
        if arg.is_empty() {
            return EventId::from_label(label);
        }
        EventId::from_label(self.store_string(&[Ref(label), Value(SEPARATOR_BYTE), Value(arg)]))
    }

    /// The text is stored under no lock of the cache, so two threads may both store it.
    #[cold]
    fn store_label<K: Copy + Eq + Hash>(
        &self,
        text: &str,
        cache: &Cache<K, StringId>,
        key: Option<K>,
    ) -> StringId {
        let id = self.store_string(text);
        if let Some(key) = key.filter(|_| id != StringId::INVALID) {
            cache.insert(key, id, &self.recorder.pipeline);
        }
        id
    }
}
