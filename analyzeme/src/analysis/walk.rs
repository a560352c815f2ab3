//! The walk that finds each interval's parent and self time.
//!
//! An interval is stored when it ends, so going backwards meets parents before their children:
//!
//! ```text
//! |------------- a -------------|     stored:  b  c  a
//!    |--- b ---|   |--- c ---|        entered: a  c  b
//! ```
//!
//! One stack for each thread is then enough. If a thread's intervals do not nest, the walk computes
//! [fixes](super::nesting) for that thread and starts again.

use super::batches::decode_backwards;
use super::decode::{Decoder, Found, Interval, Needs, Points};
use super::nesting::{Moved, NestingFixes, SortKey, compute_fixes};
use super::{ThreadTime, Timeline};
use crate::events::{Filter, NameMatcher, ProfilingData, TimedFilter};
use crate::finding::{EventFaults, FindingKind};
use crate::strings::Label;
use foldhash::{HashMap, HashSet};
use std::ops::Range;

/// An interval with the filter applied.
pub(crate) struct Visit<'i> {
    pub(crate) interval: &'i Interval,
    /// Whether the interval's kind and label match the filter.
    pub(crate) is_selected: bool,
    /// The recorded length, clipped to the filter's time range.
    pub(crate) duration: u64,
    /// Whether the filter asks for percentiles.
    pub(crate) keeps_duration: bool,
    /// The time range after trimming and clipping. Each thread's intervals are visited by
    /// descending end.
    pub(crate) span: Range<u64>,
}

/// A change in an interval's self time. Its full length is added first, then each child's length is
/// subtracted.
#[derive(Clone, Copy)]
pub(crate) enum SelfTime {
    Add(u64),
    Subtract(u64),
}

impl SelfTime {
    #[inline(always)]
    pub(crate) fn apply(self, total: &mut u64) {
        *total = match self {
            Self::Add(time) => total.saturating_add(time),
            Self::Subtract(time) => total.saturating_sub(time),
        };
    }
}

pub(crate) trait Visitor {
    /// What the visitor keeps for an open interval.
    type Frame: Copy;

    fn enter(&mut self, visit: Visit<'_>, parent: Option<&Self::Frame>) -> Self::Frame;

    #[inline(always)]
    fn account(&mut self, _frame: Self::Frame, _change: SelfTime) {}
}

/// A visitor that does nothing, for callers that need only the walk's own results.
impl Visitor for () {
    type Frame = ();

