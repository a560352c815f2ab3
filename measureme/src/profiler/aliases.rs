//! The kinds under which [events with large times](crate::format::wide_event) are stored.

use super::cache::Cache;
use super::shard::{PerShard, ShardIndex};
use crate::format::ids::StringId;
use crate::format::wide_event::{Offsets, WideEvent};
use crate::sink::{Pipeline, Refusal, Trace};
use crate::stringtable::StringWriter;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    kind: StringId,
    offsets: Offsets,
}

#[derive(Default)]
pub(super) struct Aliases(PerShard<Cache<Key, StringId>>);

impl Aliases {
    /// The kind for the record of `event`. Call it with no lock held, since it may store a string.
    pub(super) fn kind_for(
        &self,
        event: WideEvent,
        strings: &StringWriter,
        pipeline: &Pipeline,
        trace: &mut Trace<'_>,
    ) -> Result<StringId, Refusal> {
        let key = Key { kind: event.kind, offsets: event.offsets() };
        if key.offsets == Offsets::NONE {
            return Ok(event.kind);
        }
        let cache = &self.0[ShardIndex::of(event.thread_id)];
        if let Some(alias) = cache.get(&key, pipeline) {
            return Ok(alias);
        }
        let alias = strings.add_alias(key.kind, key.offsets, trace).ok_or(Refusal::InsideWriter)?;
        cache.insert(key, alias, pipeline);
        Ok(alias)
    }
}
