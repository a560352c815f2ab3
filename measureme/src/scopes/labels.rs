//! Turns labels and arguments into event names, through the profiler's label cache.

use crate::format::ids::{EventId, SEPARATOR_BYTE, StringId};
use crate::profiler::Profiler;
use crate::profiler::label_cache::Kind;
use crate::recorder::EventName;
use crate::sink::Lifetime;
use crate::stringtable::StringComponent::{Ref, Value};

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
        let profiler = self.current();
        profiler.labels.qualified(&profiler.recorder, [target, name], thread_id)
    }

    pub(super) fn static_label(&self, text: &'static str, thread_id: u32) -> StringId {
        self.labels.constant(&self.recorder, text, thread_id)
    }

    pub(super) fn dynamic_label(&self, text: &str, thread_id: u32) -> StringId {
        self.labels.dynamic(&self.recorder, text, thread_id)
    }

    #[inline(always)]
    pub(super) fn name(&self, kind: Kind, id: EventId) -> EventName {
        self.labels.name(&self.recorder, kind, id)
    }

    /// Joins `label` and `arg`. An empty argument is omitted, because upstream's reader cannot
    /// parse it.
    #[inline]
    pub(super) fn with_arg(&self, label: StringId, arg: &str) -> EventId {
        if arg.is_empty() {
            return EventId::from_label(label);
        }
        EventId::from_label(
            self.recorder
                .store_string(&[Ref(label), Value(SEPARATOR_BYTE), Value(arg)], Lifetime::Short),
        )
    }
}
