//! An event that reads its text only when asked.

use super::{Event, EventPayload, LightweightEvent, ProfilingData};
use crate::strings::{Strings, or_placeholder};
use measureme::RawEvent;
use measureme::format::wide_event::{MAX_TIME, Offsets};
use std::borrow::Cow;
use std::fmt;

/// An event's time or value. Times count from the start of the profiler, in the counter's unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EventValue {
    /// A stretch of time. In a damaged file it may end before it starts.
    Interval {
        /// When it began.
        start: u64,
        /// When it ended.
        end: u64,
    },
    /// A moment.
    Instant(u64),
    /// A number, with no time.
    Integer(u64),
}

impl EventValue {
    #[inline(always)]
    pub(crate) fn as_stored(raw: &RawEvent) -> Self {
        if raw.is_instant() {
            Self::Instant(raw.value())
        } else if raw.is_integer() {
            Self::Integer(raw.value())
        } else {
            Self::Interval { start: raw.start_value(), end: raw.end_value() }
        }
    }

    pub(crate) fn plus(self, Offsets { first, second }: Offsets) -> Self {
        // Only a damaged mark leads past the limit, which a repair could not store.
        let add = |value: u64, offset: u64| (value + offset).min(MAX_TIME);
        match self {
            Self::Interval { start, end } => {
                Self::Interval { start: add(start, first), end: add(end, second) }
            }
            Self::Instant(time) => Self::Instant(add(time, first)),
            Self::Integer(value) => Self::Integer(add(value, first)),
        }
    }

    /// The start of an interval, or the only value.
    pub(crate) fn first(self) -> u64 {
        let (Self::Interval { start: first, .. } | Self::Instant(first) | Self::Integer(first)) =
            self;
        first
    }
}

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
    /// Its position among the file's events, for [`ProfilingData::event`].
    pub fn index(&self) -> usize {
        self.index
    }

    /// The thread id that it was recorded with.
    pub fn thread_id(&self) -> u32 {
        self.raw.thread_id
    }

    /// Its time or value.
    #[inline]
    pub fn value(&self) -> EventValue {
        self.data.value_of(&self.raw)
    }

    /// The length of an interval; 0 if it ends before it starts.
    pub fn duration(&self) -> Option<u64> {
        match self.value() {
            EventValue::Interval { start, end } => Some(end.saturating_sub(start)),
            _ => None,
        }
    }

    /// Whether this is an interval that was still open when its program was killed or its profile
    /// was opened. Its end is then the last time known.
    #[inline]
    pub fn never_ended(&self) -> bool {
        self.data.never_ended(self.index)
    }

    /// What sort of event this is, such as `Query`. Borrowed as [`label`](Self::label) is.
    pub fn kind(&self) -> Cow<'a, str> {
        or_placeholder(self.strings().text(self.raw.event_kind))
    }

    /// What it is about, such as `typeck`. It is borrowed from the file, without allocation, unless
    /// it is stored in pieces or across pages, which rustc's labels are not.
    pub fn label(&self) -> Cow<'a, str> {
        or_placeholder(self.strings().label(self.raw.event_id.to_string_id()))
    }

    /// Its arguments, such as a query key.
    pub fn args(&self) -> Vec<Cow<'a, str>> {
        self.strings().name(self.raw.event_id.to_string_id()).args
    }

    /// The event with all its text.
    pub fn to_event(&self) -> Event<'a> {
        let name = self.strings().name(self.raw.event_id.to_string_id());
        Event {
            event_kind: self.kind(),
            label: name.label,
            additional_data: name.args,
            payload: self.payload(),
            thread_id: self.raw.thread_id,
        }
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
