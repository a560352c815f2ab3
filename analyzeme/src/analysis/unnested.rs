//! What lies outside the nesting of intervals: instants, integers and spans, each with its time.

use crate::events::{Clock, EventRef, EventValue, Filter, NameMatcher, ProfilingData, RawEvents};
use crate::strings::{Label, Labels};
use foldhash::HashMap;

/// A stretch of time that belongs to no thread, such as an async task's.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AsyncSpan<'a> {
    /// It has the span's label and arguments, and the thread on which it ended or else began.
    pub event: EventRef<'a>,
    /// When it began.
    pub start: u64,
    /// When it ended, or else the last time known.
    pub end: u64,
    /// Whether the profile lacks its end.
    pub never_ended: bool,
}

impl AsyncSpan<'_> {
    /// Its length.
    pub fn duration(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}

/// Its label is not read yet: a program that logs may have a new one for each.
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

/// The kinds of event to look at. Naming the others would be most of the work.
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
            Self::Spans => kind.is_of_span(),
            Self::SpansAndGauges => kind.is_of_span() || kind == Label::GAUGE,
        }
    }
}

/// Both events of a span have this. Either may come first in the file.
#[derive(PartialEq, Eq, Hash)]
struct SpanKey {
    label: Label,
    start: u64,
}

struct Unpaired {
    /// Starts less ends.
    balance: isize,
    /// Of the latest of their events.
    index: usize,
}

#[derive(Default)]
struct Pairing(HashMap<SpanKey, Unpaired>);

impl Pairing {
    const START: isize = 1;
    const END: isize = -1;

    fn note(&mut self, key: SpanKey, side: isize, index: usize) {
        let balance = self.0.remove(&key).map_or(0, |unpaired| unpaired.balance) + side;
        if balance != 0 {
            self.0.insert(key, Unpaired { balance, index });
        }
    }

    fn into_lone_starts(self) -> Vec<usize> {
        let starts = |it: Unpaired| std::iter::repeat_n(it.index, it.balance.max(0) as usize);
        let mut starts = Vec::from_iter(self.0.into_values().flat_map(starts));
        starts.sort_unstable();
        starts
    }
}

struct Sieve<'a, 'f> {
    filter: &'f Filter,
    matcher: NameMatcher<'a, 'f>,
    labels: Labels<'a>,
}

impl Sieve<'_, '_> {
    fn takes(&mut self, unnested: &Unnested<'_>) -> bool {
        let (event, value) = match *unnested {
            Unnested::Instant(point) | Unnested::Integer { point, .. } => {
                (point.event, EventValue::Instant(point.time))
            }
            Unnested::Span(AsyncSpan { event, start, end, .. }) => {
                (event, EventValue::Interval { start, end })
            }
        };
        self.filter.takes_thread_and_time(event.thread_id(), value)
            && self.matcher.takes_event(&mut self.labels, &event.raw)
    }
}

impl ProfilingData {
    /// Gives `take` each span that `filter` takes: those that ended, and then the others.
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
        let matcher = NameMatcher::new(filter, self.strings());
        let mut sieve = Sieve { filter, matcher, labels: self.labels() };
        let mut offer = |unnested| if sieve.takes(&unnested) { take(unnested) } else { Ok(()) };
        let (mut labels, mut pairing) = (self.labels(), Pairing::default());
        let mut clock = Clock::new(self);
        // By thread id, the end of the span that comes next, if it is not the time of an instant.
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
            let mut pair = |start, side| {
                let label = labels.of(event.raw.event_id.to_string_id());
                pairing.note(SpanKey { label, start }, side, event.index);
            };
            match (value, kind) {
                (EventValue::Integer(start), Label::SPAN_START) => {
                    pair(start, Pairing::START);
                    clock.last_known = clock.last_known.max(start);
                }
                (EventValue::Integer(start), Label::SPAN_CANCEL) => pair(start, Pairing::END),
                (EventValue::Integer(end), Label::SPAN_END) => {
                    stated_ends.insert(event.thread_id(), end);
                }
                (EventValue::Integer(start), Label::SPAN) => {
                    pair(start, Pairing::END);
                    let end = stated_ends.remove(&event.thread_id()).unwrap_or(time).max(start);
                    offer(Unnested::Span(AsyncSpan { event, start, end, never_ended: false }))?;
                }
                (EventValue::Integer(value), _) => offer(Unnested::Integer { point, value })?,
                // It only gives the next integer its time.
                (_, Label::SPAN | Label::GAUGE) => {}
                _ => offer(Unnested::Instant(point))?,
            }
        }
        let end = clock.last_known.max(self.index().last_time.unwrap_or(0));
        for event in pairing.into_lone_starts().into_iter().filter_map(|index| self.event(index)) {
            let start = event.value().first();
            offer(Unnested::Span(AsyncSpan { event, start, end, never_ended: true }))?;
        }
        Ok(())
    }
}