    fn enter(&mut self, _: Visit<'_>, _: Option<&()>) {}
}

pub(crate) struct Walked<V> {
    pub(crate) visitor: V,
    pub(crate) timeline: Timeline,
    pub(super) found: Found,
    /// Indexed by label number.
    pub(super) points: Vec<Points>,
    misnested_threads: HashSet<u32>,
}

pub(crate) fn walk<V: Visitor>(
    data: &ProfilingData,
    filter: &Filter,
    needs: Needs,
    mut new_visitor: impl FnMut() -> V,
) -> Walked<V> {
    let first_pass = walk_with_fixes(data, filter, needs, &NestingFixes::default(), new_visitor());
    if first_pass.misnested_threads.is_empty() {
        return first_pass;
    }
    let Walked { found, misnested_threads, visitor, .. } = first_pass;
    drop(visitor);
    let fixes = compute_fixes(data, filter, &misnested_threads);
    let walked = walk_with_fixes(data, filter, needs, &fixes, new_visitor());
    Walked { found, misnested_threads, ..walked }
}

/// Computes the fixes to pass to [`walk_with_fixes`].
pub(crate) fn find_nesting_fixes(data: &ProfilingData, filter: &Filter) -> NestingFixes {
    let walked = walk_with_fixes(data, filter, Needs::NOTHING, &NestingFixes::default(), ());
    compute_fixes(data, filter, &walked.misnested_threads)
}

/// Walks the profile exactly once. Use this for a visitor that cannot be restarted.
pub(crate) fn walk_with_fixes<V: Visitor>(
    data: &ProfilingData,
    filter: &Filter,
    needs: Needs,
    fixes: &NestingFixes,
    visitor: V,
) -> Walked<V> {
    let timed_filter = TimedFilter::new(data, filter);
    let mut walker = Walker {
        nester: Nester {
            visitor,
            matcher: NameMatcher::new(filter, data.strings()),
            window: filter.window(),
            hides_naming: filter.hides_naming,
            keeps_durations: filter.keeps_durations,
        },
        threads: Vec::new(),
        thread_slots: HashMap::default(),
        fixes,
        decoder_of_moved: (!fixes.is_empty()).then(|| Decoder::new(data, &timed_filter, needs)),
        decoded: Vec::new(),
        misnested_threads: HashSet::default(),
        faults: EventFaults::default(),
    };
    let mut nest = |intervals: &[Interval]| match filter.is_plain() {
        true => walker.process::<true>(intervals),
        false => walker.process::<false>(intervals),
    };
    let mut points = Vec::new();
    let mut found = decode_backwards(data, &timed_filter, needs, &mut points, &mut nest);

    let mut times = Vec::new();
    for mut thread in std::mem::take(&mut walker.threads) {
        walker.process_moved_while(&mut thread, |_| true);
        times.push(thread.time);
    }
    let Walker { nester, faults, misnested_threads, .. } = walker;
    found.faults.add(faults);
    let timeline = Timeline::new(times);
    Walked { visitor: nester.visitor, timeline, found, points, misnested_threads }
}

struct Open<F> {
    start: u64,
    end: u64,
    hides_children: bool,
    frame: F,
}

struct Thread<'a, F> {
    stack: Vec<Open<F>>,
    time: ThreadTime,
    /// Set if the thread's intervals are known not to nest.
    moved: Option<&'a Moved>,
    /// The moved intervals that have not been pushed yet.
    pending: &'a [SortKey],
}

impl<F> Thread<'_, F> {
    fn new(thread_id: u32) -> Self {
        Self { stack: Vec::new(), time: ThreadTime::new(thread_id), moved: None, pending: &[] }
    }

    /// Pops the intervals that do not enclose `start..end`. Returns true if they all come after it.
    ///
    /// The number to pop is nearly random, so a loop would be mispredicted for most intervals.
    /// Starts increase toward the top of the stack, so the top three can be counted without a
    /// branch.
    #[inline(always)]
    fn pop_until_enclosing(&mut self, start: u64, end: u64) -> bool {
        let Some(top) = self.stack.len().checked_sub(1) else { return true };
        let mut depth = self.stack.len();
        if let Some(inner) = self.stack.last_chunk::<3>() {
            depth -= inner.iter().map(|open| usize::from(start < open.start)).sum::<usize>();
        }
        while self.stack[..depth].last().is_some_and(|it| (start < it.start) | (it.end < end)) {
            depth -= 1;
        }
        let fits = (depth > top) | (end <= self.stack[depth.min(top)].start);
        self.stack.truncate(depth);
        fits
    }
}

struct Nester<'a, V> {
    visitor: V,
    matcher: NameMatcher<'a, 'a>,
    window: Range<u64>,
    hides_naming: bool,
    keeps_durations: bool,
}

impl<V: Visitor> Nester<'_, V> {
    /// Pushes `interval` as if it ended at `end`. Returns true if it nests with those already
    /// pushed.
    ///
    /// `IS_PLAIN` means that no filter applies, which lets the compiler remove those checks.
    #[inline(always)]
    fn push<const IS_PLAIN: bool>(
        &mut self,
        thread: &mut Thread<'_, V::Frame>,
        interval: &Interval,
        end: u64,
    ) -> bool {
        let start = interval.start;
        let fits = thread.pop_until_enclosing(start, end);

        let clip = |time: u64| {
            if IS_PLAIN { time } else { time.max(self.window.start).min(self.window.end) }
        };
        let span = clip(start)..clip(end);
        let length = span.end - span.start;
        let parent = match thread.stack.last() {
            Some(parent) if !IS_PLAIN && parent.hides_children => return fits,
            Some(parent) => {
                self.visitor.account(parent.frame, SelfTime::Subtract(length));
                Some(&parent.frame)
            }
            None => {
                thread.time.cover(&span);
                None
            }
        };
        let duration = clip(interval.end) - span.start;
        let is_selected = IS_PLAIN || self.matcher.matches(interval.kind, interval.label);
        let keeps_duration = !IS_PLAIN && self.keeps_durations;
        let visit = Visit { interval, is_selected, duration, keeps_duration, span };
        let frame = self.visitor.enter(visit, parent);
        self.visitor.account(frame, SelfTime::Add(length));
        let hides_children =
            !IS_PLAIN && self.hides_naming && interval.label == Label::NAMING_QUERIES;
        thread.stack.push(Open { start, end, hides_children, frame });
        fits
    }
}

