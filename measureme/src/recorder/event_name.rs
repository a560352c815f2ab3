use crate::format::ids::{EventId, StringId};
use crate::format::raw_event::MAX_INTERVAL_VALUE;

/// The kind and the id of an event.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EventName {
    pub(crate) kind: StringId,
    pub(crate) id: EventId,
}

impl EventName {
    /// Returns true if the ids and `value` can be stored as they are. The test is fast, and also
    /// rejects a few that could be.
    #[inline(always)]
    pub(super) fn is_plain_with(self, value: u64) -> bool {
        self.kind.as_u64() | self.id.as_u64() | value <= MAX_INTERVAL_VALUE
    }
}
