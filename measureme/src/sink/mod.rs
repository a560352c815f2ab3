//! Cuts streams into pages and gets them to storage.
//!
//! ```text
//! Stream ─┐
//! Stream ─┼─ full pages ─> Pipeline's bounded queue ─> Storage
//! Stream ─┘                drained by the caller (blocking) or the writer thread (background)
//! ```

mod background;
mod memory;
mod options;
mod pipeline;
mod serialization;
mod stats;
mod storage;
mod stream;
mod trace;

pub(crate) use background::RunningPipeline;
pub use memory::MemoryBuffer;
pub use options::{SinkOptions, Strategy};
pub(crate) use pipeline::{Owner, Pipeline};
pub use serialization::{SerializationSink, SerializationSinkBuilder};
pub use stats::{RecordingStats, WriteError};
pub(crate) use storage::Storage;
pub(crate) use stream::Stream;
pub(crate) use trace::{Activity, Span, take_spans};