struct Walker<'a, V: Visitor> {
    nester: Nester<'a, V>,
    threads: Vec<Thread<'a, V::Frame>>,
    thread_slots: HashMap<u32, usize>,
    fixes: &'a NestingFixes,
    decoder_of_moved: Option<Decoder<'a>>,
    /// The output buffer of `decoder_of_moved`.
    decoded: Vec<Interval>,
    misnested_threads: HashSet<u32>,
    faults: EventFaults,
}

impl<'a, V: Visitor> Walker<'a, V> {
    /// Processes `intervals`, which are in file order and precede all those processed so far.
    #[inline(never)]
    fn process<const IS_PLAIN: bool>(&mut self, mut intervals: &[Interval]) {
        while let Some(&Interval { thread_id, .. }) = intervals.last() {
            let slot = self.slot_of(thread_id);
            // A local variable can stay in registers.
            let mut thread = std::mem::replace(&mut self.threads[slot], Thread::new(thread_id));
            while let Some((interval, earlier)) = intervals.split_last()
                && interval.thread_id == thread_id
            {
                intervals = earlier;
                if let Some(moved) = thread.moved {
                    if !moved.contains(interval.index) {
                        self.process_among_moved(&mut thread, interval);
                    }
                } else if !self.nester.push::<IS_PLAIN>(&mut thread, interval, interval.end) {
                    self.faults.record(FindingKind::TangledIntervals, interval.index);
                    self.misnested_threads.insert(thread_id);
                }
            }
            self.threads[slot] = thread;
        }
    }

    #[inline(never)]
    fn process_among_moved(&mut self, thread: &mut Thread<'a, V::Frame>, interval: &Interval) {
        let key = SortKey::as_recorded(interval.index, interval.start, interval.end);
        self.process_moved_while(thread, |next| *next > key);
        self.nester.push::<false>(thread, interval, interval.end);
    }

    fn process_moved_while(
        &mut self,
        thread: &mut Thread<'a, V::Frame>,
        is_due: impl Fn(&SortKey) -> bool,
    ) {
        while let Some(decoder) = &mut self.decoder_of_moved
            && let Some((next, rest)) = thread.pending.split_last().filter(|(next, _)| is_due(next))
        {
            thread.pending = rest;
            decoder.decode(next.index..next.index + 1, &mut self.decoded);
            if let Some(interval) = self.decoded.pop() {
                self.nester.push::<false>(thread, &interval, next.end);
            }
        }
    }

    fn slot_of(&mut self, thread_id: u32) -> usize {
        *self.thread_slots.entry(thread_id).or_insert_with(|| {
            let moved = self.fixes.get(&thread_id);
            let pending = moved.map_or(&[][..], |moved| &moved.keys);
            self.threads.push(Thread { moved, pending, ..Thread::new(thread_id) });
            self.threads.len() - 1
        })
    }
}

impl ProfilingData {
    /// Returns the wall time and each thread's busy time.
    ///
    /// ```
    /// # let mut builder = analyzeme::ProfilingDataBuilder::new();
    /// # builder.interval("Task", "a", 1, 0, 30, |_| {}).interval("Task", "b", 1, 60, 100, |_| {});
    /// # builder.interval("Task", "c", 2, 50, 120, |_| {});
    /// # let data = builder.into_profiling_data();
    /// let timeline = data.timeline();
    /// assert_eq!(timeline.wall_time(), 120);
    /// assert_eq!(timeline.threads[0].busy, 70);
    /// assert_eq!(timeline.threads[0].idle(), 30);
    /// ```
    pub fn timeline(&self) -> Timeline {
        walk(self, &Filter::new(), Needs::NOTHING, || ()).timeline
    }
}
