//! Writes profiles in other tools' formats: timelines for trace viewers, stacks for flame graphs.

mod chrome;
mod folded;
#[cfg(feature = "perfetto")]
mod perfetto;
mod process;
mod selection;
mod text;

#[doc(hidden)]
pub use folded::StackNode;
pub use folded::{FoldedStacks, Frames, frame_text};
pub use selection::{LongestIntervals, TraceCounts};
pub use text::{printable, shortened};

use crate::analysis::Kinds;
use crate::events::{Filter, ProfilingData};
use foldhash::HashSet;
use process::Process;
use selection::{Cutoff, Lanes};
use std::io::{self, Write};
use std::time::SystemTime;

/// The file format of a timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TraceFormat {
    /// Chrome's JSON, to the nanosecond.
    Chrome,
    /// Chrome's JSON as upstream's `crox` writes it: only intervals, in whole microseconds since the epoch.
    Crox,
    /// Perfetto's protobuf, with interned strings and compressed packets.
    #[cfg(feature = "perfetto")]
    Perfetto,
}

/// What goes into a timeline.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TraceOptions {
    /// The time that becomes 0. The default is the start of the first profile added.
    pub origin: Option<SystemTime>,
    /// The events to include.
    pub filter: Filter,
    /// Omits intervals and spans shorter than this many nanoseconds. Any value above 0 also omits
    /// instants.
    pub min_duration: u64,
    /// Lets threads that never run at once share a row.
    pub collapse_threads: bool,
    /// Limits the number of events, keeping the longest. Call [`LongestIntervals::consider`] on
    /// every profile first.
    pub longest: Option<LongestIntervals>,
    /// Includes rustc's cache hits, of which there may be millions. Filtering for their kind also
    /// includes them.
    pub cache_hits: bool,
}

enum Encoder<W: Write> {
    Chrome(chrome::ChromeEncoder<W>),
    #[cfg(feature = "perfetto")]
    Perfetto {
        output: W,
        track_count: u64,
    },
}

/// Streams any number of profiles onto one timeline. Their counter must measure time.
///
/// Intervals and instants go on their threads, and async spans on separate tracks. The integers of
/// each label form a counter track, where each has the time of its thread's nearest event.
///
/// ```
/// # let mut builder = analyzeme::ProfilingDataBuilder::new();
/// # builder.interval("Query", "typeck", 1, 0, 1500, |_| {});
/// # let data = builder.into_profiling_data();
/// use analyzeme::export::{TraceFormat, TraceOptions, TraceWriter};
///
/// let mut json = Vec::new();
/// let mut trace = TraceWriter::new(&mut json, TraceFormat::Chrome, TraceOptions::default());
/// trace.add(&data, "app")?;
/// assert_eq!(trace.finish()?.written, 1);
/// assert!(String::from_utf8_lossy(&json).contains(r#""dur":1.500"#));
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct TraceWriter<W: Write> {
    encoder: Encoder<W>,
    options: TraceOptions,
    cutoff: Cutoff,
    format: TraceFormat,
    used_pids: HashSet<u32>,
}

impl<W: Write> TraceWriter<W> {
    /// Starts a timeline. `output` does not need to be buffered.
    pub fn new(output: W, format: TraceFormat, mut options: TraceOptions) -> Self {
        if format == TraceFormat::Crox {
            options.origin = Some(SystemTime::UNIX_EPOCH);
        }
        let encoder = match format {
            #[cfg(feature = "perfetto")]
            TraceFormat::Perfetto => Encoder::Perfetto { output, track_count: 0 },
            _ => Encoder::Chrome(chrome::ChromeEncoder::new(output, format == TraceFormat::Crox)),
        };
        let cutoff = Cutoff::new(options.min_duration, options.longest.take());
        Self { encoder, options, cutoff, format, used_pids: HashSet::default() }
    }

    /// Adds a profile as a process called `name`. An empty name is omitted.
    pub fn add(&mut self, data: &ProfilingData, name: &str) -> io::Result<()> {
        let metadata = data.metadata();
        let origin = *self.options.origin.get_or_insert(metadata.start_time);
        let offset = metadata.start_time.duration_since(origin).unwrap_or_default().as_nanos();
        let is_crox = self.format == TraceFormat::Crox;
        // Process ids can be reused in a long build.
        let mut pid = metadata.process_id;
        while !is_crox && !self.used_pids.insert(pid) {
            pid = pid.wrapping_add(1);
        }
        let collapse = self.options.collapse_threads;
        let lanes = Lanes::new(data, &self.options.filter, collapse, is_crox && collapse);
        let includes_hits = self.options.cache_hits || self.options.filter.limits_kinds();
        let process = Process {
            kinds: if includes_hits { Kinds::All } else { Kinds::AllButCacheHits },
            data,
            filter: &self.options.filter,
            name,
            pid,
            offset: offset.min(i64::MAX as u128) as u64,
            lanes,
        };
        match &mut self.encoder {
            Encoder::Chrome(encoder) => encoder.add(&process, &mut self.cutoff),
            #[cfg(feature = "perfetto")]
            Encoder::Perfetto { output, track_count } => {
                perfetto::write(&process, &mut self.cutoff, track_count, output)
            }
        }
    }

    /// Ends the file and flushes the output.
    pub fn finish(self) -> io::Result<TraceCounts> {
        match self.encoder {
            Encoder::Chrome(encoder) => encoder.finish()?,
            #[cfg(feature = "perfetto")]
            Encoder::Perfetto { mut output, .. } => output.flush()?,
        }
        Ok(self.cutoff.counts)
    }
}

impl<W: Write> std::fmt::Debug for TraceWriter<W> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TraceWriter").field("counts", &self.cutoff.counts).finish_non_exhaustive()
    }
}
