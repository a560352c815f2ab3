//! Tracks the entries and exits of one span, which show whether it is async.

use crate::fields::Fields;
use crate::sites::{SiteNames, SiteUsage};
use measureme::{DetachedTiming, EventId, Profiler, SpanTime, StringId, current_thread_id};
use std::cell::Cell;
use tracing_core::Metadata;
use tracing_core::span::Id;

pub(crate) struct OpenSpan {
    pub(crate) site: Option<&'static Metadata<'static>>,
    pub(crate) names: SiteNames,
    /// The label with the fields.
    pub(crate) id: EventId,
    pub(crate) fields: Fields,
    /// `None` unless the counter is wall time.
    start: Option<SpanTime>,
    /// Kept only once the start is recorded, which saves most spans a read of the clock.
    last_exit: Option<SpanTime>,
    stage: Stage,
    /// A span may be entered on several threads, and within itself.
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    New,
    Entered,
    /// It has been exited once, and may be a future. Its start is recorded.
    PerhapsAsync,
    /// It has been entered again, or has got a field that its interval lacks. A future's span is
    /// entered for each poll, and once more when the future is dropped.
    Async,
}

struct Entry {
    thread_id: u32,
    timing: DetachedTiming,
    nesting: Nesting,
}

/// An event of an async span, to be recorded when no lock is held.
pub(crate) struct SpanEvent {
    id: EventId,
    start: SpanTime,
    step: Step,
}

enum Step {
    Start,
    Cancel,
    End(Option<SpanTime>),
}

impl SpanEvent {
    pub(crate) fn record(self, profiler: &Profiler) {
        let Self { id, start, step } = self;
        match step {
            Step::Start => profiler.record_span_start(id, start),
            Step::Cancel => profiler.cancel_span(id, start),
            Step::End(end) => {
                let end = end.or_else(|| profiler.span_time()).unwrap_or(start);
                profiler.record_span_end(id, start..end);
            }
        }
    }
}

pub(crate) struct Exit {
    pub(crate) timing: DetachedTiming,
    pub(crate) event: Option<SpanEvent>,
}

impl Default for OpenSpan {
    fn default() -> Self {
        Self {
            site: None,
            names: SiteNames { kind: StringId::INVALID, label: StringId::INVALID },
            id: EventId::INVALID,
            fields: Fields::default(),
            start: None,
            last_exit: None,
            stage: Stage::New,
            entries: Vec::new(),
        }
    }
}

// The calls to the profiler here only read the clock.
impl OpenSpan {
    /// Resets an earlier span's state, and keeps its buffers.
    #[inline]
    pub(crate) fn restart(&mut self, start: Option<SpanTime>) {
        self.start = start;
        self.last_exit = None;
        self.stage = Stage::New;
        self.entries.clear();
    }

    #[inline]
    pub(crate) fn enter(&mut self, id: &Id, profiler: &Profiler) -> Option<SpanEvent> {
        let (thread_id, nesting) = (current_thread_id(), Nesting::enter(id, profiler));
        let timing = self.start_interval(profiler, thread_id);
        self.entries.push(Entry { thread_id, timing, nesting });
        if self.stage == Stage::New {
            self.stage = Stage::Entered;
            return None;
        }
        self.make_async()
    }

    /// Ends the innermost entry. A guard that is held across an `await` may be dropped on another
    /// thread. Its interval stays on the thread that entered the span.
    #[inline]
    pub(crate) fn exit(&mut self, id: &Id, profiler: &Profiler) -> Option<Exit> {
        let thread_id = current_thread_id();
        let own = self.entries.iter().rposition(|entry| entry.thread_id == thread_id);
        let Entry { mut timing, nesting, .. } = match own {
            Some(position) if position + 1 < self.entries.len() => self.entries.remove(position),
            _ => self.entries.pop()?,
        };
        if own.is_none() && self.start.is_none() {
            // Each thread has its own counter, so the entry can be counted but not measured.
            timing = self.start_interval(profiler, thread_id);
        }
        timing.set_event_id(self.id);

        let may_be_a_poll = own.is_some() && Nesting::exit(id, profiler) == nesting;
        let mut event = None;
        if may_be_a_poll && self.stage == Stage::Entered && !self.usage()?.is_always_sync() {
            self.stage = Stage::PerhapsAsync;
            event = self.event(Step::Start);
        }
        if self.stage != Stage::Entered {
            self.last_exit = profiler.span_time();
        }
        Some(Exit { timing, event })
    }

    /// Gives the span a new event id. If it has been exited, its interval is already written, so
    /// the span becomes async to keep the new field.
    pub(crate) fn rename(&mut self, id: EventId, profiler: &Profiler) -> Option<SpanEvent> {
        self.id = id;
        if self.stage == Stage::New || !self.entries.is_empty() {
            return None;
        }
        self.last_exit = self.last_exit.or_else(|| profiler.span_time());
        self.make_async()
    }

    /// Returns the event that ends the span. The registry keeps a span open for its children, so it
    /// ends at its last exit and not now.
    #[inline]
    pub(crate) fn close(&self) -> Option<SpanEvent> {
        match self.stage {
            Stage::New | Stage::Entered => None,
            Stage::PerhapsAsync => {
                self.usage()?.note_sync();
                self.event(Step::Cancel)
            }
            Stage::Async => self.event(Step::End(self.last_exit)),
        }
    }

    fn make_async(&mut self) -> Option<SpanEvent> {
        let before = std::mem::replace(&mut self.stage, Stage::Async);
        if before != Stage::Async {
            self.usage()?.note_async();
        }
        self.event(Step::Start).filter(|_| before == Stage::Entered)
    }

    #[inline]
    fn start_interval(&self, profiler: &Profiler, thread_id: u32) -> DetachedTiming {
        profiler.start_recording_interval_event_detached(self.names.kind, self.id, thread_id)
    }

    #[inline]
    fn usage(&self) -> Option<SiteUsage> {
        self.site.map(SiteUsage::of)
    }

    fn event(&self, step: Step) -> Option<SpanEvent> {
        Some(SpanEvent { id: self.id, start: self.start?, step })
    }
}

/// The sum of the ids of the spans that a thread is in.
///
/// A poll finds the same sum at its exit as at its entry, and guards that are held across an
/// `await` do not. The registry may never close such spans or their parents, and they must not be
/// mistaken for futures that hang.
#[derive(Clone, Copy, PartialEq)]
struct Nesting(u64);

impl Nesting {
    #[inline]
    fn enter(id: &Id, profiler: &Profiler) -> Self {
        Self(Self::add(id.into_u64(), profiler).wrapping_add(id.into_u64()))
    }

    /// Returns the sum from before the exit.
    #[inline]
    fn exit(id: &Id, profiler: &Profiler) -> Self {
        Self(Self::add(id.into_u64().wrapping_neg(), profiler))
    }

    #[inline]
    fn add(amount: u64, profiler: &Profiler) -> u64 {
        // A subscriber may have several of these layers.
        const SUMS: usize = 16;
        thread_local! {
            static BY_PROFILER: [Cell<u64>; SUMS] = const { [const { Cell::new(0) }; SUMS] };
        }
        BY_PROFILER.with(|sums| {
            let sum = &sums[profiler.serial() % SUMS];
            sum.replace(sum.get().wrapping_add(amount))
        })
    }
}
