//! Records timed events to a `.mm_profdata` file, at a few tens of nanoseconds each.
//!
//! This is an independent, drop-in replacement for rust-lang's crate of the same name, which
//! rustc links for `-Z self-profile`. The `analyzeme` crate reads what it writes.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
//! # let stem = std::env::temp_dir().join(format!("measureme-doc-{}", std::process::id()));
//! let profiler = measureme::Profiler::new(&stem)?;
//! {
//!     let _timer = profiler.scope("load");
//!     // The work to time.
//! }
//! let stats = profiler.finish()?;
//! assert_eq!(stats.events, 1);
//! # std::fs::remove_file(stem.with_extension("mm_profdata"))?;
//! # Ok(()) }
//! ```
//!
//! | to record | use |
//! |---|---|
//! | a block of code | [`Profiler::scope`], [`scope_with_arg`](Profiler::scope_with_arg), [`scope_named`](Profiler::scope_named) |
//! | a moment, or a value over time | [`Profiler::mark`], [`Profiler::gauge`] |
//! | an async task | [`Profiler::span`] |
//! | the names of threads | [`ProfilerBuilder::name_threads`], [`Profiler::name_thread`] |
//! | for months, in a fixed size | [`ProfilerBuilder::keep_last`], [`Profiler::snapshot`], [`Profiler::pause`] |
//! | from anywhere, if a variable asks for it | [`scope!`], [`global`] |
//!
//! # Layers
//!
//! | layer | start at | job |
//! |---|---|---|
//! | scopes | [`Profiler::scope`], [`scope!`] | labels and thread ids for one-line calls |
//! | profiler | [`Profiler`], [`ProfilerBuilder`] | the API that programs record through |
//! | recorder | [`RecordingStats`] | turns calls into events, and orders their pages |
//! | counters | [`counters`] | what an event's start and end are measured in |
//! | strings | [`stringtable`], [`event_id`] | the names that events refer to |
//! | sink | [`SerializationSink`], [`Strategy`] | splits streams into pages and writes them |
//! | format | [`RawEvent`], [`file_header`] | the bytes on disk |
//!
//! The source's `sync` module states the order of the locks, and `os` holds the system calls.
//!
//! Once created, a profiler does not panic or abort its host. It corrects and counts bad values
//! ([`RecordingStats`]), and keeps I/O errors for [`Profiler::flush`] and [`Profiler::finish`].

// The model omits the exit handler, and WebAssembly cannot map a side file.
#![cfg_attr(any(measureme_loom, not(any(unix, windows))), allow(dead_code))]

pub mod counters;
pub mod event_id;
#[doc(hidden)]
pub mod format;
mod os;
mod profiler;
mod recorder;
pub mod rustc;
mod scopes;
mod setting;
mod sink;
pub mod stringtable;
mod sync;

pub use event_id::{EventId, EventIdBuilder};
#[doc(inline)]
pub use format::{
    file_header,
    page::{Addr, PageTag, split_streams},
    raw_event::{MAX_INTERVAL_VALUE, MAX_SINGLE_VALUE, RawEvent},
};
pub use profiler::{DetachedTiming, Profiler, ProfilerBuilder, TimingGuard};
pub use recorder::SINK_EVENT_KIND;
#[doc(hidden)]
pub use scopes::{ScopeSite, SpanTime};
pub use scopes::{SpanGuard, global};
pub use setting::UnknownName;
pub use sink::{
    CreateError, MemoryBuffer, RecordingStats, SerializationSink, SerializationSinkBuilder,
    SinkOptions, Strategy, WriteError,
};
pub use stringtable::{SerializableString, StringComponent, StringId, StringTableBuilder};
pub use sync::current_thread_id;
