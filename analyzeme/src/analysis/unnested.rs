//! What lies outside the nesting of intervals: instants, integers and spans, each with its time.

use crate::events::{EventRef, EventValue, Filter, NameMatcher, ProfilingData, RawEvents};
use crate::strings::Label;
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

#[derive(Clone, Copy)]
pub(crate) struct Point<'a> {
    pub(crate) event: EventRef<'a>,
    pub(crate) kind: Label,
    pub(crate) label: Label,
    pub(crate) time: u64,
}

pub(crate) enum Unnested<'a> {
    Instant(Point<'a>),
    Integer { point: Point<'a>, value: u64 },
    Span { span: AsyncSpan<'a>, label: Label },
}

/// The kinds of event to look at. Naming the others would be most of the work.
#[derive(Clone, Copy)]
pub(crate) enum Kinds {
    All,
    AllButCacheHits,
    Spans,
}

impl Kinds {
    fn has(self, kind: Label) -> bool {
        match self {
            Self::All => true,
            Self::AllButCacheHits => !kind.is_cache_hit(),
            Self::Spans => kind.is_of_span(),
        }
    }
}

/// Gives an integer the time of its thread's nearest event: the last before it, or else the first.
struct Clock<'a> {
    data: &'a ProfilingData,
    /// The thread of the latest timed event is kept out of the map, since it seldom changes.
    thread_id: u32,
    time: Option<u64>,
    earlier: HashMap<u32, u64>,
    /// Found when they are first needed.
    first_times: Option<HashMap<u32, u64>>,
    last_known: u64,
}

impl Clock<'_> {
    #[inline(always)]
    fn advance(&mut self, thread_id: u32, time: u64) {
        if let Some(earlier) = self.time.filter(|_| thread_id != self.thread_id) {
            self.earlier.insert(self.thread_id, earlier);
        }
        (self.thread_id, self.time) = (thread_id, Some(time));
        self.last_known = self.last_known.max(time);
    }

    /// A thread with no timed event at all goes by the others.
    fn time_on(&mut self, thread_id: u32) -> u64 {
        let latest = self.time.filter(|_| thread_id == self.thread_id);
        latest.or_else(|| self.earlier.get(&thread_id).copied()).unwrap_or_else(|| {
            let first_times = self.first_times.get_or_insert_with(|| first_times(self.data));
            first_times.get(&thread_id).copied().unwrap_or(self.last_known)
        })
    }
}

fn first_times(data: &ProfilingData) -> HashMap<u32, u64> {
    let mut times = HashMap::default();
    for event in RawEvents::new(data) {
        if let EventValue::Interval { start, .. } | EventValue::Instant(start) = event.value() {
            times.entry(event.thread_id()).or_insert(start);
        }
    }
    times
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
}

impl Sieve<'_, '_> {
    fn takes(&mut self, unnested: &Unnested<'_>) -> bool {
        let (event, kind, label, value) = match *unnested {
            Unnested::Instant(point) | Unnested::Integer { point, .. } => {
                (point.event, point.kind, point.label, EventValue::Instant(point.time))
            }
            Unnested::Span { span: AsyncSpan { event, start, end, .. }, label } => {
                (event, Label::SPAN, label, EventValue::Interval { start, end })
            }
        };
        // An index after all others keeps it out of `Filter::except_inside`.
        self.filter.takes_thread_and_time(usize::MAX, event.thread_id(), value)
            && self.matcher.takes(kind, label)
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
            if let Unnested::Span { span, .. } = unnested {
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
        let mut sieve = Sieve { filter, matcher: NameMatcher::new(filter, self.strings()) };
        let mut offer = |unnested| if sieve.takes(&unnested) { take(unnested) } else { Ok(()) };
        let (mut labels, mut pairing) = (self.labels(), Pairing::default());
        let mut clock = Clock {
            data: self,
            thread_id: 0,
            time: None,
            earlier: HashMap::default(),
            first_times: None,
            last_known: 0,
        };
        for event in RawEvents::new(self) {
            let value = event.value();
            if let EventValue::Interval { end: time, .. } | EventValue::Instant(time) = value {
                clock.advance(event.thread_id(), time);
            }
            if matches!(value, EventValue::Interval { .. }) {
                continue;
            }
            let kind = labels.of(event.raw.event_kind);
            if !kinds.has(kind) {
                continue;
            }
            let label = labels.of(event.raw.event_id.to_string_id());
            let time = clock.time_on(event.thread_id());
            let point = Point { event, kind, label, time };
            match (value, kind) {
                (EventValue::Integer(start), Label::SPAN_START) => {
                    pairing.note(SpanKey { label, start }, Pairing::START, event.index);
                    clock.last_known = clock.last_known.max(start);
                }
                (EventValue::Integer(start), Label::SPAN) => {
                    pairing.note(SpanKey { label, start }, Pairing::END, event.index);
                    let span = AsyncSpan { event, start, end: time.max(start), never_ended: false };
                    offer(Unnested::Span { span, label })?;
                }
                (EventValue::Integer(value), _) => offer(Unnested::Integer { point, value })?,
                // It only gives the next integer its time.
                (_, Label::SPAN | Label::GAUGE) => {}
                _ => offer(Unnested::Instant(point))?,
            }
        }
        for event in pairing.into_lone_starts().into_iter().filter_map(|index| self.event(index)) {
            let (start, label) =
                (event.value().first(), labels.of(event.raw.event_id.to_string_id()));
            let span = AsyncSpan { event, start, end: clock.last_known, never_ended: true };
            offer(Unnested::Span { span, label })?;
        }
        Ok(())
    }
}
