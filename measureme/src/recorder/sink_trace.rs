//! The names and thread ids under which the sink's own work is recorded.

use super::event_name::EventName;
use crate::format::ids::EventId;
use crate::sink::{Activity, Trace};
use crate::stringtable::StringWriter;
use crate::sync::current_thread_id;

/// The kind of the intervals that
/// [`ProfilerBuilder::trace_sink`](crate::ProfilerBuilder::trace_sink) adds: `sink_write_pages`,
/// `sink_wait_for_queue`, `sink_wait_for_storage` and `sink_final_flush`.
///
/// Work that an event caused is on that event's thread id, inside whatever interval is open there.
/// Other work, the writer thread's included, is on an id from 2^31 up, one for each thread.
pub const SINK_EVENT_KIND: &str = "MeasuremeSink";

pub(super) fn own_thread_id() -> u32 {
    1 << 31 | current_thread_id()
}

pub(super) struct ActivityNames([EventName; Activity::ALL.len()]);

impl ActivityNames {
    pub(super) fn store(strings: &StringWriter, trace: &mut Trace<'_>) -> Self {
        let kind = strings.alloc(SINK_EVENT_KIND, trace);
        Self(Activity::ALL.map(|activity| EventName {
            kind,
            id: EventId::from_label(strings.alloc(activity.label(), trace)),
        }))
    }

    pub(super) fn of(&self, activity: Activity) -> EventName {
        self.0[activity as usize]
    }
}
