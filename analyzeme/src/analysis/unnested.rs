//! Events that are outside the nesting of intervals: instants, integers and async spans.

use crate::events::{Clock, EventRef, EventValue, Filter, NameMatcher, ProfilingData, RawEvents};
use crate::strings::Label;
use foldhash::HashMap;

/// A time range that is not tied to a thread, such as the lifetime of an async task.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AsyncSpan<'a> {
    /// The event with the span's label and arguments. Its thread is the one on which the span
    /// ended, or on which it began if it never ended.
    pub event: EventRef<'a>,
    /// The start time.
    pub start: u64,
    /// The end time, or the last known timestamp if the span never ended.
    pub end: u64,
    /// Whether the profile has no end for the span.
    pub never_ended: bool,
}

impl AsyncSpan<'_> {
    /// Returns the span's length.
    pub fn duration(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}

/// An instant or an integer. The label is not interned yet, because each log message may have a new
/// one.
#[derive(Clone, Copy)]
pub(crate) struct Point<'a> {
    pub(crate) event: EventRef<'a>,
    pub(crate) kind: Label,
    pub(crate) time: u64,
}

pub(crate) enum Unnested<'a> {
    Instant(Point<'a>),
    Integer { point: Point<'a>, value: u64 },
    Span(AsyncSpan<'a>),
}

/// The event kinds to visit. Skipping the others avoids resolving their names, which is most of the
/// work.
#[derive(Clone, Copy)]
pub(crate) enum Kinds {
    All,
    AllButCacheHits,
    Spans,
    SpansAndGauges,
}

impl Kinds {
    fn has(self, kind: Label) -> bool {
        match self {
            Self::All => true,
            Self::AllButCacheHits => !kind.is_cache_hit(),
            Self::Spans => kind.is_span_kind(),
            Self::SpansAndGauges => kind.is_span_kind() || kind == Label::GAUGE,
        }
    }
}

/// Pairs a span's start event with its end event. Either may come first in the file.
#[derive(PartialEq, Eq, Hash)]
struct SpanKey {
    label: Label,
    start: u64,
}

/// The state of a span whose events are not all paired yet.
#[derive(Default)]
struct Unpaired {
    /// The number of starts minus the number of ends.
    starts: isize,
    /// The number of provisional ends that have not been withdrawn, and the latest one's time.
    holds: isize,
    provisional_end: u64,
    /// The index of the span's latest event, which has its latest arguments.
    index: usize,
}

impl ProfilingData {
    /// Calls `take` for each span that matches `filter`: first those that ended, then the others.
    ///
    /// ```
    /// let memory = measureme::MemoryBuffer::new();
    /// let profiler = measureme::Profiler::builder().write_to(memory.clone())?;
    /// drop(profiler.span("request"));
    /// profiler.finish()?;
    ///
    /// let data = analyzeme::ProfilingData::from_paged_buffer(memory.to_vec(), None)?;
    /// let mut labels = Vec::new();
    /// data.for_each_span(&analyzeme::Filter::new(), |span| labels.push(span.event.label()));
    /// assert_eq!(labels, ["request"]);
    /// # Ok::<(), Box<dyn std::error::Error + Send + Sync>>(())
    /// ```
    pub fn for_each_span<'a>(&'a self, filter: &Filter, mut take: impl FnMut(AsyncSpan<'a>)) {
        let Ok(()) = self.for_each_unnested(filter, Kinds::Spans, |unnested| {
            if let Unnested::Span(span) = unnested {
                take(span);
            }
            Ok::<(), std::convert::Infallible>(())
        });
    }

    pub(crate) fn for_each_unnested<'a, E>(
        &'a self,
        filter: &Filter,
        kinds: Kinds,
        mut take: impl FnMut(Unnested<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut matcher, mut names) = (NameMatcher::new(filter, self.strings()), self.labels());
        let mut offer = |unnested| {
            let (event, value) = match unnested {
                Unnested::Instant(point) | Unnested::Integer { point, .. } => {
                    (point.event, EventValue::Instant(point.time))
                }
                Unnested::Span(AsyncSpan { event, start, end, .. }) => {
                    (event, EventValue::Interval { start, end })
                }
            };
            let is_selected = filter.matches_thread_and_time(event.thread_id(), value)
                && matcher.matches_event(&mut names, &event.raw);
            if is_selected { take(unnested) } else { Ok(()) }
        };
        let (mut labels, mut unpaired) = (self.labels(), HashMap::<SpanKey, Unpaired>::default());
        let mut clock = Clock::new(self);
        // By thread id, the explicit end time of the next span. Other spans end at an instant.
        let mut stated_ends = HashMap::<u32, u64>::default();
        for event in RawEvents::new(self) {
            let (value, time) = (event.value(), clock.time_of(event));
            if matches!(value, EventValue::Interval { .. }) {
                continue;
            }
            let kind = labels.of(event.raw.event_kind);
            if !kinds.has(kind) {
                continue;
            }
            let point = Point { event, kind, time };
            let mut pair = |start, change: &dyn Fn(&mut Unpaired)| {
                let key = SpanKey { label: labels.of(event.id()), start };
                let mut span = unpaired.remove(&key).unwrap_or_default();
                span.index = event.index;
                change(&mut span);
                if span.starts != 0 || span.holds != 0 {
                    unpaired.insert(key, span);
                }
            };
            match (value, kind) {
                (EventValue::Integer(start), Label::SPAN_START) => {
                    pair(start, &|span| span.starts += 1);
                    clock.last_known = clock.last_known.max(start);
                }
                (EventValue::Integer(start), Label::SPAN_CANCEL) => {
                    pair(start, &|span| span.starts -= 1);
                }
                (EventValue::Integer(start), Label::SPAN_HOLD) => {
                    let end = stated_ends.remove(&event.thread_id()).unwrap_or(time).max(start);
                    pair(start, &|span| {
                        span.holds += 1;
                        span.provisional_end = span.provisional_end.max(end);
                    });
                }
                (EventValue::Integer(start), Label::SPAN_RELEASE) => {
                    pair(start, &|span| span.holds -= 1);
                }
                (EventValue::Integer(end), Label::SPAN_END) => {
                    stated_ends.insert(event.thread_id(), end);
                }
                (EventValue::Integer(start), Label::SPAN) => {
                    pair(start, &|span| span.starts -= 1);
                    let end = stated_ends.remove(&event.thread_id()).unwrap_or(time).max(start);
                    offer(Unnested::Span(AsyncSpan { event, start, end, never_ended: false }))?;
                }
                (EventValue::Integer(value), _) => offer(Unnested::Integer { point, value })?,
                // This instant only provides the timestamp of the integer that follows.
                (_, Label::SPAN | Label::GAUGE) => {}
                _ => offer(Unnested::Instant(point))?,
            }
        }
        let last_time = clock.last_known.max(self.index().last_time.unwrap_or(0));
        let mut open_spans = Vec::from_iter(unpaired.into_values().filter(|span| span.starts > 0));
        open_spans.sort_unstable_by_key(|span| span.index);
        for open in open_spans {
            let Some(event) = self.event(open.index) else { continue };
            for ordinal in 0..open.starts {
                let (start, never_ended) = (event.value().first(), ordinal >= open.holds);
                let end = if never_ended { last_time } else { open.provisional_end };
                offer(Unnested::Span(AsyncSpan { event, start, end, never_ended }))?;
            }
        }
        Ok(())
    }
}
