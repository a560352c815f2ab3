//! Interns the names of slices. Each string is written once, and then referred to by its id.

use super::proto::{self, DebugAnnotation, InternedData, InternedText, TracePacket, TrackEvent};
use crate::events::ProfilingData;
use crate::strings::{ArgumentIds, Label};
use foldhash::HashMap;
use measureme::StringId;

/// The interned strings are cleared when they exceed this size.
const MAX_INTERNED_BYTES: usize = 32 << 20;

#[derive(Default)]
struct Interner {
    iids: HashMap<Box<str>, u64>,
    bytes: usize,
}

impl Interner {
    fn iid(&mut self, text: &str, new_texts: &mut Vec<InternedText>) -> u64 {
        if let Some(&iid) = self.iids.get(text) {
            return iid;
        }
        let iid = self.iids.len() as u64 + 1;
        self.iids.insert(text.into(), iid);
        self.bytes += text.len() + size_of::<InternedText>();
        new_texts.push(InternedText { iid, text: Some(text.to_owned()) });
        iid
    }
}

/// The strings that have been written so far.
#[derive(Default)]
struct Interned {
    categories: Interner,
    names: Interner,
    arg_names: Interner,
    args: Interner,
    /// Whether a packet has told the viewer to clear its interned strings.
    is_started: bool,
}

impl Interned {
    fn annotation(&mut self, name: &str, value: &str, new: &mut InternedData) -> DebugAnnotation {
        DebugAnnotation {
            name_iid: self.arg_names.iid(name, &mut new.debug_annotation_names),
            string_value_iid: self.args.iid(value, &mut new.debug_annotation_string_values),
        }
    }
}

/// Maps a profile's labels and string ids to interned ids, to avoid reading the text again.
#[derive(Default)]
struct IdCaches {
    kinds: Vec<Option<u64>>,
    labels: Vec<Option<u64>>,
    sole_arguments: HashMap<StringId, DebugAnnotation>,
}

/// The event that a packet is named after.
#[derive(Clone, Copy)]
pub(super) struct Named {
    pub(super) index: usize,
    pub(super) kind: Label,
    pub(super) label: Label,
    pub(super) never_ended: bool,
}

pub(super) struct Namer<'a> {
    data: &'a ProfilingData,
    argument_ids: ArgumentIds<'a>,
    interned: Interned,
    caches: IdCaches,
    buffer: Vec<u8>,
}

impl<'a> Namer<'a> {
    pub(super) fn new(data: &'a ProfilingData) -> Self {
        let argument_ids = ArgumentIds::new(data.strings());
        let (interned, caches) = Default::default();
        Self { data, argument_ids, interned, caches, buffer: Vec::new() }
    }

    /// Sets the names of the packet's event, and adds any new strings to the packet.
    pub(super) fn name(&mut self, named: Named, packet: &mut TracePacket) {
        if self.interned.args.bytes + self.interned.names.bytes > MAX_INTERNED_BYTES {
            (self.interned, self.caches) = Default::default();
        }
        let is_first = !std::mem::replace(&mut self.interned.is_started, true);
        let cleared = if is_first { proto::INCREMENTAL_STATE_CLEARED } else { 0 };
        packet.sequence_flags = Some(proto::NEEDS_INCREMENTAL_STATE | cleared);
        let (event, interned) = (packet.track_event.get_or_insert_default(), &mut self.interned);
        event.debug_annotations.clear();

        let (strings, mut new) = (self.data.strings(), InternedData::default());
        let iid = |name: Label, known: &mut Vec<Option<u64>>, interner: &mut Interner, new| {
            *name.slot(known).get_or_insert_with(|| interner.iid(&strings.text_of(name), new))
        };
        let IdCaches { kinds, labels, .. } = &mut self.caches;
        event.category_iid =
            iid(named.kind, kinds, &mut interned.categories, &mut new.event_categories);
        event.name_iid = iid(named.label, labels, &mut interned.names, &mut new.event_names);
        if let Some(stored) = self.data.event(named.index) {
            self.add_arguments(stored.id(), event, &mut new);
        }
        if named.never_ended {
            event.debug_annotations.push(self.interned.annotation("never_ended", "true", &mut new));
        }
        packet.interned_data = Some(new).filter(|new| *new != InternedData::default());
    }

    fn add_arguments(&mut self, id: StringId, event: &mut TrackEvent, new: &mut InternedData) {
        let (strings, shared) = (self.data.strings(), self.argument_ids.of(id));
        if let Some(known) = shared.and_then(|shared| self.caches.sole_arguments.get(&shared)) {
            return event.debug_annotations.push(*known);
        }
        for (position, arg) in strings.args_in(id, &mut self.buffer).enumerate() {
            event.debug_annotations.push(match position {
                0 => self.interned.annotation("arg0", arg, new),
                _ => self.interned.annotation(&format!("arg{position}"), arg, new),
            });
        }
        if let (Some(shared), &[sole]) = (shared, event.debug_annotations.as_slice()) {
            self.caches.sole_arguments.insert(shared, sole);
        }
    }
}
