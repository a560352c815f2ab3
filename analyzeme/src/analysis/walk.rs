//! The walk that finds each interval's parent and own time.
//!
//! An interval is stored when it ends, so going backwards meets parents before their children:
//!
//! ```text
//! |------------- a -------------|     stored:  b  c  a
//!    |--- b ---|   |--- c ---|        entered: a  c  b
//! ```
//!
//! One stack for each thread is then enough. A thread on which that fails is *tangled*: the walk
//! starts again, and sorts and trims that thread's intervals before it stacks them.

use super::{ThreadTime, Timeline, untangle};
use crate::container::Version;
use crate::finding::EventFaults;
use crate::{EventValue, Filter, FindingKind, ProfilingData};
use measureme::RawEvent;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval {
    pub(crate) index: usize,
    pub(crate) raw: RawEvent,
    /// The bounds for nesting. The end is the recorded one, unless untangling trimmed it.
    pub(crate) start: u64,
    pub(crate) end: u64,
}

/// An interval's times, all cut to the filter's range.
#[derive(Clone, Debug)]
pub(crate) struct Times {
    /// The length as recorded.
    pub(crate) duration: u64,
    /// When it is on its thread's stack. Within a thread, these come with their ends falling.
    pub(crate) span: Range<u64>,
}

pub(crate) trait Visitor {
    /// What the visitor keeps for an open interval.
    type Frame;

    fn enter(
        &mut self,
        interval: &Interval,
        times: Times,
        parent: Option<&Self::Frame>,
    ) -> Self::Frame;

    /// Called after all the interval's children have left.
    fn leave(&mut self, frame: Self::Frame, own_time: u64);

    /// An instant or an integer.
    #[inline(always)]
    fn point(&mut self, _index: usize, _raw: &RawEvent) {}
}

/// Visits nothing, for what the walk itself finds out.
impl Visitor for () {
    type Frame = ();

    fn enter(&mut self, _: &Interval, _: Times, _: Option<&()>) {}

    fn leave(&mut self, (): (), _: u64) {}
}

pub(crate) struct Walked<V> {
    pub(crate) visitor: V,
    pub(crate) timeline: Timeline,
    pub(crate) faults: EventFaults,
    pub(crate) tangled_threads: FxHashSet<u32>,
}

/// Applies the filter's threads and time range. Kinds and labels are the visitor's to apply.
pub(crate) fn walk<V: Visitor>(
    data: &ProfilingData,
    filter: &Filter,
    mut new_visitor: impl FnMut() -> V,
) -> Walked<V> {
    let hopeful = Walker::new(new_visitor(), filter, FxHashSet::default()).run(data);
    if hopeful.tangled_threads.is_empty() {
        return hopeful;
    }
    let Walked { faults, tangled_threads, visitor, .. } = hopeful;
    drop(visitor);
    Walked { faults, ..Walker::new(new_visitor(), filter, tangled_threads).run(data) }
}

/// As [`walk`], for a visitor that cannot start again. It costs a pass to find the tangles first.
#[cfg(feature = "perfetto")]
pub(crate) fn walk_once<V: Visitor>(data: &ProfilingData, filter: &Filter, visitor: V) -> V {
    let tangled_threads = Walker::new((), filter, FxHashSet::default()).run(data).tangled_threads;
    Walker::new(visitor, filter, tangled_threads).run(data).visitor
}

struct Open<F> {
    start: u64,
    end: u64,
    own_time: u64,
    frame: F,
}

struct Thread<F> {
    stack: Vec<Open<F>>,
    time: ThreadTime,
    /// Present for a thread that is known to be tangled.
    set_aside: Option<Vec<Interval>>,
}

impl<F> Thread<F> {
    /// Returns whether the interval fits with those before it.
    #[inline(always)]
    fn push(
        &mut self,
        interval: &Interval,
        window: &Range<u64>,
        visitor: &mut impl Visitor<Frame = F>,
    ) -> bool {
        let mut fits = true;
        while let Some(done) =
            self.stack.pop_if(|top| interval.start < top.start || top.end < interval.end)
        {
            fits &= interval.end <= done.start;
            visitor.leave(done.frame, done.own_time);
        }

        let clip = |time: u64| time.max(window.start).min(window.end);
        let span = clip(interval.start)..clip(interval.end);
        let length = span.end - span.start;
        let parent = match self.stack.last_mut() {
            Some(parent) => {
                parent.own_time = parent.own_time.saturating_sub(length);
                Some(&parent.frame)
            }
            None => {
                self.time.cover(&span);
                None
            }
        };
        let duration = clip(interval.raw.end_value()).saturating_sub(span.start);
        let frame = visitor.enter(interval, Times { duration, span }, parent);
        self.stack.push(Open { start: interval.start, end: interval.end, own_time: length, frame });
        fits
    }
}

