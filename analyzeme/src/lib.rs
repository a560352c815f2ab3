//! Reads the `.mm_profdata` files that `measureme` and rustc's `-Z self-profile` write.
//!
//! This is an independent, drop-in replacement for rust-lang's crate of the same name. It reads
//! format versions 7 to 9, plain or compressed, and does not panic on any input.
//!
//! ```no_run
//! let data = analyzeme::ProfilingData::new("regex-0001234".as_ref())?;
//! for row in data.analysis().query_data.iter().take(10) {
//!     println!("{:>10.2?}  {}", row.self_time, row.label);
//! }
//! # Ok::<(), Box<dyn std::error::Error + Send + Sync>>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | open a path, buffer or reader | [`ProfilingData::new`], [`OpenOptions`] |
//! | learn what is damaged | [`ProfilingData::findings`], [`ProfilingData::repair`] |
//! | see what a killed or running program was doing | [`ProfilingData::open_intervals`] |
//! | learn from when a ring has every event | [`ProfilingData::ring_coverage`] |
//! | look at events | [`ProfilingData::events`], [`ProfilingData::event`], [`Filter`] |
//! | total by label | [`ProfilingData::rows_by_label`], [`ProfilingData::analysis`] |
//! | total by any key | [`ProfilingData::rows_by`] |
//! | total by item of source code | [`ProfilingData::rows_by_item`] |
//! | total and compare whole builds | the crate `mmprof-core` |
//! | compare runs of anything | [`Diff`], [`Aggregate`], [`Step`] |
//! | write traces and folded stacks | [`export`] |
//! | follow the nesting | [`ProfilingData::call_tree`], [`collapse_stacks`] |
//! | find the slow request | [`ProfilingData::slowest`] |
//! | get percentiles | [`Filter::keeping_durations`] |
//! | see async tasks and the names of threads | [`ProfilingData::for_each_span`], [`ProfilingData::thread_name`] |
//! | see wall and busy time | [`ProfilingData::timeline`] |
//!
//! Plain `u64` times count from the start of the profiler, in the base unit of the profile's
//! [`CounterInfo`]. That is nanoseconds, unless the counter measures something else, such as
//! instructions. Upstream's types store the same numbers as the nanoseconds of a `Duration`.

mod analysis;
mod compression;
mod container;
mod diff;
mod error;
mod events;
pub mod export;
mod finding;
mod format;
mod metadata;
mod open;
#[cfg(feature = "zstd")]
mod packed;
mod parallel;
mod recover;
mod ring_coverage;
#[allow(missing_docs)]
mod rustc;
mod source;
mod strings;
mod write;

/// Internals shared with `mmprof-core`. They may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::analysis::{Overview, Owned, SpansAndGauges, nanos};
    pub use crate::metadata::epoch_nanos;
    pub use crate::parallel::{Width, in_order, map_in_parallel};
    pub use crate::rustc::{
        Arguments, Definition, Details, Form, Function, GenericCopy, ImplName, LIBRARY_MARK,
        LargestMacro, NO_ITEM, OVERFLOW_PATH, Owner, OwnerKind, Owners, Pass, Segment,
        SourceLocation, TypeName, Work, WorkTimes, demangled_path, demangled_segments, is_absolute,
        labels, last_segment, without_directories, without_library_mark,
    };
    pub use crate::source::{
        StreamCopy, complete_stem, first_bytes, is_in_use, is_ring, starts_as_ring,
        without_compressor,
    };
    pub use crate::strings::UNKNOWN;
    pub use crate::write::Patches;
}

pub use analysis::{
    AnalysisResults, ArtifactSize, AsyncSpan, Call, CallTree, Durations, GaugeRow, LabelSummary,
    Lasting, MAX_STACK_DEPTH, NestedInterval, OpenInterval, QueryData, Row, SpanRow, Summary,
    ThreadTime, Timeline, collapse_stacks,
};
pub use compression::Compression;
pub use diff::{
    Aggregate, AggregateRow, Change, ConfidenceInterval, Diff, DiffRow, Presence, Run, Spread,
    Step, Verdict,
};
pub use error::{Origin, ReadError};
pub use events::{
    Event, EventCounts, EventPayload, EventRef, EventValue, FileInfo, Filter, LightweightEvent,
    ProfilingData, Timestamp,
};
pub use finding::{Finding, FindingKind};
pub use metadata::{CounterInfo, Metadata};
pub use open::OpenOptions;
#[cfg(feature = "zstd")]
pub use packed::{PackError, PackSizes, pack, unpack};
pub use recover::find_side_file;
pub use ring_coverage::RingCoverage;
pub use rustc::labels::only_waits;
pub use rustc::{Phases, item_path};
pub use source::find_profile;
pub use write::{ProfilingDataBuilder, RepairReport};
