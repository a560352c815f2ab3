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
//! | see what a killed or running program was in | [`ProfilingData::open_intervals`] |
//! | look at events | [`ProfilingData::events`], [`ProfilingData::event`], [`Filter`] |
//! | total by label | [`ProfilingData::rows_by_label`], [`ProfilingData::analysis`] |
//! | total by any key | [`ProfilingData::rows_by`] |
//! | total by item of source code | [`build::BuildSummary::items`], [`ProfilingData::rows_by_item`] |
//! | total and compare whole builds | [`build`] |
//! | compare runs of anything | [`Diff`], [`Aggregate`], [`Step`] |
//! | write traces and folded stacks | [`export`] |
//! | follow the nesting | [`ProfilingData::call_tree`], [`collapse_stacks`] |
//! | get percentiles | [`Filter::keeping_durations`] |
//! | see async tasks and the names of threads | [`ProfilingData::for_each_span`], [`ProfilingData::thread_name`] |
//! | see wall and busy time | [`ProfilingData::timeline`] |
//!
//! Plain `u64` times count from the start of the profiler, in the base unit of the profile's
//! [`CounterInfo`]: nanoseconds, unless it recorded something else, such as instructions. The types
//! shared with upstream hold the same numbers as the nanoseconds of a `Duration`.

mod analysis;
pub mod build;
mod compiler;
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
mod source;
mod strings;
mod write;

/// What `mmprof record` needs to describe a profile's items. It may change in any release.
#[doc(hidden)]
pub mod recording {
    pub use crate::compiler::{
        Definition, Details, Form, Function, LargestMacro, NAMESAKE_MARK, demangled_path, file_of,
        last_segment, without_namesake_mark,
    };
}

pub use analysis::{
    AnalysisResults, ArtifactSize, AsyncSpan, Call, CallTree, Durations, Group, LabelSummary,
    MAX_STACK_DEPTH, NestedInterval, OpenInterval, QueryData, Row, Summary, ThreadTime, Timeline,
    collapse_stacks,
};
pub use compiler::{CompilerUnit, Phases, item_path, only_waits};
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
pub use format::Compression;
pub use metadata::{CounterInfo, Metadata};
pub use open::OpenOptions;
#[cfg(feature = "zstd")]
pub use packed::{PackError, PackSizes, pack, unpack};
pub use recover::find_side_file;
pub use source::find_profile;
pub use write::{ProfilingDataBuilder, RepairReport};
