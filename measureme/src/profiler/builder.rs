//! Creates profilers.

use super::recording::{FindGlobal, Profiler};
use crate::counters::{Clock, Counter, CounterKind, Meter};
use crate::format::BoxError;
use crate::format::file_header::FILE_EXTENSION;
use crate::format::metadata::MetadataJson;
use crate::format::side_file::RunId;
use crate::os::fork::process_id;
use crate::recorder::Recorder;
use crate::setting::{UnknownName, choose};
use crate::sink::{
    CreateError, Destination, OldProfile, RecordingStats, SinkOptions, Strategy, parse_size,
};
use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;

impl Profiler {
    /// Creates a profiler that records wall time to `path_stem`, with its extension replaced by
    /// `mm_profdata`.
    ///
    /// It opens the file as [`ProfilerBuilder::create`] does, and honours the variables that
    /// [`ProfilerBuilder::with_env`] lists.
    pub fn new<P: AsRef<Path>>(path_stem: P) -> Result<Profiler, BoxError> {
        Self::at_stem(path_stem.as_ref(), CounterKind::WallTime)
    }

    /// Like [`new`](Self::new), with another counter. `MEASUREME_COUNTER` replaces only wall time.
    pub fn with_counter<P: AsRef<Path>>(
        path_stem: P,
        counter: Counter,
    ) -> Result<Profiler, BoxError> {
        Self::at_stem(path_stem.as_ref(), counter.into())
    }

    fn at_stem(stem: &Path, counter: CounterKind) -> Result<Profiler, BoxError> {
        let builder = Self::builder().counter(counter).store_arguments(true).with_env()?;
        Ok(builder.create(stem.with_extension(FILE_EXTENSION))?)
    }

    /// Returns a builder, which chooses the storage, strategy, page size, counter and clock.
    pub fn builder() -> ProfilerBuilder {
        ProfilerBuilder::default()
    }
}

/// The options of a [`Profiler`].
///
/// ```
/// use measureme::{MemoryBuffer, Profiler, Strategy};
///
/// let profiler = Profiler::builder()
///     .strategy(Strategy::Blocking)
///     .page_size(64 * 1024)
///     .write_to(MemoryBuffer::new())?;
/// assert_eq!(profiler.strategy(), Strategy::Blocking);
/// # Ok::<(), measureme::CreateError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ProfilerBuilder {
    sink: SinkOptions,
    strategy: Option<Strategy>,
    counter: CounterKind,
    clock: Clock,
    trace_sink: bool,
    find_global: Option<FindGlobal>,
    name_threads: bool,
    store_arguments: bool,
}

