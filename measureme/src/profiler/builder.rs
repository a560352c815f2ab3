use super::Profiler;
use super::recorder::Recorder;
use crate::counters::{Clock, CounterKind, Meter};
use crate::format::metadata::MetadataJson;
use crate::format::side_file::{RunId, SideHeader};
use crate::setting::choose;
use crate::sink::{Pipeline, SideFile, Storage, WriterThread};
use crate::{CreateError, RecordingStats, SinkOptions, Strategy, UnknownName};
use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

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
    /// the folders above. On Unix, an old file with one name is made anew, with its mode kept.
    pub fn create(self, path: impl AsRef<Path>) -> Result<Profiler, CreateError> {
        let path = path.as_ref();
        self.sink.check()?;
        if self.sink.strategy == Strategy::Mapped && path.exists() && !path.is_file() {
            let cause =
                io::Error::new(io::ErrorKind::Unsupported, "the profile is not a regular file");
            return Err(CreateError::Mapped { path: Some(path.to_owned()), cause });
        }
        self.start(Some(path), || {
            Storage::create(path)
                .map_err(|cause| CreateError::File { path: path.to_owned(), cause })
        })
    }

    /// Records to `writer`, which gets each page in one call and is flushed after each. A panic
    /// in it counts as an I/O error. It may record, but what finds every buffer full is discarded.
    pub fn write_to(self, writer: impl Write + Send + 'static) -> Result<Profiler, CreateError> {
        self.sink.check_without_path()?;
        self.start(None, || Ok(Storage::writer(writer)))
    }

    /// Opens the storage last, so that a wrong option does not cost the user an old profile.
    fn start(
        self,
        path: Option<&Path>,
        open: impl FnOnce() -> Result<Storage, CreateError>,
    ) -> Result<Profiler, CreateError> {
        let meter = Meter::start(self.counter, self.clock).map_err(CreateError::Counter)?;
        let start_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let cmd: String = env::args_os().map(|arg| format!("{} ", arg.display())).collect();
        let metadata = MetadataJson {
            start_time_nanos: start_time.as_nanos(),
            process_id: std::process::id(),
            cmd: &cmd,
            counter_name: self.counter.name(),
            units: self.counter.units(),
        };

        let storage = open()?;
        let run = RunId {
            start_time_nanos: start_time.as_nanos() as u64,
            process_id: metadata.process_id,
        };
        let side_file = path.map(|path| self.side_file(path, run)).transpose()?.flatten();
        let pipeline =
            Pipeline::new(storage, path.map(Path::to_owned), side_file, self.sink.page_size);
        let recorder = Arc::new(Recorder::start(pipeline, meter, metadata, self.trace_sink));
        let shared = Arc::clone(&recorder);
        let writer = WriterThread::start(&recorder.pipeline, self.sink.strategy, move || {
            shared.write_until_dismissed();
        });
        #[cfg(not(all(test, measureme_loom)))]
        super::exit::write_out_at_exit(&recorder);
        let profiler = Profiler { recorder, writer, scope_strings: Default::default() };
        if profiler.recorder.pipeline.outcome(RecordingStats::default(), None).is_err() {
            profiler.finish().map_err(CreateError::Headers)?;
        }
        Ok(profiler)
    }

    /// Every sink removes an old side file, which has lost its profile.
    fn side_file(&self, profile: &Path, run: RunId) -> Result<Option<SideFile>, CreateError> {
        SideFile::remove_stale(profile);
        if self.sink.strategy != Strategy::Mapped {
            return Ok(None);
        }
        let page_size = self.sink.page_size;
        let header = SideHeader { run, page_size, buffers: Pipeline::buffers_needed(page_size) };
        match SideFile::create(profile, header) {
            Ok(side_file) => Ok(Some(side_file)),
            Err(cause) => Err(CreateError::Mapped { path: Some(profile.to_owned()), cause }),
        }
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
