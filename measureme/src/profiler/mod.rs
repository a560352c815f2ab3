//! The profiler: the API that programs record through.

mod builder;
mod corrections;
mod event_id_builder;
mod guard;
mod recorder;
mod scope;
mod shard;
mod sink_trace;

pub use builder::ProfilerBuilder;
pub use event_id_builder::EventIdBuilder;
pub use guard::{DetachedTiming, TimingGuard};
pub use scope::current_thread_id;
pub use sink_trace::SINK_EVENT_KIND;

use crate::counters::{Counter, CounterKind};
use crate::format::file_header::FILE_EXTENSION;
use crate::lock::Lock;
use crate::sink::{Activity, RunningPipeline};
use crate::{
    BoxError, EventId, RecordingStats, SerializableString, Strategy, StringId, WriteError,
};
use recorder::{EventName, Recorder};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// Records events from any number of threads into one profile.
///
/// Dropping it finishes the profile, and reports an I/O error on standard error. Call
/// [`finish`](Self::finish) to get the error instead.
///
/// ```
/// use measureme::{EventId, MemoryBuffer, Profiler};
///
/// let profiler = Profiler::builder().write_to(MemoryBuffer::new())?;
/// let kind = profiler.alloc_string("Query");
/// let id = EventId::from_label(profiler.alloc_string("typeck"));
/// let thread_id = 1;
/// drop(profiler.start_recording_interval_event(kind, id, thread_id));
/// profiler.record_integer_event(kind, id, thread_id, 42);
/// assert_eq!(profiler.finish()?.events, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Profiler {
    recorder: Arc<Recorder>,
    running: RunningPipeline,
    labels: scope::LabelCache,
    is_finished: Lock<bool>,
}

impl Profiler {
    /// Records wall time to `path_stem`, with its extension replaced by `mm_profdata`.
    ///
    /// It makes the folders above the file, replaces an old profile, and honours the variables
    /// that [`ProfilerBuilder::with_env`] lists.
    pub fn new<P: AsRef<Path>>(path_stem: P) -> Result<Profiler, BoxError> {
        Self::at_stem(path_stem.as_ref(), CounterKind::WallTime)
    }

    /// As [`new`](Self::new), with another counter. `MEASUREME_COUNTER` replaces only wall time.
    pub fn with_counter<P: AsRef<Path>>(
        path_stem: P,
        counter: Counter,
    ) -> Result<Profiler, BoxError> {
        Self::at_stem(path_stem.as_ref(), counter.into())
    }

    fn at_stem(stem: &Path, counter: CounterKind) -> Result<Profiler, BoxError> {
        Ok(Self::builder()
            .counter(counter)
            .with_env()?
            .create(stem.with_extension(FILE_EXTENSION))?)
    }

    /// Chooses the storage, strategy, page size, counter and clock.
    pub fn builder() -> ProfilerBuilder {
        ProfilerBuilder::default()
    }

    /// The strategy in use, which is blocking if the writer thread could not start.
    pub fn strategy(&self) -> Strategy {
        self.running.strategy()
    }

    /// Stores a string for events to refer to. Equal strings are stored again each time.
    #[inline]
    pub fn alloc_string<STR: SerializableString + ?Sized>(&self, s: &STR) -> StringId {
        self.recorder.strings.alloc(s)
    }

    /// Makes `virtual_id` read as `concrete_id`. The last mapping of an id wins.
    #[inline]
    pub fn map_virtual_to_concrete_string(&self, virtual_id: StringId, concrete_id: StringId) {
        self.recorder.strings.map(virtual_id, concrete_id);
    }

    /// Makes each of `virtual_ids` read as `concrete_id`, without collecting them.
    pub fn bulk_map_virtual_to_single_concrete_string<I>(
        &self,
        virtual_ids: I,
        concrete_id: StringId,
    ) where
        I: Iterator<Item = StringId> + ExactSizeIterator,
    {
        self.recorder.strings.map_all(virtual_ids, concrete_id);
    }

    /// Records that something happened now.
    #[inline]
    pub fn record_instant_event(&self, event_kind: StringId, event_id: EventId, thread_id: u32) {
        self.recorder.record_instant(EventName { kind: event_kind, id: event_id }, thread_id);
    }

    /// Records a number, which saturates at [`MAX_SINGLE_VALUE`](crate::MAX_SINGLE_VALUE).
    #[inline]
    pub fn record_integer_event(
        &self,
        event_kind: StringId,
        event_id: EventId,
        thread_id: u32,
        value: u64,
    ) {
        self.recorder.record_integer(
            EventName { kind: event_kind, id: event_id },
            thread_id,
            value,
        );
    }

    /// Starts an interval that ends when the guard is dropped.
    #[inline]
    pub fn start_recording_interval_event<'a>(
        &'a self,
        event_kind: StringId,
        event_id: EventId,
        thread_id: u32,
    ) -> TimingGuard<'a> {
        let timing = self.start_recording_interval_event_detached(event_kind, event_id, thread_id);
        TimingGuard { recorder: &self.recorder, timing }
    }

    /// Starts an interval that does not borrow the profiler. It is recorded only when it is passed
    /// to [`finish_recording_interval_event`](Self::finish_recording_interval_event).
    #[inline]
    pub fn start_recording_interval_event_detached(
        &self,
        event_kind: StringId,
        event_id: EventId,
        thread_id: u32,
    ) -> DetachedTiming {
        let name = EventName { kind: event_kind, id: event_id };
        DetachedTiming { name, thread_id, start: self.recorder.meter.read() }
    }

    /// Ends an interval that this profiler started.
    #[inline]
    pub fn finish_recording_interval_event(&self, timing: DetachedTiming) {
        self.recorder.record_interval(timing.name, timing.thread_id, timing.start);
    }

    /// Hands everything recorded so far, on any thread, to the operating system or the writer. It
    /// returns the recording's first I/O error, if there has been one.
    pub fn flush(&self) -> Result<(), WriteError> {
        self.recorder.write_out();
        let outcome = self.outcome();
        self.running.pipeline.settle(None);
        outcome.map(drop)
    }

    /// Writes what is left, marks the profile as complete and closes it.
    ///
    /// This takes `&self` so that a profiler in an `Arc` or a `static` can be finished. Whatever is
    /// recorded afterwards is discarded, and counted by the next call.
    pub fn finish(&self) -> Result<RecordingStats, WriteError> {
        if !self.close() {
            self.recorder.write_out();
        }
        self.outcome()
    }

    /// Returns whether this call was the one to close the profile.
    fn close(&self) -> bool {
        let pipeline = &self.running.pipeline;
        if pipeline.home.was_left() {
            return false;
        }
        let mut is_finished = self.is_finished.lock();
        if std::mem::replace(&mut *is_finished, true) {
            return false;
        }
        pipeline.timed(Activity::FinalFlush, || {
            // The last pages are written here while the thread wakes up and ends.
            self.running.dismiss_writer();
            self.recorder.write_out();
            self.running.join_writer();
            self.recorder.write_out();
        });
        self.recorder.close();
        true
    }

    fn outcome(&self) -> Result<RecordingStats, WriteError> {
        self.running.pipeline.outcome(self.recorder.corrections())
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        if self.close()
            && let Err(error) = self.outcome()
        {
            error.report();
        }
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").field("strategy", &self.strategy()).finish_non_exhaustive()
    }
}
