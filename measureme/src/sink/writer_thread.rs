//! The thread of the background strategy. Its owner says what it does.

use super::{Pipeline, Strategy};
use crate::sync::{Lock, thread};
use crate::system::exit::keep_code_loaded;
use std::io;
use std::sync::Arc;

/// A pipeline's writer thread, if it has one. Dropping this stops the thread.
pub(crate) struct WriterThread {
    pipeline: Arc<Pipeline>,
    handle: Lock<Option<thread::JoinHandle<()>>>,
    strategy: Strategy,
}

impl WriterThread {
    /// Under the background strategy, starts a thread that runs `work`. That must call
    /// [`Pipeline::write_or_sleep`] until it is told to stop.
    pub(crate) fn start(
        pipeline: &Arc<Pipeline>,
        strategy: Strategy,
        work: impl FnOnce() + Send + 'static,
    ) -> Self {
        let reentry = pipeline.reentry;
        Self::start_with(pipeline, strategy, || {
            keep_code_loaded();
            thread::Builder::new().name("measureme-writer".to_owned()).spawn(move || {
                reentry.become_writer_thread();
                work();
            })
        })
    }

    fn start_with(
        pipeline: &Arc<Pipeline>,
        strategy: Strategy,
        spawn: impl FnOnce() -> io::Result<thread::JoinHandle<()>>,
    ) -> Self {
        let mut handle = None;
        if strategy == Strategy::Background {
            pipeline.set_writer_thread(true);
            handle = spawn().inspect_err(|_| pipeline.set_writer_thread(false)).ok();
        }
        let has_failed = strategy == Strategy::Background && handle.is_none();
        let strategy = if has_failed { Strategy::Blocking } else { strategy };
        Self { pipeline: Arc::clone(pipeline), handle: Lock::new(handle), strategy }
    }

    /// The strategy that the pipeline started with.
    pub(crate) fn strategy(&self) -> Strategy {
        self.strategy
    }

    /// Makes the pipeline blocking and tells the thread to end, without waiting for it.
    pub(crate) fn dismiss(&self) {
        if self.pipeline.has_writer_thread() {
            self.pipeline.set_writer_thread(false);
        }
    }

    /// Waits for a dismissed thread to end, unless it could be waiting for the caller.
    pub(crate) fn join(&self) {
        let reentry = self.pipeline.reentry;
        if !reentry.may_wait() || reentry.is_writer_thread() {
            return;
        }
        let handle = self.pipeline.lock(&self.handle).ok().and_then(|mut handle| handle.take());
        if let Some(handle) = handle {
            wait_for_end(handle);
        }
    }
}

#[cfg(not(windows))]
fn wait_for_end(thread: thread::JoinHandle<()>) {
    let _ = thread.join();
}

/// A thread needs the loader's lock to start and to end, and the caller holds that if it is being
/// torn down itself. So this waits only for the thread's work, and not for long: a dismissed
/// thread that is late finds nothing to do.
#[cfg(windows)]
fn wait_for_end(thread: thread::JoinHandle<()>) {
    use std::time::{Duration, Instant};
    let deadline = Instant::now() + Duration::from_millis(100);
    while !thread.is_finished() && Instant::now() < deadline {
        thread::yield_now();
    }
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        if self.pipeline.home.has_forked_by_any_means() {
            // A forked child has no such thread. It leaks the pipeline too, which another thread
            // may have been changing, and whose writer might flush the parent's bytes again.
            std::mem::forget(std::mem::take(&mut self.handle));
            std::mem::forget(Arc::clone(&self.pipeline));
            return;
        }
        self.dismiss();
        self.join();
    }
}

#[cfg(all(test, not(measureme_loom)))]
mod tests {
    use super::*;
    use crate::sink::{Storage, Stream, Trace};
    use crate::{MemoryBuffer, PageTag};

    /// Seals 100 pages, and returns how many were written.
    fn pages_written(
        spawn: impl FnOnce() -> io::Result<thread::JoinHandle<()>>,
        expected: Strategy,
    ) -> usize {
        let memory = MemoryBuffer::new();
        let pipeline = Arc::new(Pipeline::new(Storage::writer(memory.clone()), None, None, 256));
        let writer = WriterThread::start_with(&pipeline, Strategy::Background, spawn);
        assert_eq!(writer.strategy(), expected);
        let stream = Stream::new(PageTag::Events, pipeline, None, 0);
        for _ in 0..101 {
            stream.write_bytes(&[7; 200], &mut Trace::default());
        }
        memory.to_vec().len() / 205
    }

    #[test]
    fn a_thread_that_cannot_start_leaves_a_blocking_sink() {
        let refuse = || Err(io::ErrorKind::WouldBlock.into());
        assert_eq!(pages_written(refuse, Strategy::Blocking), 100);
    }

    #[test]
    fn callers_take_over_from_a_thread_that_is_dead() {
        let written = pages_written(|| Ok(thread::spawn(|| ())), Strategy::Background);
        assert!(written >= 100 - 16, "{written}");
    }
}
