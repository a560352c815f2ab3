//! The calls that go to a ring.

use super::event_name::EventName;
use super::record::Recorder;
use crate::format::ids::{FIRST_REGULAR_STRING_ID, StringId};
use crate::format::index::IndexEntry;
use crate::format::ring::layout::Sort;
use crate::format::wide_event::{MAX_TIME, Values, WideEvent};
use crate::sink::{Entry, Lifetime, Ring, Text};
use crate::stringtable::{SerializableString, StringComponent};

fn encoded<STR: SerializableString + ?Sized>(string: &STR) -> Text {
    let mut text = Text::zeros(string.serialized_size());
    string.serialize(text.bytes());
    text
}

impl Recorder {
    #[inline(never)]
    pub(super) fn store_in<STR: SerializableString + ?Sized>(
        ring: &Ring,
        string: &STR,
        lifetime: Lifetime,
    ) -> StringId {
        ring.store_string(encoded(string).bytes(), lifetime)
    }

    /// Returns the ring, unless it is the parent's. A forked child's calls then go to the buffers,
    /// which refuse and count them.
    #[inline(always)]
    pub(crate) fn own_ring(&self) -> Option<&Ring> {
        self.ring.as_deref().filter(|_| !self.owner.has_forked())
    }

    /// Returns false if the string of `id` has expired, so that a cache has to store it again.
    #[inline(always)]
    pub(crate) fn has_string(&self, id: StringId) -> bool {
        self.own_ring().is_none_or(|ring| ring.has(id))
    }

    #[inline(always)]
    pub(super) fn record_in(
        &self,
        ring: &Ring,
        sort: Sort,
        EventName { kind, id }: EventName,
        thread_id: u32,
        first: u64,
        time: u64,
    ) {
        if (kind.as_u64() | id.as_u64()) > MAX_TIME || (sort == Sort::Interval && first > time) {
            return self.record_corrected(ring, Entry { sort, kind, id, thread_id, first, time });
        }
        ring.record(Entry { sort, kind, id, thread_id, first, time });
    }

    #[cold]
    fn record_corrected(&self, ring: &Ring, entry: Entry) {
        let Entry { sort, kind, id, thread_id, first, time } = entry;
        let values = if sort == Sort::Interval {
            Values::Interval { start: first, end: time }
        } else {
            Values::Instant(time)
        };
        let WideEvent { kind, id, values, .. } =
            self.corrections.apply(WideEvent { kind, id, thread_id, values });
        ring.record(Entry { kind, id, time: values.end().unwrap_or(time), ..entry });
    }

    /// Makes each of `virtual_ids` read as `concrete_id`.
    pub(crate) fn map_in(
        &self,
        ring: &Ring,
        virtual_ids: impl Iterator<Item = StringId>,
        concrete_id: StringId,
    ) {
        let mut text = encoded(&[StringComponent::Ref(concrete_id)]);
        let is_concrete = concrete_id.stored().as_u64() >= FIRST_REGULAR_STRING_ID;
        for id in virtual_ids {
            if !(id.is_virtual() && is_concrete && ring.store_name(id, text.bytes())) {
                self.strings.count_skipped_mapping();
            }
        }
    }

    /// Gives a thread a name. Returns false if that could not be stored.
    pub(crate) fn name_thread(&self, thread_id: u32, name: &str) -> bool {
        let mark = |id: StringId| IndexEntry::thread_name_mark(thread_id, id.to_addr());
        if let Some(ring) = self.own_ring() {
            return ring.store_name(mark(StringId::INVALID).id, name.as_bytes());
        }
        let id = self.store_string(name, Lifetime::Unknown);
        id != StringId::INVALID
            && self.with_strings(|strings, trace| strings.add_marks([mark(id)], trace))
    }
}
