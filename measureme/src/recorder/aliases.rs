//! Stores and caches the aliases that [events with large times](crate::format::wide_event) use as
//! their kind.

use super::cache::Cache;
use super::shard::{PerShard, ShardIndex};
use crate::format::ids::StringId;
use crate::format::wide_event::{Offsets, WideEvent};
use crate::sink::{PageQueue, Refusal, Trace};
use crate::stringtable::{StringComponent, StringWriter};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    kind: StringId,
    offsets: Offsets,
}

#[derive(Default)]
pub(super) struct Aliases(PerShard<Cache<Key, StringId>>);

impl Aliases {
    /// Returns the kind for the record of `event`. Call it with no lock held, since it may store a
    /// string.
    pub(super) fn kind_for(
        &self,
        event: WideEvent,
        strings: &StringWriter,
        queue: &PageQueue,
        trace: &mut Trace<'_>,
    ) -> Result<StringId, Refusal> {
        let key = Key { kind: event.kind, offsets: event.offsets() };
        if key.offsets == Offsets::NONE {
            return Ok(event.kind);
        }
        let cache = &self.0[ShardIndex::of(event.thread_id)];
        if let Some(alias) = cache.get(&key, queue) {
            return Ok(alias);
        }
        let alias = strings.alloc(&[StringComponent::Ref(key.kind)], trace);
        if alias == StringId::INVALID
            || !strings.add_marks(key.offsets.marks(alias.to_addr()), trace)
        {
            return Err(Refusal::InsideWriter);
        }
        cache.insert(key, alias, queue);
        Ok(alias)
    }
}
