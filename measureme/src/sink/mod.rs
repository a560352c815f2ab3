//! Splits streams into pages and moves them to storage. It knows nothing of the profiler.
//!
//! ```text
//! write ─> its Buffer ─seal─> the PageQueue ─write─> Storage
//!          under the producer's lock:        holding no producer's lock:
//!          never waits, writes or allocates  back-pressure, I/O, allocation
//! ```
//!
//! All sinks share the [`queue`] and the [`storage`]. Each is one module that implements
//! [`Sink`](queue::Sink), and one variant of [`Strategy`]:
//!
//! | sink | who writes a full page | where the buffers are |
//! |---|---|---|
//! | [`blocking`] | the thread that filled it | private memory |
//! | [`background`] | a writer thread | private memory |
//! | [`mapped`] | the thread that filled it | a side file that outlives the process |
//! | [`ring`] | nobody, until the end | one file of a fixed size, which takes the place of pages |

mod background;
mod blocking;
mod buffer;
mod create_error;
mod descriptor;
mod destination;
mod mapped;
mod memory;
mod queue;
mod reentry;
mod ring;
mod serialization;
mod stats;
mod storage;
mod strategy;
mod stream;
mod trace;

pub(crate) use buffer::Buffer;
pub use create_error::CreateError;
pub(crate) use destination::Destination;
pub use memory::MemoryBuffer;
pub(crate) use queue::{Flusher, PageQueue, PageStage, QueueFull};
#[cfg(not(all(test, measureme_loom)))]
pub(crate) use reentry::Reentry;
pub(crate) use ring::{Entry, Lifetime, Ring, Text, parse_size};
pub use serialization::{SerializationSink, SerializationSinkBuilder};
pub(crate) use stats::Refusal;
pub use stats::{RecordingStats, WriteError};
pub(crate) use storage::{OldProfile, Retry};
pub use strategy::{SinkOptions, Strategy};
pub(crate) use stream::Stream;
pub(crate) use trace::{Activity, TimedActivity, Trace};
