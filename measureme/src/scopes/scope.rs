//! Scopes, marks and gauges, which record on the current thread.

use crate::format::ids::EventId;
use crate::profiler::label_cache::Kind;
use crate::profiler::{Profiler, TimingGuard};

impl Profiler {
    /// Times the rest of the scope as a `GenericActivity` of the
    /// [current thread](crate::current_thread_id). Across an `await`, use [`span`](Self::span).
    ///
    /// ```
    /// # let profiler = measureme::Profiler::builder().write_to(std::io::sink())?;
    /// let _timer = profiler.scope("parse");
    /// # Ok::<(), measureme::CreateError>(())
    /// ```
    #[inline]
    pub fn scope(&self, label: &'static str) -> TimingGuard<'_> {
        let Some(profiler) = self.unless_paused() else {
            return TimingGuard::unstarted(&self.recorder);
        };
        let thread_id = profiler.own_thread();
        let label = profiler.static_label(label, thread_id);
        profiler.start_scope(EventId::from_label(label), thread_id)
    }

    /// Like [`scope`](Self::scope), with an argument such as a file name, which is stored each
    /// time. An empty one is left out, because upstream's reader cannot parse it.
    pub fn scope_with_arg(&self, label: &'static str, arg: &str) -> TimingGuard<'_> {
        let Some(profiler) = self.unless_paused() else {
            return TimingGuard::unstarted(&self.recorder);
        };
        let thread_id = profiler.own_thread();
        let label = profiler.static_label(label, thread_id);
        profiler.start_scope(profiler.with_arg(label, arg), thread_id)
    }

    /// Like [`scope`](Self::scope), with a label that is made at run time. Up to 3,584 labels of at
    /// most 47 bytes are cached. A longer label is stored each time.
    ///
    /// ```
    /// # let profiler = measureme::Profiler::builder().write_to(std::io::sink())?;
    /// # let function = "main";
    /// let _timer = profiler.scope_named(&format!("call {function}"));
    /// # Ok::<(), measureme::CreateError>(())
    /// ```
    pub fn scope_named(&self, label: &str) -> TimingGuard<'_> {
        let Some(profiler) = self.unless_paused() else {
            return TimingGuard::unstarted(&self.recorder);
        };
        let thread_id = profiler.own_thread();
        let label = profiler.dynamic_label(label, thread_id);
        profiler.start_scope(EventId::from_label(label), thread_id)
    }

    /// Records that something happened now. The label may be made at run time.
    pub fn mark(&self, label: &str) {
        let Some(profiler) = self.unless_paused() else { return };
        let thread_id = profiler.own_thread();
        let id = EventId::from_label(profiler.dynamic_label(label, thread_id));
        profiler.recorder.record_instant(profiler.name(Kind::Mark, id), thread_id);
    }

    /// Records the value that something has now, which timelines draw as a curve. The label may be
    /// made at run time, and the value saturates at [`MAX_SINGLE_VALUE`](crate::MAX_SINGLE_VALUE).
    ///
    /// ```
    /// # let profiler = measureme::Profiler::builder().write_to(std::io::sink())?;
    /// # let queue = [1, 2, 3];
    /// profiler.gauge("queue depth", queue.len() as u64);
    /// # Ok::<(), measureme::CreateError>(())
    /// ```
    pub fn gauge(&self, label: &str, value: u64) {
        let Some(profiler) = self.unless_paused() else { return };
        let thread_id = profiler.own_thread();
        let id = EventId::from_label(profiler.dynamic_label(label, thread_id));
        let name = profiler.name(Kind::Gauge, id);
        // An event has room for a time or a number, so this takes two.
        profiler.recorder.record_instant(name, thread_id);
        profiler.recorder.record_integer(name, thread_id, value);
    }

    #[inline(always)]
    fn start_scope(&self, id: EventId, thread_id: u32) -> TimingGuard<'_> {
        TimingGuard::start(&self.recorder, self.name(Kind::Scope, id), thread_id)
    }
}