impl ProfilerBuilder {
    /// Sets who writes a full page. The default is background. Under a counter of instructions or
    /// page faults it is blocking, because synchronizing with a thread would make the counts vary.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy: Some(strategy), ..self }
    }

    /// Chooses the [ring](Strategy::Ring), with a size from 1 MiB to 16 GiB. That is the size of
    /// its file, and covers events, strings and names.
    pub fn keep_last(mut self, bytes: u64) -> Self {
        self.sink.ring_size = bytes;
        self.strategy(Strategy::Ring)
    }

    /// Sets the maximum size of a page in bytes, from 256 to the default, 256 KiB.
    pub fn page_size(self, page_size: usize) -> Self {
        Self { sink: self.sink.page_size(page_size), ..self }
    }

    /// Sets what events are measured in. The default is wall time.
    pub fn counter(self, counter: impl Into<CounterKind>) -> Self {
        Self { counter: counter.into(), ..self }
    }

    /// Sets where wall time comes from.
    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Records the sink's own writes and waits, as [`SINK_EVENT_KIND`](crate::SINK_EVENT_KIND).
    pub fn trace_sink(self, trace_sink: bool) -> Self {
        Self { trace_sink, ..self }
    }

    /// Makes `scope`, `mark`, `gauge` and `span` [name each thread](Profiler::name_current_thread)
    /// that calls them. It is off by default.
    pub fn name_threads(self, name_threads: bool) -> Self {
        Self { name_threads, ..self }
    }

    /// Stores the program's arguments in the profile's metadata. By default only its name is
    /// stored, because arguments may hold secrets. [`Profiler::new`] stores them, as upstream's
    /// does.
    pub fn store_arguments(self, store_arguments: bool) -> Self {
        Self { store_arguments, ..self }
    }

    /// Makes this the process-wide profiler, which `find_global` replaces in a forked child.
    pub(crate) fn process_wide(self, find_global: FindGlobal) -> Self {
        Self { find_global: Some(find_global), ..self }
    }

    /// Applies the variables that are set and not empty. A builder ignores them otherwise.
    ///
    /// | variable | values |
    /// |---|---|
    /// | `MEASUREME_SINK` | `background`, `blocking`, `mapped`, `ring` |
    /// | `MEASUREME_KEEP_LAST` | a size such as `16MiB`, for [`keep_last`](Self::keep_last); it wins over `MEASUREME_SINK` |
    /// | `MEASUREME_CLOCK` | `auto`, `os` |
    /// | `MEASUREME_COUNTER` | the name of a [`CounterKind`]; it replaces only wall time |
    /// | `MEASUREME_TRACE_SINK` | `0`, `1` |
    /// | `MEASUREME_STORE_ARGUMENTS` | `0`, `1` |
    pub fn with_env(mut self) -> Result<Self, CreateError> {
        let switch = |value: &str| choose(value, &[false, true], |on| if on { "1" } else { "0" });
        self.strategy = variable("MEASUREME_SINK", str::parse)?.or(self.strategy);
        if let Some(text) = env::var_os("MEASUREME_KEEP_LAST").filter(|it| !it.is_empty()) {
            let text = text.to_string_lossy();
            let size = parse_size(&text).ok_or_else(|| CreateError::NotASize(text.into()))?;
            self = self.keep_last(size);
        }
        self.clock = variable("MEASUREME_CLOCK", str::parse)?.unwrap_or(self.clock);
        let trace_sink = variable("MEASUREME_TRACE_SINK", switch)?;
        self.trace_sink = trace_sink.unwrap_or(self.trace_sink);
        let store_arguments = variable("MEASUREME_STORE_ARGUMENTS", switch)?;
        self.store_arguments = store_arguments.unwrap_or(self.store_arguments);
        let counter = variable("MEASUREME_COUNTER", str::parse)?;
        if self.counter == CounterKind::WallTime {
            self.counter = counter.unwrap_or_default();
        }
        Ok(self)
    }

    /// Creates a profiler that records to `path`, where [`File::create`](std::fs::File::create)
    /// would, and creates the parent directories. An old profile is replaced, and keeps its
    /// permissions. If another profiler is still writing there, or has left a ring, this one takes
    /// a [numbered name](Profiler::path) beside it.
    pub fn create(self, path: impl AsRef<Path>) -> Result<Profiler, CreateError> {
        // Process ids repeat, in a container on every run, and must not cost an earlier profile.
        let old_profile =
            if self.find_global.is_some() { OldProfile::Keep } else { OldProfile::Replace };
        let (path, meter) = (path.as_ref(), self.start_meter()?);
        self.start(meter, Box::new(|run| Destination::Path { path, old_profile, run }))
    }

    /// Creates a profiler that records to `writer`. The writer receives each page in one call, on
    /// any thread, and is flushed after each. A panic in it ends the recording. It may itself
    /// record, but those events are discarded if every buffer is full.
    pub fn write_to(self, writer: impl Write + Send + 'static) -> Result<Profiler, CreateError> {
        let meter = self.start_meter()?;
        self.write_with_meter(writer, meter)
    }

    pub(crate) fn write_with_meter(
        self,
        writer: impl Write + Send + 'static,
        meter: Meter,
    ) -> Result<Profiler, CreateError> {
        self.start(meter, Box::new(|_| Destination::Writer(Box::new(writer))))
    }

    fn command_line(&self) -> String {
        let mut arguments = env::args_os().map(PathBuf::from);
        if self.store_arguments {
            return arguments.map(|argument| format!("{} ", argument.display())).collect();
        }
        let program = arguments.next().unwrap_or_default();
        program.file_name().map(|name| format!("{} ", name.display())).unwrap_or_default()
    }

    fn start_meter(&self) -> Result<Meter, CreateError> {
        Meter::start(self.counter, self.clock).map_err(CreateError::Counter)
    }

    /// Starts the profiler. The storage is opened last, so that an invalid option does not destroy
    /// an old profile. `destination` is boxed so that this is compiled once, and not in each host.
    fn start<'a>(
        self,
        meter: Meter,
        destination: Box<dyn FnOnce(RunId) -> Destination<'a> + 'a>,
    ) -> Result<Profiler, CreateError> {
        let start_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let cmd = self.command_line();
        let metadata = MetadataJson {
            start_time_nanos: start_time.as_nanos(),
            process_id: process_id(),
            cmd: &cmd,
            counter_name: self.counter.name(),
            units: self.counter.units(),
        };

        let run = RunId {
            start_time_nanos: start_time.as_nanos() as u64,
            process_id: metadata.process_id,
        };
        let default =
            if self.counter.repeats_exactly() { Strategy::Blocking } else { Strategy::default() };
        let strategy = self.strategy.unwrap_or(default);
        if strategy == Strategy::Ring && self.counter != CounterKind::WallTime {
            let reason = "it orders events by wall time, and takes no other counter";
            let cause = io::Error::new(io::ErrorKind::Unsupported, reason);
            return Err(CreateError::Ring { path: None, cause });
        }
        let queue = self.sink.strategy(strategy).open(destination(run))?;
        let is_process_wide = self.find_global.is_some();
        let recorder = Recorder::start(queue, meter, metadata, self.trace_sink, is_process_wide);
        let recorder = Arc::new(recorder);
        let strategy = if recorder.start_sink() { strategy } else { Strategy::Blocking };
        #[cfg(not(all(test, measureme_loom)))]
        crate::recorder::exit::write_out_at_exit(&recorder);

        static NEXT_SERIAL: AtomicUsize = AtomicUsize::new(1);
        let profiler = Profiler {
            recorder,
            strategy,
            find_global: self.find_global,
            serial: NEXT_SERIAL.fetch_add(1, Relaxed),
            labels: Default::default(),
            names_threads: self.name_threads,
            named_threads: Default::default(),
        };
        if profiler.recorder.queue.outcome(RecordingStats::default(), None).is_err() {
            profiler.finish().map_err(CreateError::Headers)?;
        }
        Ok(profiler)
    }
}

fn variable<T>(
    name: &'static str,
    parse: impl FnOnce(&str) -> Result<T, UnknownName>,
) -> Result<Option<T>, CreateError> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    let parsed = value.map(|value| parse(&value.to_string_lossy())).transpose();
    parsed.map_err(|cause| CreateError::Variable { name, cause })
}
