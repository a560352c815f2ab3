//! Stores and caches the aliases that [events with large times](crate::format::wide_event) use as
//! their kind.

use super::record::Recorder;
use super::shard::ShardIndex;
use crate::format::ids::StringId;
use crate::format::wide_event::{Offsets, WideEvent};
use crate::sink::{Refusal, Trace};
use crate::stringtable::StringComponent;

impl Recorder {
    /// Returns the kind for the record of `event`. Call it with no lock held, since it may store a
    /// string.
    pub(super) fn stored_kind(
        &self,
        event: WideEvent,
        trace: &mut Trace<'_>,
    ) -> Result<StringId, Refusal> {
        let (kind, offsets) = (event.kind, event.offsets());
        if offsets == Offsets::NONE {
            return Ok(kind);
        }
        let cache = &self.aliases[ShardIndex::of(event.thread_id)];
        if let Some(alias) = cache.get(&(kind, offsets), &self.queue) {
            return Ok(alias);
        }
        let alias = self.strings.alloc(&[StringComponent::Ref(kind)], trace);
        if alias == StringId::INVALID
            || !self.strings.add_marks(offsets.marks(alias.to_addr()), trace)
        {
            return Err(Refusal::InsideWriter);
        }
        cache.insert((kind, offsets), alias, &self.queue);
        Ok(alias)
    }
}
