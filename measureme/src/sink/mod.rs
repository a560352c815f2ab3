//! Cuts streams into pages and gets them to storage. It knows nothing of the profiler.
//!
//! ```text
//! write ─> its Buffer ─seal─> the Pipeline's list of full pages ─write─> Storage
//!          under the producer's lock:            holding no producer's lock:
//!          never waits, writes or allocates      back-pressure, I/O, allocation
//! ```

mod alignment;
mod buffer;
mod create_error;
mod memory;
mod options;
mod path;
mod pipeline;
mod reentry;
mod reservation;
mod retry;
mod serialization;
mod side_file;
mod stats;
mod storage;
mod stream;
mod target;
mod trace;
mod writer_thread;

pub(crate) use buffer::{Buffer, Demand};
pub use create_error::CreateError;
pub use memory::MemoryBuffer;
pub use options::{SinkOptions, Strategy};
pub(crate) use path::{Claim, OldProfile};
pub(crate) use pipeline::{Ending, ListIsFull, Pipeline};
pub(crate) use reentry::Reentry;
pub use serialization::{SerializationSink, SerializationSinkBuilder};
pub(crate) use side_file::SideFile;
pub(crate) use stats::Refusal;
pub use stats::{RecordingStats, WriteError};
pub(crate) use storage::{Retry, Storage};
pub(crate) use stream::Stream;
pub(crate) use trace::{Activity, Stopwatch, TimedActivity, Trace};
pub(crate) use writer_thread::WriterThread;