struct Walker<'f, V: Visitor> {
    visitor: V,
    filter: &'f Filter,
    window: Range<u64>,
    threads: Vec<Thread<V::Frame>>,
    thread_slots: FxHashMap<u32, usize>,
    current_slot: usize,
    tangled_threads: FxHashSet<u32>,
    faults: EventFaults,
}

impl<'f, V: Visitor> Walker<'f, V> {
    fn new(visitor: V, filter: &'f Filter, tangled_threads: FxHashSet<u32>) -> Self {
        Self {
            visitor,
            filter,
            window: filter.window(),
            threads: Vec::new(),
            thread_slots: FxHashMap::default(),
            current_slot: 0,
            tangled_threads,
            faults: EventFaults::default(),
        }
    }

    fn run(mut self, data: &ProfilingData) -> Walked<V> {
        // The usual case gets a loop of its own, with both tests folded away.
        match (data.container.version, self.filter.limits_thread_or_time()) {
            (Version::V9, false) => self.visit_events(data, Version::V9, false),
            (version, is_filtered) => self.visit_events(data, version, is_filtered),
        }
        self.finish()
    }

    #[inline(always)]
    fn visit_events(&mut self, data: &ProfilingData, version: Version, is_filtered: bool) {
        let mut records = data.container.events();
        let mut index = records.len();
        while index > 0 {
            for record in records.block(index - 1).bytes.rchunks_exact(version.event_size()) {
                index -= 1;
                let raw = version.read_event(record);
                let value = EventValue::of(&raw);
                if is_filtered && !self.filter.takes_thread_and_time(index, raw.thread_id, value) {
                    continue;
                }
                match value {
                    EventValue::Interval { start, end } => {
                        self.interval(Interval { index, raw, start, end })
                    }
                    _ => self.visitor.point(index, &raw),
                }
            }
        }
    }

    #[inline(always)]
    fn interval(&mut self, mut interval: Interval) {
        if interval.end <= interval.start {
            if is_zeroed(&interval.raw) {
                return self.faults.note(FindingKind::ZeroedEvents, interval.index);
            }
            if interval.end < interval.start {
                self.faults.note(FindingKind::BackwardsIntervals, interval.index);
                interval.end = interval.start;
            }
        }
        let thread_id = interval.raw.thread_id;
        if self
            .threads
            .get(self.current_slot)
            .is_none_or(|thread| thread.time.thread_id != thread_id)
        {
            self.switch_thread(thread_id);
        }
        let thread = &mut self.threads[self.current_slot];
        if let Some(set_aside) = &mut thread.set_aside {
            set_aside.push(interval);
        } else if !thread.push(&interval, &self.window, &mut self.visitor) {
            self.faults.note(FindingKind::TangledIntervals, interval.index);
            self.tangled_threads.insert(thread_id);
        }
    }

    #[inline(never)]
    fn switch_thread(&mut self, thread_id: u32) {
        self.current_slot = *self.thread_slots.entry(thread_id).or_insert_with(|| {
            let set_aside = self.tangled_threads.contains(&thread_id).then(Vec::new);
            self.threads.push(Thread {
                stack: Vec::new(),
                time: ThreadTime::new(thread_id),
                set_aside,
            });
            self.threads.len() - 1
        });
    }

    fn finish(mut self) -> Walked<V> {
        for thread in &mut self.threads {
            for interval in untangle(thread.set_aside.take().unwrap_or_default()).iter().rev() {
                thread.push(interval, &self.window, &mut self.visitor);
            }
            while let Some(done) = thread.stack.pop() {
                self.visitor.leave(done.frame, done.own_time);
            }
        }
        Walked {
            visitor: self.visitor,
            timeline: Timeline::new(self.threads.into_iter().map(|thread| thread.time).collect()),
            faults: self.faults,
            tangled_threads: self.tangled_threads,
        }
    }
}

/// Whether this is a hole in the file rather than an event.
pub(crate) fn is_zeroed(raw: &RawEvent) -> bool {
    let ids = raw.event_kind.as_u64() | raw.event_id.as_u64();
    ids | u64::from(raw.thread_id) | raw.start_value() | raw.end_value() == 0
}
