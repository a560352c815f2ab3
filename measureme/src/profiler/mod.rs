//! The profiler: the API that programs record through.

mod aliases;
mod builder;
mod cache;
mod closing;
mod corrections;
mod end_order;
mod event_buffers;
mod event_id_builder;
#[cfg(not(all(test, measureme_loom)))]
mod exit;
mod flushing;
mod global;
mod guard;
mod inherited_strings;
#[cfg(all(test, measureme_loom))]
mod model;
mod open_intervals;
mod recorder;
mod scope;
mod scope_macro;
mod shard;
mod sink_trace;
mod span;
mod sweeps;
mod threads;
mod vocabulary;

pub use builder::ProfilerBuilder;
pub use event_id_builder::EventIdBuilder;
pub use global::global;
pub use guard::{DetachedTiming, TimingGuard};
pub use scope_macro::ScopeSite;
pub use sink_trace::SINK_EVENT_KIND;
pub use span::{SpanGuard, SpanTime};
pub use threads::current_thread_id;

use crate::counters::{Counter, CounterKind};
use crate::format::BoxError;
use crate::format::file_header::FILE_EXTENSION;
use crate::format::ids::{EventId, StringId};
use crate::sink::{RecordingStats, Retry, Strategy, WriteError};
use crate::stringtable::SerializableString;
use recorder::{EventName, Recorder};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// Records events from any number of threads into one profile.
///
/// Dropping it finishes the profile, and reports an I/O error on standard error. Call
/// [`finish`](Self::finish) to get the error instead. If it is still alive when the process exits,
/// an exit handler writes its events, and the profile reads as unfinished.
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
    strategy: Strategy,
    /// The recorder knows too, but every call asks.
    is_process_wide: bool,
    vocabulary: vocabulary::Vocabulary,
    thread_names: threads::ThreadNames,
}

impl Profiler {
    /// Records wall time to `path_stem`, with its extension replaced by `mm_profdata`.
    ///
    /// It opens the file as [`ProfilerBuilder::create`] does, and honours the variables that
    /// [`ProfilerBuilder::with_env`] lists.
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
            .store_arguments(true)
            .with_env()?
            .create(stem.with_extension(FILE_EXTENSION))?)
    }

    /// Chooses the storage, strategy, page size, counter and clock.
    pub fn builder() -> ProfilerBuilder {
        ProfilerBuilder::default()
    }

    /// The strategy in use, which is blocking if the writer thread could not start.
    pub fn strategy(&self) -> Strategy {
        self.current().strategy
    }

    /// The file that this records to, or `None` for a writer. It has a numbered name if another
    /// profiler was still writing to the path that was asked for.
    ///
    /// ```
    /// # let directory = std::env::temp_dir().join(format!("measureme-path-{}", std::process::id()));
    /// let first = measureme::Profiler::new(directory.join("app"))?;
    /// let second = measureme::Profiler::new(directory.join("app"))?;
    /// assert!(first.path().unwrap().ends_with("app.mm_profdata"));
    /// assert!(second.path().unwrap().ends_with("app_2.mm_profdata"));
    /// # drop((first, second));
    /// # std::fs::remove_dir_all(directory)?;
    /// # Ok::<(), Box<dyn std::error::Error + Send + Sync>>(())
    /// ```
    pub fn path(&self) -> Option<&Path> {
        self.current().recorder.pipeline.path.as_deref()
    }

    /// Stores a string for events to refer to. Equal strings are stored again each time.
    #[inline]
    pub fn alloc_string<STR: SerializableString + ?Sized>(&self, s: &STR) -> StringId {
        let id = self.current().store_string(s);
        if self.is_process_wide {
            inherited_strings::keep(id, s);
        }
        id
    }

    /// As [`alloc_string`](Self::alloc_string), for `tracing-measureme`, which uses an id only
    /// while the [`serial`](Self::serial) stays the same.
    #[doc(hidden)]
    #[inline]
    pub fn alloc_unkept_string<STR: SerializableString + ?Sized>(&self, s: &STR) -> StringId {
        self.current().store_string(s)
    }

    /// A number that no other profiler of this process or its ancestors has.
    #[doc(hidden)]
    #[inline]
    pub fn serial(&self) -> usize {
        self.current().thread_names.serial
    }

    #[inline]
    fn store_string<STR: SerializableString + ?Sized>(&self, s: &STR) -> StringId {
        self.recorder.store_string(s)
    }

    /// Makes `virtual_id` read as `concrete_id`. The last mapping of an id wins.
    #[inline]
    pub fn map_virtual_to_concrete_string(&self, virtual_id: StringId, concrete_id: StringId) {
        self.current()
            .recorder
            .with_strings(|strings, trace| strings.map(virtual_id, concrete_id, trace));
    }

    /// Makes each of `virtual_ids` read as `concrete_id`, without collecting them.
    pub fn bulk_map_virtual_to_single_concrete_string<I>(
        &self,
        virtual_ids: I,
        concrete_id: StringId,
    ) where
        I: Iterator<Item = StringId> + ExactSizeIterator,
    {
        self.current()
            .recorder
            .with_strings(|strings, trace| strings.map_all(virtual_ids, concrete_id, trace));
    }

    /// Records that something happened now.
    #[inline]
    pub fn record_instant_event(&self, event_kind: StringId, event_id: EventId, thread_id: u32) {
        self.current()
            .recorder
            .record_instant(EventName { kind: event_kind, id: event_id }, thread_id);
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
        self.current().recorder.record_integer(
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
        self.current()
            .recorder
            .start_interval(EventName { kind: event_kind, id: event_id }, thread_id)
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
        self.current()
            .recorder
            .start_detached(EventName { kind: event_kind, id: event_id }, thread_id)
    }

    /// Ends an interval that this profiler started.
    #[inline]
    pub fn finish_recording_interval_event(&self, timing: DetachedTiming) {
        self.current().recorder.end_detached(timing);
    }

    /// Hands everything recorded so far, on any thread, to the operating system or the writer. It
    /// returns an I/O error that has not passed yet, or that has cost events.
    pub fn flush(&self) -> Result<(), WriteError> {
        let recorder = &self.current().recorder;
        let refusal = recorder.traced(None, |trace| recorder.write_out(Retry::Now, trace)).err();
        recorder.pipeline.outcome(recorder.corrections(), refusal).map(drop)
    }

    /// Writes what is left, marks the profile as complete and closes it.
    ///
    /// This takes `&self` so that a profiler in an `Arc` or a `static` can be finished. Whatever is
    /// recorded afterwards is discarded, and counted by the next call. In a forked child, where
    /// only the [process-wide profiler](global()) records, this and [`flush`](Self::flush) give an error.
    pub fn finish(&self) -> Result<RecordingStats, WriteError> {
        let profiler = self.current();
        let refusal = profiler.recorder.close().err();
        profiler.recorder.pipeline.final_outcome(profiler.recorder.corrections(), refusal)
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        let pipeline = &self.recorder.pipeline;
        pipeline.warn_of_error(self.recorder.close().err());
        if pipeline.home.has_forked_by_any_means() {
            // Threads that the child does not have may have left these half changed.
            std::mem::forget(Arc::clone(&self.recorder));
            std::mem::forget(std::mem::take(&mut self.vocabulary));
            std::mem::forget(std::mem::take(&mut self.thread_names));
        }
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").field("strategy", &self.strategy()).finish_non_exhaustive()
    }
}
