//! The [`Profiler`] and the methods that record through it. Its constructors are in `builder`.

use super::guard::{DetachedTiming, TimingGuard};
use super::label_cache::LabelCache;
use crate::format::ids::{EventId, StringId};
use crate::recorder::{Cache, EventName, Recorder, inherited_strings};
use crate::sink::{Lifetime, RecordingStats, Refusal, Retry, Strategy, WriteError};
use crate::stringtable::SerializableString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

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
    pub(crate) recorder: Arc<Recorder>,
    pub(super) strategy: Strategy,
    /// `Some` for the process-wide profiler.
    pub(super) find_global: Option<FindGlobal>,
    /// See [`Self::serial`]. An address would not do, since a later profiler may get the same one.
    pub(crate) serial: usize,
    pub(crate) labels: LabelCache,
    /// Whether scopes name their threads, and the thread ids that have a name.
    pub(crate) names_threads: bool,
    pub(crate) named_threads: Cache<u32, ()>,
}

/// Returns the process-wide profiler of the calling process, and starts it if necessary.
pub(super) type FindGlobal = fn() -> Option<&'static Profiler>;

impl Profiler {
    /// Returns the profiler that records this process's calls. In a forked child, the parent's
    /// process-wide profiler forwards to the child's.
    #[inline(always)]
    pub(crate) fn current(&self) -> &Profiler {
        if self.find_global.is_some() && self.recorder.owner.has_forked() {
            self.current_in_child()
        } else {
            self
        }
    }

    #[cold]
    fn current_in_child(&self) -> &Profiler {
        self.find_global.and_then(|find| find()).unwrap_or(self)
    }

    /// Returns the strategy in use, which is blocking if the writer thread could not start.
    pub fn strategy(&self) -> Strategy {
        self.current().strategy
    }

