use super::Profiler;
use super::recorder::Recorder;
use super::threads::ThreadNames;
use crate::counters::{Clock, CounterKind, Meter};
use crate::format::metadata::MetadataJson;
use crate::format::side_file::{RunId, SideHeader};
use crate::setting::{UnknownName, choose};
use crate::sink::{
    CreateError, Pipeline, RecordingStats, SideFile, SinkOptions, Storage, Strategy, WriterThread,
};
use crate::system::fork::process_id;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;
use std::{env, fs};

/// The options of a [`Profiler`].
///
/// ```
/// use measureme::{MemoryBuffer, Profiler, Strategy};
///
/// let profiler = Profiler::builder()
///     .strategy(Strategy::Background)
///     .page_size(64 * 1024)
///     .write_to(MemoryBuffer::new())?;
/// assert_eq!(profiler.strategy(), Strategy::Background);
/// # Ok::<(), measureme::CreateError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ProfilerBuilder {
    sink: SinkOptions,
    counter: CounterKind,
    clock: Clock,
    trace_sink: bool,
    name_threads: bool,
}

struct Files {
    storage: Storage,
    side_file: Option<SideFile>,
}

impl ProfilerBuilder {
    /// Sets who writes a full page. The default is blocking.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { sink: self.sink.strategy(strategy), ..self }
    }

    /// Sets the most bytes in one page, from 256 to the default, 256 KiB.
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

    /// Has `scope`, `mark`, `gauge` and `span` [name each thread](Profiler::name_current_thread)
    /// that calls them. It is off by default, so that a global allocator may make those calls.
    pub fn name_threads(self, name_threads: bool) -> Self {
        Self { name_threads, ..self }
    }

    /// Applies the variables that are set and not empty. A builder ignores them otherwise.
    ///
    /// | variable | values |
    /// |---|---|
    /// | `MEASUREME_SINK` | `blocking`, `background`, `mapped` |
    /// | `MEASUREME_CLOCK` | `auto`, `os` |
    /// | `MEASUREME_COUNTER` | the name of a [`CounterKind`]; it replaces only wall time |
    /// | `MEASUREME_TRACE_SINK` | `0`, `1` |
    pub fn with_env(mut self) -> Result<Self, CreateError> {
        let switch = |value: &str| choose(value, &[false, true], |on| if on { "1" } else { "0" });
        self.sink.strategy = variable("MEASUREME_SINK", str::parse)?.unwrap_or(self.sink.strategy);
        self.clock = variable("MEASUREME_CLOCK", str::parse)?.unwrap_or(self.clock);
        self.trace_sink = variable("MEASUREME_TRACE_SINK", switch)?.unwrap_or(self.trace_sink);
        let counter = variable("MEASUREME_COUNTER", str::parse)?;
        if self.counter == CounterKind::WallTime {
            self.counter = counter.unwrap_or_default();
        }
        Ok(self)
    }

    /// Records to exactly `path`, where [`File::create`](std::fs::File::create) would, and makes
    /// the folders above. An old file that a reader may have mapped is made anew, not truncated.
    pub fn create(self, path: impl AsRef<Path>) -> Result<Profiler, CreateError> {
        let path = path.as_ref();
        self.sink.check()?;
        if self.sink.strategy == Strategy::Mapped && path.exists() && !path.is_file() {
            let cause =
                io::Error::new(io::ErrorKind::Unsupported, "the profile is not a regular file");
            return Err(CreateError::Mapped { path: Some(path.to_owned()), cause });
        }
        let meter = self.start_meter()?;
        self.start(Some(path), meter, |builder, run| builder.open_files(path, run))
    }

    /// Records to `writer`, which gets each page in one call and is flushed after each. A panic
    /// in it counts as an I/O error. It may record, but what finds every buffer full is discarded.
    pub fn write_to(self, writer: impl Write + Send + 'static) -> Result<Profiler, CreateError> {
        self.sink.check_without_path()?;
        let meter = self.start_meter()?;
        self.write_with_meter(writer, meter)
    }

    pub(crate) fn write_with_meter(
        self,
        writer: impl Write + Send + 'static,
        meter: Meter,
    ) -> Result<Profiler, CreateError> {
        let open = |_: &Self, _| Ok(Files { storage: Storage::writer(writer), side_file: None });
        self.start(None, meter, open)
    }

    fn start_meter(&self) -> Result<Meter, CreateError> {
        Meter::start(self.counter, self.clock).map_err(CreateError::Counter)
    }

    /// Opens the storage last, so that a wrong option does not cost the user an old profile.
    fn start(
        self,
        path: Option<&Path>,
        meter: Meter,
        open: impl FnOnce(&Self, RunId) -> Result<Files, CreateError>,
    ) -> Result<Profiler, CreateError> {
        let start_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let cmd: String = env::args_os().map(|arg| format!("{} ", arg.display())).collect();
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
        let Files { storage, side_file } = open(&self, run)?;
        let pipeline =
            Pipeline::new(storage, path.map(Path::to_owned), side_file, self.sink.page_size);
        let recorder = Arc::new(Recorder::start(pipeline, meter, metadata, self.trace_sink));
        let shared = Arc::clone(&recorder);
        let writer = WriterThread::start(&recorder.pipeline, self.sink.strategy, move || {
            shared.write_until_dismissed();
        });
        #[cfg(not(all(test, measureme_loom)))]
        super::exit::write_out_at_exit(&recorder);
        let thread_names = ThreadNames::new(self.name_threads);
        let profiler = Profiler { recorder, writer, vocabulary: Default::default(), thread_names };
        if profiler.recorder.pipeline.outcome(RecordingStats::default(), None).is_err() {
            profiler.finish().map_err(CreateError::Headers)?;
        }
        Ok(profiler)
    }

    /// Every sink removes an old side file, which loses its profile. The new side file comes before
    /// an old profile is replaced, so that a failure to make it costs the user nothing.
    fn open_files(&self, path: &Path, run: RunId) -> Result<Files, CreateError> {
        let create = || {
            Storage::create(path)
                .map_err(|cause| CreateError::File { path: path.to_owned(), cause })
        };
        if self.sink.strategy != Strategy::Mapped {
            let storage = create()?;
            SideFile::remove_stale(path);
            return Ok(Files { storage, side_file: None });
        }

        let new_storage = if path.exists() { None } else { Some(create()?) };
        SideFile::remove_stale(path);
        let page_size = self.sink.page_size;
        let header = SideHeader { run, page_size, buffers: Pipeline::buffers_needed(page_size) };
        let side_file = SideFile::create(path, header).map_err(|cause| {
            if new_storage.is_some() {
                let _ = path.canonicalize().and_then(fs::remove_file);
            }
            CreateError::Mapped { path: Some(path.to_owned()), cause }
        })?;
        let storage = new_storage.map_or_else(create, Ok).inspect_err(|_| side_file.remove())?;
        Ok(Files { storage, side_file: Some(side_file) })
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
