//! Tracks the entries and exits of one span, which show whether it is async.

use crate::fields::Fields;
use crate::nesting::Nesting;
use crate::sites::{SiteNames, SiteUsage};
use measureme::{DetachedTiming, EventId, Profiler, SpanTime, StringId, current_thread_id};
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
    pub(crate) parent: Option<Id>,
    holds: Holds,
}

/// Tracks the spawned tasks that keep a span open.
///
/// The registry closes a span only after its children. If the recording ends first, a finished span
/// with a spawned child would look like a future that hangs. So while such a child is open, the
/// span's last exit is recorded as its provisional end, and the same goes for its ancestors.
#[derive(Clone, Copy, Default)]
struct Holds {
    /// The span was first entered outside its parent.
    is_spawned: bool,
    /// The number of children for which [`Self::holds_parent`] is true.
    children: u32,
    has_provisional_end: bool,
}

impl Holds {
    fn holds_parent(self) -> bool {
        self.is_spawned || self.children > 0
    }
}

#[derive(Clone, Copy)]
pub(crate) enum HoldChange {
    Hold,
    Release,
}

/// What is left to do after a change to a span, when no lock is held.
#[derive(Default)]
pub(crate) struct Effects {
    pub(crate) event: Option<SpanEvent>,
    /// The parent, if the change affects whether the span holds it open.
    pub(crate) parent: Option<Id>,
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
    /// The thread's nesting before this entry.
    outer: Nesting,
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
    Provisional { withdraws: bool, end: Option<SpanTime> },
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
            Step::Provisional { withdraws, end } => {
                if let Some(end) = end {
                    profiler.record_provisional_end(id, start..end);
                }
                if withdraws {
                    profiler.withdraw_provisional_end(id, start);
                }
            }
        }
    }
}

pub(crate) struct Exit {
    pub(crate) timing: DetachedTiming,
    pub(crate) event: Option<SpanEvent>,
    pub(crate) provisional_end: Option<SpanEvent>,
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
            parent: None,
            holds: Holds::default(),
        }
    }
}

// The calls to the profiler here only read the clock.
impl OpenSpan {
    /// Resets an earlier span's state, and keeps its buffers.
    #[inline]
    pub(crate) fn restart(&mut self, start: Option<SpanTime>, parent: Option<Id>) {
        self.start = start;
        self.parent = parent;
        self.holds = Holds::default();
        self.last_exit = None;
        self.stage = Stage::New;
        self.entries.clear();
    }

    /// Starts an entry. The result names the parent if the span may have been spawned.
    #[inline]
    pub(crate) fn enter(&mut self, id: &Id, profiler: &Profiler) -> Effects {
        let (thread_id, outer) = (current_thread_id(), Nesting::enter(id, profiler));
        let timing = self.start_interval(profiler, thread_id);
        self.entries.push(Entry { thread_id, timing, outer });
        if self.stage == Stage::New {
            self.stage = Stage::Entered;
            let parent = self.parent.clone().filter(|it| !outer.is_directly_in(it));
            return Effects { event: None, parent };
        }
        Effects { event: self.make_async(), parent: None }
    }

    pub(crate) fn is_entered_on_this_thread(&self) -> bool {
        self.entries.iter().any(|entry| entry.thread_id == current_thread_id())
    }

    pub(crate) fn mark_spawned(&mut self) -> Effects {
        self.change_holds(|holds| holds.is_spawned = true)
    }

    /// Counts a child that starts or stops holding this span open.
    pub(crate) fn count_child(&mut self, change: HoldChange) -> Effects {
        self.change_holds(|holds| match change {
            HoldChange::Hold => holds.children += 1,
            HoldChange::Release => holds.children = holds.children.saturating_sub(1),
        })
    }

    fn change_holds(&mut self, change: impl FnOnce(&mut Holds)) -> Effects {
        let before = self.holds;
        change(&mut self.holds);
        let parent =
            self.parent.clone().filter(|_| before.holds_parent() != self.holds.holds_parent());
        let is_outdated = (self.holds.children > 0) != self.holds.has_provisional_end;
        Effects { event: is_outdated.then(|| self.update_provisional_end()).flatten(), parent }
    }

    #[inline]
    fn update_provisional_end(&mut self) -> Option<SpanEvent> {
        let end = self.last_exit.filter(|_| self.holds.children > 0);
        let withdraws = std::mem::replace(&mut self.holds.has_provisional_end, end.is_some());
        if !withdraws && end.is_none() {
            return None;
        }
        self.event(Step::Provisional { withdraws, end })
    }

    /// Ends the innermost entry. A guard that is held across an `await` may be dropped on another
    /// thread. Its interval stays on the thread that entered the span.
    #[inline]
    pub(crate) fn exit(&mut self, id: &Id, profiler: &Profiler) -> Option<Exit> {
        let thread_id = current_thread_id();
        let own = self.entries.iter().rposition(|entry| entry.thread_id == thread_id);
        let Entry { mut timing, outer, .. } = match own {
            Some(position) if position + 1 < self.entries.len() => self.entries.remove(position),
            _ => self.entries.pop()?,
        };
        if own.is_none() && self.start.is_none() {
            // Each thread has its own counter, so the entry can be counted but not measured.
            timing = self.start_interval(profiler, thread_id);
        }
        timing.set_event_id(self.id);

        let may_be_a_poll = own.is_some() && Nesting::exit(id, outer, profiler);
        let mut event = None;
        if may_be_a_poll && self.stage == Stage::Entered && !self.usage()?.is_always_sync() {
            self.stage = Stage::PerhapsAsync;
            event = self.event(Step::Start);
        }
        if self.stage != Stage::Entered {
            self.last_exit = profiler.span_time();
        }
        Some(Exit { timing, event, provisional_end: self.update_provisional_end() })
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
    pub(crate) fn close(&self) -> Effects {
        let parent = self.parent.clone().filter(|_| self.holds.holds_parent());
        Effects { event: self.last_event(), parent }
    }

    #[inline]
    fn last_event(&self) -> Option<SpanEvent> {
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
