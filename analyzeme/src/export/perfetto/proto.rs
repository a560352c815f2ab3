//! The few fields of Perfetto's trace schema that this crate writes.

use super::wire::messages;

pub(super) const SLICE_BEGIN: i32 = 1;
pub(super) const SLICE_END: i32 = 2;
pub(super) const INSTANT: i32 = 3;
pub(super) const COUNTER: i32 = 4;
pub(super) const INCREMENTAL_STATE_CLEARED: u32 = 1;
pub(super) const NEEDS_INCREMENTAL_STATE: u32 = 2;
/// The field of `Trace` that holds its packets.
pub(super) const TRACE_PACKET_FIELD: u32 = 1;

messages! {
    struct TracePacket {
        8 => timestamp: Option<u64>,
        10 => trusted_packet_sequence_id: Option<u32>,
        11 => track_event: Option<TrackEvent>,
        12 => interned_data: Option<InternedData>,
        13 => sequence_flags: Option<u32>,
        50 => compressed_packets: Option<Box<[u8]>>,
        60 => track_descriptor: Option<TrackDescriptor>,
    }

    struct TrackEvent {
        // A repeated field in the schema. A single value has the same encoding.
        3 => category_iid: u64,
        4 => debug_annotations: Vec<DebugAnnotation>,
        9 => kind: i32,
        10 => name_iid: u64,
        11 => track_uuid: u64,
        30 => counter_value: Option<i64>,
    }

    #[derive(Clone, Copy)]
    struct DebugAnnotation {
        1 => name_iid: u64,
        17 => string_value_iid: u64,
    }

    #[derive(PartialEq)]
    struct InternedData {
        1 => event_categories: Vec<InternedText>,
        2 => event_names: Vec<InternedText>,
        3 => debug_annotation_names: Vec<InternedText>,
        29 => debug_annotation_string_values: Vec<InternedText>,
    }

    #[derive(PartialEq)]
    struct InternedText {
        1 => iid: u64,
        2 => text: Option<String>,
    }

    struct TrackDescriptor {
        1 => uuid: u64,
        2 => name: String,
        3 => process: Option<ProcessDescriptor>,
        4 => thread: Option<ThreadDescriptor>,
        5 => parent_uuid: u64,
        8 => counter: Option<CounterDescriptor>,
    }

    struct CounterDescriptor {}

    struct ProcessDescriptor {
        1 => pid: Option<i32>,
        6 => process_name: String,
    }

    struct ThreadDescriptor {
        1 => pid: Option<i32>,
        2 => tid: Option<i32>,
        5 => thread_name: String,
    }
}

impl TrackEvent {
    pub(super) fn on(track_uuid: u64, kind: i32) -> Self {
        Self { track_uuid, kind, ..Self::default() }
    }
}