    /// Returns the file that this records to, or `None` for a writer. It has a numbered name if
    /// another profiler was still writing to the path that was asked for.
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
        self.current().recorder.queue.path.as_deref()
    }

    /// Stores a string for events to refer to. Equal strings are stored again each time.
    ///
    /// A [ring](Strategy::Ring) keeps the first strings permanently, in up to a twelfth of its
    /// size. A later string stays for as long as events keep using it, and an unused label longer.
    #[inline]
    pub fn alloc_string<STR: SerializableString + ?Sized>(&self, s: &STR) -> StringId {
        let recorder = &self.current().recorder;
        let id = recorder.store_string(s, Lifetime::Unknown);
        if self.find_global.is_some() && recorder.ring.is_none() {
            inherited_strings::keep(id, s);
        }
        id
    }

    /// Like [`alloc_string`](Self::alloc_string), for `tracing-measureme`, which uses an id only
    /// while the [`serial`](Self::serial) stays the same.
    #[doc(hidden)]
    #[inline]
    pub fn alloc_unkept_string<STR: SerializableString + ?Sized>(&self, s: &STR) -> StringId {
        self.current().recorder.store_string(s, Lifetime::Short)
    }

    /// Returns true if an id from [`alloc_unkept_string`](Self::alloc_unkept_string) has to be
    /// [checked](Self::has_string) before each use.
    #[doc(hidden)]
    #[inline]
    pub fn may_lack_strings(&self) -> bool {
        self.current().recorder.ring.is_some()
    }

    /// Returns false if `id` is invalid, or a ring has let its string expire.
    #[doc(hidden)]
    #[inline]
    pub fn has_string(&self, id: StringId) -> bool {
        id != StringId::INVALID && self.current().recorder.has_string(id)
    }

    /// Returns a number that no other profiler of this process or its ancestors has.
    #[doc(hidden)]
    #[inline]
    pub fn serial(&self) -> usize {
        self.current().serial
    }

    /// Makes `virtual_id` read as `concrete_id`. The last mapping of an id wins.
    #[inline]
    pub fn map_virtual_to_concrete_string(&self, virtual_id: StringId, concrete_id: StringId) {
        let recorder = &self.current().recorder;
        match recorder.own_ring() {
            Some(ring) => recorder.map_in(ring, std::iter::once(virtual_id), concrete_id),
            None => {
                recorder.with_strings(|strings, trace| strings.map(virtual_id, concrete_id, trace))
            }
        }
    }

    /// Makes each of `virtual_ids` read as `concrete_id`, without collecting them.
    pub fn bulk_map_virtual_to_single_concrete_string<I>(
        &self,
        virtual_ids: I,
        concrete_id: StringId,
    ) where
        I: Iterator<Item = StringId> + ExactSizeIterator,
    {
        let recorder = &self.current().recorder;
        match recorder.own_ring() {
            Some(ring) => recorder.map_in(ring, virtual_ids, concrete_id),
            None => recorder
                .with_strings(|strings, trace| strings.map_all(virtual_ids, concrete_id, trace)),
        }
    }

    /// Records that something happened now.
    #[inline]
    pub fn record_instant_event(&self, event_kind: StringId, event_id: EventId, thread_id: u32) {
        if let Some(Self { recorder, .. }) = self.unless_paused() {
            recorder.record_instant(EventName { kind: event_kind, id: event_id }, thread_id);
        }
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
        if let Some(Self { recorder, .. }) = self.unless_paused() {
            recorder.record_integer(EventName { kind: event_kind, id: event_id }, thread_id, value);
        }
    }

    /// Starts an interval that ends when the guard is dropped.
    #[inline]
    pub fn start_recording_interval_event<'a>(
        &'a self,
        event_kind: StringId,
        event_id: EventId,
        thread_id: u32,
    ) -> TimingGuard<'a> {
        let name = EventName { kind: event_kind, id: event_id };
        TimingGuard::start(&self.current().recorder, name, thread_id)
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
        let (interval, slot) = self.current().recorder.start_detached(name, thread_id);
        DetachedTiming { interval, slot }
    }

    /// Ends an interval that this profiler started.
    #[inline]
    pub fn finish_recording_interval_event(&self, timing: DetachedTiming) {
        self.current().recorder.end_detached(timing.interval, timing.slot);
    }

    /// Stops recording new events, on every thread, until [`resume`](Self::resume).
    ///
    /// An interval or a span that has started still ends as usual, with its true times. One that
    /// starts during the pause is not recorded, whenever it ends.
    ///
    /// ```
    /// # let profiler = measureme::Profiler::builder().write_to(std::io::sink())?;
    /// profiler.pause();
    /// drop(profiler.scope("not recorded"));
    /// profiler.resume();
    /// drop(profiler.scope("recorded"));
    /// assert_eq!(profiler.finish()?.events, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn pause(&self) {
        self.current().recorder.set_paused(true);
    }

    /// Ends a [pause](Self::pause). Pauses do not nest.
    pub fn resume(&self) {
        self.current().recorder.set_paused(false);
    }

    /// Returns true between [`pause`](Self::pause) and [`resume`](Self::resume).
    #[inline(always)]
    pub fn is_paused(&self) -> bool {
        self.unless_paused().is_none()
    }

    /// Like [`Self::current`], for a call that starts an event.
    #[inline(always)]
    pub(crate) fn unless_paused(&self) -> Option<&Profiler> {
        Some(self.current()).filter(|it| !it.recorder.is_paused())
    }

    /// Writes what a [ring](Strategy::Ring) holds now to `path`, as an ordinary profile with the
    /// intervals and spans that are open. Other threads go on recording, and never wait for it.
    ///
    /// It returns the path that it wrote, which is a [numbered name](Self::path) if `path` is a
    /// ring or a profile that is being written. It needs about the ring's size in memory, and may
    /// be called from a panic hook. Under any other sink it fails.
    ///
    /// ```
    /// # let directory = std::env::temp_dir().join(format!("measureme-ring-{}", std::process::id()));
    /// let profiler = measureme::Profiler::builder().keep_last(4 << 20).create(directory.join("service.mm_profdata"))?;
    /// let _request = profiler.scope_with_arg("request", "/slow");
    /// profiler.snapshot(directory.join("slow.mm_profdata"))?;
    /// # drop(_request);
    /// # drop(profiler);
    /// # std::fs::remove_dir_all(directory)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn snapshot(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        let (recorder, path) = (&self.current().recorder, path.as_ref());
        let reason =
            "only a ring has snapshots; choose one with `keep_last` or MEASUREME_KEEP_LAST";
        let written = match &recorder.ring {
            Some(_) if recorder.owner.has_forked() => Err(Refusal::Forked.into()),
            Some(ring) => ring.snapshot(path),
            None => Err(io::Error::new(io::ErrorKind::Unsupported, reason)),
        };
        let message = |cause| format!("cannot write the snapshot `{}`: {cause}", path.display());
        written.map_err(|cause| io::Error::new(cause.kind(), message(cause)))
    }

    /// Hands everything recorded so far, on any thread, to the operating system or the writer. It
    /// returns an I/O error that has not passed yet, or that has cost events.
    pub fn flush(&self) -> Result<(), WriteError> {
        let recorder = &self.current().recorder;
        let refusal = recorder.traced(None, |trace| recorder.write_out(Retry::Now, trace)).err();
        recorder.queue.outcome(recorder.stats(), refusal).map(drop)
    }

    /// Writes what is left, marks the profile as complete and closes it.
    ///
    /// This takes `&self` so that a profiler in an `Arc` or a `static` can be finished. Whatever is
    /// recorded afterwards is discarded, and counted by the next call. In a forked child, where
    /// only the [process-wide profiler](crate::global()) records, this and [`flush`](Self::flush)
    /// give an error.
    pub fn finish(&self) -> Result<RecordingStats, WriteError> {
        let profiler = self.current();
        let refusal = profiler.recorder.close().err();
        profiler.recorder.queue.final_outcome(profiler.recorder.stats(), refusal)
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        let queue = &self.recorder.queue;
        queue.warn_of_error(self.recorder.close().err());
        if queue.owner.has_forked_or_cloned() {
            // Threads that the child does not have may have left these half changed.
            std::mem::forget(Arc::clone(&self.recorder));
            std::mem::forget(std::mem::take(&mut self.labels));
            std::mem::forget(std::mem::take(&mut self.named_threads));
        }
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").field("strategy", &self.strategy()).finish_non_exhaustive()
    }
}
