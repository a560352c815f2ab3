//! Turns labels and arguments into event names, through the profiler's label cache.

use crate::format::ids::{EventId, SEPARATOR_BYTE, StringId};
use crate::format::kinds::TARGET_SEPARATOR;
use crate::profiler::Profiler;
use crate::profiler::label_cache::{CopiedText, Kind};
use crate::recorder::{Cache, EventName, ShardIndex};
use crate::sink::Lifetime;
use crate::stringtable::StringComponent::{Ref, Value};
use std::hash::Hash;

impl Profiler {
    /// Returns the id of `text`, which is stored only if the cache of `thread_id` lacks it.
    #[doc(hidden)]
    pub fn constant_label(&self, text: &'static str, thread_id: u32) -> StringId {
        self.current().static_label(text, thread_id)
    }

    /// Like [`constant_label`](Self::constant_label), for the label `target: name`.
    #[doc(hidden)]
    pub fn qualified_label(
        &self,
        target: &'static str,
        name: &'static str,
        thread_id: u32,
    ) -> StringId {
        let (profiler, key) = (self.current(), [target, name]);
        let cache = &profiler.labels.shards[ShardIndex::of(thread_id)].qualified;
        profiler.unless_expired(cache.get(&key, &profiler.recorder.queue)).unwrap_or_else(|| {
            profiler.store_label(&format!("{target}{TARGET_SEPARATOR}{name}"), cache, Some(key))
        })
    }

    pub(super) fn static_label(&self, text: &'static str, thread_id: u32) -> StringId {
        let cache = &self.labels.shards[ShardIndex::of(thread_id)].constant;
        let known = self.unless_expired(cache.get(&text, &self.recorder.queue));
        known.unwrap_or_else(|| self.store_label(text, cache, Some(text)))
    }

    /// Like [`Self::static_label`], for a label that is built at run time.
    pub(super) fn dynamic_label(&self, text: &str, thread_id: u32) -> StringId {
        let cache = &self.labels.shards[ShardIndex::of(thread_id)].copied;
        let known = self.unless_expired(cache.get(text.as_bytes(), &self.recorder.queue));
        known.unwrap_or_else(|| self.store_label(text, cache, CopiedText::of(text)))
    }

    #[inline(always)]
    fn unless_expired(&self, id: Option<StringId>) -> Option<StringId> {
        id.filter(|&id| self.recorder.has_string(id))
    }

    /// Stores `text` and caches its id. The cache is not locked meanwhile, so two threads may both
    /// store it.
    #[cold]
    fn store_label<K: Copy + Eq + Hash>(
        &self,
        text: &str,
        cache: &Cache<K, StringId>,
        key: Option<K>,
    ) -> StringId {
        let id = self.recorder.store_string(text, Lifetime::Unknown);
        if let Some(key) = key.filter(|_| id != StringId::INVALID) {
            cache.insert(key, id, &self.recorder.queue);
        }
        id
    }

    #[inline(always)]
    pub(super) fn name(&self, kind: Kind, id: EventId) -> EventName {
        EventName { kind: self.labels.kind(&self.recorder, kind), id }
    }

    /// Joins `label` and `arg`. An empty argument is omitted, because upstream's reader cannot
    /// parse it.
    #[inline]
    pub(super) fn with_arg(&self, label: StringId, arg: &str) -> EventId {
        if arg.is_empty() {
            return EventId::from_label(label);
        }
        let parts = [Ref(label), Value(SEPARATOR_BYTE), Value(arg)];
        EventId::from_label(self.recorder.store_string(&parts, Lifetime::Short))
    }
}
