use super::Profiler;
use super::recorder::{Recorder, RecorderOptions};
use super::threads::ThreadNames;
use crate::counters::{Clock, CounterKind, Meter};
use crate::format::metadata::MetadataJson;
use crate::format::side_file::{RunId, SideHeader};
use crate::setting::{UnknownName, choose};
use crate::sink::{
    Claim, CreateError, OldProfile, Pipeline, RecordingStats, SideFile, SinkOptions, Storage,
    Strategy,
};
use crate::system::fork::process_id;
use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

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
    recorder: RecorderOptions,
    name_threads: bool,
    store_arguments: bool,
}

struct Files {
    storage: Storage,
    path: Option<PathBuf>,
    side_file: Option<SideFile>,
}

impl ProfilerBuilder {
    /// Sets who writes a full page. The default is background. Under a counter of instructions or
    /// page faults it is blocking, because the dealings with a thread would make the counts vary.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy: Some(strategy), ..self }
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
        Self { recorder: RecorderOptions { trace_sink, ..self.recorder }, ..self }
    }

    /// Has `scope`, `mark`, `gauge` and `span` [name each thread](Profiler::name_current_thread)
    /// that calls them. It is off by default.
    pub fn name_threads(self, name_threads: bool) -> Self {
        Self { name_threads, ..self }
    }

    /// Stores the program's arguments in the profile's metadata. By default only its name is
    /// stored, because arguments may hold secrets. [`Profiler::new`] stores them, as upstream's does.
    pub fn store_arguments(self, store_arguments: bool) -> Self {
        Self { store_arguments, ..self }
    }

    pub(super) fn process_wide(self) -> Self {
        Self { recorder: RecorderOptions { is_process_wide: true, ..self.recorder }, ..self }
    }

    fn sink_options(&self) -> SinkOptions {
        let usual =
            if self.counter.repeats_exactly() { Strategy::Blocking } else { Strategy::default() };
        self.sink.strategy(self.strategy.unwrap_or(usual))
    }

    /// Applies the variables that are set and not empty. A builder ignores them otherwise.
    ///
    /// | variable | values |
    /// |---|---|
    /// | `MEASUREME_SINK` | `background`, `blocking`, `mapped` |
    /// | `MEASUREME_CLOCK` | `auto`, `os` |
    /// | `MEASUREME_COUNTER` | the name of a [`CounterKind`]; it replaces only wall time |
    /// | `MEASUREME_TRACE_SINK` | `0`, `1` |
    /// | `MEASUREME_STORE_ARGUMENTS` | `0`, `1` |
    pub fn with_env(mut self) -> Result<Self, CreateError> {
        let switch = |value: &str| choose(value, &[false, true], |on| if on { "1" } else { "0" });
        self.strategy = variable("MEASUREME_SINK", str::parse)?.or(self.strategy);
        self.clock = variable("MEASUREME_CLOCK", str::parse)?.unwrap_or(self.clock);
        let trace_sink = variable("MEASUREME_TRACE_SINK", switch)?;
        self.recorder.trace_sink = trace_sink.unwrap_or(self.recorder.trace_sink);
        let store_arguments = variable("MEASUREME_STORE_ARGUMENTS", switch)?;
        self.store_arguments = store_arguments.unwrap_or(self.store_arguments);
        let counter = variable("MEASUREME_COUNTER", str::parse)?;
        if self.counter == CounterKind::WallTime {
            self.counter = counter.unwrap_or_default();
        }
        Ok(self)
    }

    /// Records to `path`, where [`File::create`](std::fs::File::create) would, and makes the
    /// directories above. An old profile is replaced, and keeps its permissions. If another profiler
    /// is still writing there, this one takes a [numbered name](Profiler::path) beside it.
    pub fn create(self, path: impl AsRef<Path>) -> Result<Profiler, CreateError> {
        let path = path.as_ref();
        self.sink.check()?;
        if self.strategy == Some(Strategy::Mapped) && path.exists() && !path.is_file() {
            let cause =
                io::Error::new(io::ErrorKind::Unsupported, "the profile is not a regular file");
            return Err(CreateError::Mapped { path: Some(path.to_owned()), cause });
        }
        let meter = self.start_meter()?;
        self.start(meter, |builder, run| builder.open_files(path, run))
    }

    /// Records to `writer`, which gets each page in one call, on any thread, and is flushed after
    /// each. A panic in it ends the recording. It may record, but what finds every buffer full is discarded.
    pub fn write_to(self, writer: impl Write + Send + 'static) -> Result<Profiler, CreateError> {
        self.sink_options().check_without_path()?;
        let meter = self.start_meter()?;
        self.write_with_meter(writer, meter)
    }

    pub(crate) fn write_with_meter(
        self,
        writer: impl Write + Send + 'static,
        meter: Meter,
    ) -> Result<Profiler, CreateError> {
        let open = |_: &Self, _| {
            Ok(Files { storage: Storage::writer(writer), path: None, side_file: None })
        };
        self.start(meter, open)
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

    /// Opens the storage last, so that a wrong option does not cost the user an old profile.
    fn start(
        self,
        meter: Meter,
        open: impl FnOnce(&Self, RunId) -> Result<Files, CreateError>,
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
        let Files { storage, path, side_file } = open(&self, run)?;
        let pipeline = Pipeline::new(storage, path, side_file, self.sink.page_size);
        let recorder = Arc::new(Recorder::start(pipeline, meter, metadata, self.recorder));
        let shared = Arc::clone(&recorder);
        let work = move || shared.write_until_dismissed();
        let strategy = recorder.writer.start(self.sink_options().strategy, work);
        #[cfg(not(all(test, measureme_loom)))]
        super::exit::write_out_at_exit(&recorder);
        let thread_names = ThreadNames::new(self.name_threads);
        let profiler = Profiler {
            recorder,
            strategy,
            is_process_wide: self.recorder.is_process_wide,
            vocabulary: Default::default(),
            thread_names,
        };
        if profiler.recorder.pipeline.outcome(RecordingStats::default(), None).is_err() {
            profiler.finish().map_err(CreateError::Headers)?;
        }
        Ok(profiler)
    }

    /// Every sink removes an old side file, which loses its profile. The new side file comes before
    /// an old profile is replaced, so that a failure to make it costs the user nothing.
    fn open_files(&self, path: &Path, run: RunId) -> Result<Files, CreateError> {
        // A process id comes again, in a container every time, and must not cost an earlier profile.
        let old_profile =
            if self.recorder.is_process_wide { OldProfile::Keep } else { OldProfile::Replace };
        let claim = Claim::take(path, old_profile)
            .map_err(|cause| CreateError::File { path: path.to_owned(), cause })?;
        let path = claim.path().to_owned();
        SideFile::remove_stale(&path);

        let page_size = self.sink.page_size;
        let header = SideHeader { run, page_size, buffers: Pipeline::buffers_needed(page_size) };
        let is_mapped = self.strategy == Some(Strategy::Mapped);
        let side_file = match is_mapped.then(|| SideFile::create(&claim, header)).transpose() {
            Ok(side_file) => side_file,
            Err(cause) => {
                claim.abandon();
                return Err(CreateError::Mapped { path: Some(path), cause });
            }
        };
        match Storage::claimed(claim) {
            Ok(storage) => Ok(Files { storage, path: Some(path), side_file }),
            Err(cause) => {
                side_file.inspect(SideFile::remove);
                Err(CreateError::File { path, cause })
            }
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
