//! An event that reads its text only when asked.

use super::{Event, EventPayload, EventValue, LightweightEvent, ProfilingData};
use crate::strings::{Strings, or_placeholder};
use measureme::{RawEvent, StringId};
use std::borrow::Cow;
use std::fmt;

/// One event of a profile. It is cheap to copy, and reads no text until asked.
///
/// ```
/// # let mut builder = analyzeme::ProfilingDataBuilder::new();
/// # builder.interval("Query", "typeck\x1Eapp::main", 1, 0, 90, |_| {});
/// # let data = builder.into_profiling_data();
/// use std::borrow::Cow;
///
/// let event = data.event(0).unwrap();
/// assert!(matches!(event.kind(), Cow::Borrowed("Query")));
/// assert!(matches!(event.label(), Cow::Borrowed("typeck")));
/// assert_eq!(event.args(), ["app::main"]);
/// assert_eq!(event.duration(), Some(90));
/// ```
#[derive(Clone, Copy)]
pub struct EventRef<'a> {
    pub(crate) data: &'a ProfilingData,
    pub(crate) index: usize,
    pub(crate) raw: RawEvent,
}

impl<'a> EventRef<'a> {
    /// Returns the index among the file's events, for [`ProfilingData::event`].
    pub fn index(&self) -> usize {
        self.index
    }

    /// Returns the id of the thread that recorded the event.
    pub fn thread_id(&self) -> u32 {
        self.raw.thread_id
    }

    /// Returns the time or value.
    #[inline]
    pub fn value(&self) -> EventValue {
        self.data.value_of(&self.raw)
    }

    /// Returns the length of an interval, or 0 if it ends before it starts.
    pub fn duration(&self) -> Option<u64> {
        match self.value() {
            EventValue::Interval { start, end } => Some(end.saturating_sub(start)),
            _ => None,
        }
    }

    /// Returns true if this interval was still open when the program was killed or the profile was
    /// read. Its end is then the last known timestamp.
    #[inline]
    pub fn never_ended(&self) -> bool {
        self.data.never_ended(self.index)
    }

    /// Returns the event kind, such as `Query`. It is borrowed in the same cases as
    /// [`label`](Self::label).
    pub fn kind(&self) -> Cow<'a, str> {
        or_placeholder(self.strings().text(self.raw.event_kind))
    }

    /// Returns the label, such as `typeck`. The text is borrowed from the file unless it is stored
    /// in pieces or across pages, which rustc's labels are not.
    pub fn label(&self) -> Cow<'a, str> {
        or_placeholder(self.strings().label(self.id()))
    }

    /// Returns the arguments, such as a query key.
    pub fn args(&self) -> Vec<Cow<'a, str>> {
        self.strings().name(self.id()).args
    }

    /// Converts to an event with all its text.
    pub fn to_event(&self) -> Event<'a> {
        let name = self.strings().name(self.id());
        Event {
            event_kind: self.kind(),
            label: name.label,
            additional_data: name.args,
            payload: self.payload(),
            thread_id: self.raw.thread_id,
        }
    }

    /// Returns the id of the string that holds the label and the arguments.
    #[inline(always)]
    pub(crate) fn id(&self) -> StringId {
        self.raw.event_id.to_string_id()
    }

    #[inline]
    pub(crate) fn strings(&self) -> Strings<'a> {
        self.data.strings().without_budget()
    }

    #[inline]
    pub(crate) fn to_lightweight(self) -> LightweightEvent {
        LightweightEvent {
            event_index: self.index,
            thread_id: self.raw.thread_id,
            payload: self.payload(),
        }
    }

    #[inline]
    fn payload(&self) -> EventPayload {
        EventPayload::of(self.value(), self.data.metadata().start_time)
    }
}

impl fmt::Debug for EventRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventRef")
            .field("index", &self.index)
            .field("kind", &self.kind())
            .field("label", &self.label())
            .field("thread_id", &self.thread_id())
            .field("value", &self.value())
            .finish()
    }
}
