//! The public sinks, for programs that lay out their own streams.

use super::blocking::Blocking;
use super::create_error::CreateError;
use super::destination::Destination;
use super::memory::MemoryBuffer;
use super::queue::{Flusher, PageQueue};
use super::stats::{RecordingStats, Refusal, WriteError};
use super::storage::{Retry, Target};
use super::strategy::{SinkOptions, Strategy};
use super::stream::Stream;
use super::trace::Trace;
use crate::format::BoxError;
use crate::format::page::{Addr, MAX_PAGE_SIZE, PageTag, split_streams};
use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

/// The address returned for a discarded write.
const NOWHERE: Addr = Addr(0);

struct Shared {
    queue: Arc<PageQueue>,
    memory: Option<MemoryBuffer>,
}

impl Shared {
    /// Returns the refusal to report. These sinks have no statistics to count a discarded write in,
    /// so any such write is an error.
    fn refusal<T>(&self, result: Result<T, Refusal>) -> Option<Refusal> {
        result.err().or(self.queue.losses.has_refused_bytes().then_some(Refusal::InsideWriter))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let queue = &self.queue;
        queue.losses.suppress_outage_warnings();
        queue.sink.stop(queue);
        let closed = queue.lock_writer(&mut Trace::default()).map(|writer| writer.close(None));
        queue.warn_of_error(self.refusal(closed));
        queue.sink.join(queue);
        if queue.owner.has_forked_or_cloned() {
            // Another thread may have been changing the queue at the fork, and dropping its writer
            // might flush the parent's bytes again.
            std::mem::forget(Arc::clone(queue));
        }
    }
}

/// These sinks write a page only when it is full or the caller flushes.
struct NoPeriodicFlush;

impl Flusher for NoPeriodicFlush {
    fn time_until_due(&self) -> Option<Duration> {
        None
    }

    fn traced(&self, work: &mut dyn FnMut(&mut Trace<'_>)) {
        work(&mut Trace::default());
    }

    fn flush_if_due(&mut self, _is_running: bool) {}
}

/// Creates sinks that share one storage. It writes pages only: the file header is the caller's.
///
/// ```
/// use measureme::{Addr, PageTag, SerializationSinkBuilder};
///
/// let sink = SerializationSinkBuilder::new_in_memory().new_sink(PageTag::Events);
/// assert_eq!(sink.write_bytes_atomic(b"abc"), Addr(0));
/// assert_eq!(sink.write_atomic(2, |bytes| bytes.fill(b'!')), Addr(3));
/// assert_eq!(sink.into_bytes(), b"abc!!");
/// ```
pub struct SerializationSinkBuilder(Arc<Shared>);

impl SerializationSinkBuilder {
    /// Creates a builder of blocking sinks that append pages at the file's position.
    pub fn new_from_file(file: File) -> Result<Self, BoxError> {
        // Without a periodic flush, a thread would save nothing from a kill.
        Ok(Self::from_file(file, SinkOptions::default().strategy(Strategy::Blocking))?)
    }

    /// Creates a builder of blocking sinks in memory, for [`SerializationSink::into_bytes`].
    pub fn new_in_memory() -> Self {
        let memory = MemoryBuffer::new();
        let target = Target::writer(Box::new(memory.clone()));
        Self::start(PageQueue::new(Arc::new(Blocking), target, None, MAX_PAGE_SIZE), Some(memory))
    }

    /// Creates a builder of sinks that append pages at the file's position.
    pub fn from_file(file: File, options: SinkOptions) -> Result<Self, CreateError> {
        Ok(Self::start(options.open(Destination::File(file))?, None))
    }

    /// Creates a builder of sinks that hand each page to `writer` in one call.
    pub fn from_writer(
        writer: impl Write + Send + 'static,
        options: SinkOptions,
    ) -> Result<Self, CreateError> {
        Ok(Self::start(options.open(Destination::Writer(Box::new(writer)))?, None))
    }

    fn start(queue: PageQueue, memory: Option<MemoryBuffer>) -> Self {
        let queue = Arc::new(queue);
        Arc::clone(&queue.sink).start(&queue, Box::new(NoPeriodicFlush));
        Self(Arc::new(Shared { queue, memory }))
    }

    /// Creates a sink for the stream `page_tag`. Make one for each tag: addresses count from its
    /// creation.
    pub fn new_sink(&self, page_tag: PageTag) -> SerializationSink {
        let stream = Stream::new(page_tag, Arc::clone(&self.0.queue), None, 0);
        SerializationSink { stream: Arc::new(stream), shared: Arc::clone(&self.0) }
    }
}

impl fmt::Debug for SerializationSinkBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SerializationSinkBuilder").finish_non_exhaustive()
    }
}

/// Appends to one stream from any number of threads. A write of any size is contiguous in the
/// stream. Dropping the sink flushes it.
pub struct SerializationSink {
    pub(crate) stream: Arc<Stream>,
    shared: Arc<Shared>,
}

impl SerializationSink {
    /// Appends `num_bytes` that `write` fills in, and returns their address.
    ///
    /// The bytes start as zeros. `write` must not use this sink. If it panics, nothing is appended.
    #[inline]
    pub fn write_atomic<W: FnOnce(&mut [u8])>(&self, num_bytes: usize, write: W) -> Addr {
        let fill = |bytes: &mut [u8]| {
            bytes.fill(0);
            write(bytes);
        };
        self.stream.write_with(num_bytes, fill, &mut Trace::default()).unwrap_or(NOWHERE)
    }

    /// Appends `bytes`, and returns their address.
    #[inline]
    pub fn write_bytes_atomic(&self, bytes: &[u8]) -> Addr {
        self.stream.write_bytes(bytes, &mut Trace::default()).unwrap_or(NOWHERE)
    }

    /// Returns this sink as a [`Write`], whose `flush` is [`Self::flush`].
    pub fn as_std_write<'a>(&'a self) -> impl Write + 'a {
        StdWrite(self)
    }

    /// Puts everything written to this sink into storage, or returns the storage's error.
    pub fn flush(&self) -> Result<(), WriteError> {
        let refusal = self.shared.refusal(self.write_out());
        self.shared.queue.final_outcome(RecordingStats::default(), refusal).map(drop)
    }

    /// Returns the whole stream, for a sink from [`SerializationSinkBuilder::new_in_memory`]. Any
    /// other sink is flushed and gives no bytes.
    pub fn into_bytes(self) -> Vec<u8> {
        let _ = self.write_out();
        let pages = self.shared.memory.as_ref().map(MemoryBuffer::to_vec).unwrap_or_default();
        split_streams(&pages).remove(&self.stream.tag()).unwrap_or_default()
    }

    fn write_out(&self) -> Result<(), Refusal> {
        let trace = &mut Trace::default();
        self.shared.queue.retry(Retry::Now, trace);
        self.stream.seal(trace)?;
        self.shared.queue.flush(trace)
    }
}

impl Drop for SerializationSink {
    fn drop(&mut self) {
        let _ = self.write_out();
    }
}

impl fmt::Debug for SerializationSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SerializationSink").field("tag", &self.stream.tag()).finish_non_exhaustive()
    }
}

struct StdWrite<'a>(&'a SerializationSink);

impl Write for StdWrite<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_bytes_atomic(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(self.0.flush()?)
    }
}
