//! Spans: intervals that belong to no thread, such as async tasks.
//!
//! A span is not stored as an interval event, so no reader, upstream's included, nests it or counts
//! it toward a thread's time.

use crate::format::ids::EventId;
use crate::profiler::Profiler;
use crate::profiler::label_cache::Kind;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// A span that ends, and is recorded, when this is dropped, on whatever thread.
#[derive(Debug)]
#[must_use = "the span ends when the guard is dropped"]
pub struct SpanGuard<'a> {
    profiler: &'a Profiler,
    id: EventId,
    start: Option<SpanTime>,
}

/// A timestamp for the start or the end of a span.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct SpanTime(u64);

impl Profiler {
    /// Times something that may overlap others and move between threads, such as an async task.
    /// The label may be made at run time. Only wall time can do that: under another counter, this
    /// records nothing.
    ///
    /// ```
    /// # async fn fetch() {}
    /// async fn serve(profiler: &measureme::Profiler) {
    ///     let _span = profiler.span("request");
    ///     fetch().await;
    /// }
    /// ```
    pub fn span(&self, label: &str) -> SpanGuard<'_> {
        self.span_with_arg(label, "")
    }

    /// Like [`span`](Self::span), with an argument, which is stored each time unless it is empty.
    pub fn span_with_arg(&self, label: &str, arg: &str) -> SpanGuard<'_> {
        let Some(profiler) = self.unless_paused() else {
            return SpanGuard { profiler: self, id: EventId::INVALID, start: None };
        };
        let label = profiler.dynamic_label(label, profiler.own_thread());
        let id = profiler.with_arg(label, arg);
        let start = profiler.span_time();
        if let Some(start) = start {
            profiler.record_span_start(id, start);
        }
        SpanGuard { profiler, id, start }
    }

    // The steps of a span, for `tracing-measureme`, which learns only later whether it has one.

    #[doc(hidden)]
    #[inline]
    pub fn span_time(&self) -> Option<SpanTime> {
        self.current().recorder.meter.wall_time().map(SpanTime)
    }

    #[doc(hidden)]
    pub fn record_span_start(&self, id: EventId, start: SpanTime) {
        let profiler = self.current();
        if let Some(ring) = profiler.recorder.own_ring() {
            return ring.start_span(id, start.0, profiler.own_thread());
        }
        // A store each time would make the threads contend.
        if !profiler.recorder.has_spans.load(Relaxed) {
            profiler.recorder.has_spans.store(true, Relaxed);
        }
        profiler.record_span_time(Kind::SpanStart, id, start);
    }

    #[doc(hidden)]
    pub fn cancel_span(&self, id: EventId, start: SpanTime) {
        let profiler = self.current();
        match profiler.recorder.own_ring() {
            Some(ring) => ring.end_span(id, start.0, None, 0),
            None => profiler.record_span_time(Kind::SpanCancel, id, start),
        }
    }

    /// Records the end of a span as an integer, since `time.end` is in the past, where no instant
    /// can be stored any more.
    #[doc(hidden)]
    pub fn record_span_end(&self, id: EventId, time: Range<SpanTime>) {
        let profiler = self.current();
        if let Some(ring) = profiler.recorder.own_ring() {
            return ring.end_span(id, time.start.0, Some(time.end.0), profiler.own_thread());
        }
        profiler.record_span_time(Kind::SpanEnd, id, time.end);
        profiler.record_span_time(Kind::Span, id, time.start);
    }

    /// Records an end that applies unless the span gets another, or it is withdrawn.
    #[doc(hidden)]
    pub fn record_provisional_end(&self, id: EventId, time: Range<SpanTime>) {
        let profiler = self.current();
        if let Some(ring) = profiler.recorder.own_ring() {
            return ring.hold_span(id, time.start.0, Some(time.end.0));
        }
        profiler.record_span_time(Kind::SpanEnd, id, time.end);
        profiler.record_span_time(Kind::SpanHold, id, time.start);
    }

    #[doc(hidden)]
    pub fn withdraw_provisional_end(&self, id: EventId, start: SpanTime) {
        let profiler = self.current();
        match profiler.recorder.own_ring() {
            Some(ring) => ring.hold_span(id, start.0, None),
            None => profiler.record_span_time(Kind::SpanRelease, id, start),
        }
    }

    fn record_span_time(&self, kind: Kind, id: EventId, time: SpanTime) {
        self.recorder.record_time(self.name(kind, id), self.own_thread(), time.0);
    }

    fn end_span(&self, id: EventId, start: SpanTime) {
        if let Some(ring) = self.recorder.own_ring() {
            return ring.end_span(id, start.0, self.recorder.meter.wall_time(), self.own_thread());
        }
        let (name, thread_id) = (self.name(Kind::Span, id), self.own_thread());
        self.recorder.record_instant(name, thread_id);
        self.recorder.record_time(name, thread_id, start.0);
    }
}

impl Drop for SpanGuard<'_> {
    fn drop(&mut self) {
        if let Some(start) = self.start {
            self.profiler.end_span(self.id, start);
        }
    }
}
