//! The thread of the background strategy. Its owner says what it does.

use super::{Pipeline, Strategy};
use crate::sync::{Lock, Thread};
use crate::system::library::keep_code_loaded;
use std::io;
use std::sync::Arc;

/// A pipeline's writer thread, if it has one. Dropping this stops the thread.
pub(crate) struct WriterThread {
    pipeline: Arc<Pipeline>,
    thread: Lock<Option<Thread>>,
}

impl WriterThread {
    pub(crate) fn new(pipeline: &Arc<Pipeline>) -> Self {
        Self { pipeline: Arc::clone(pipeline), thread: Lock::new(None) }
    }

    /// Under the background strategy, starts a thread that runs `work`. That must call
    /// [`Pipeline::write_or_sleep`] until it is told to stop. Returns the strategy in effect.
    pub(crate) fn start(
        &self,
        strategy: Strategy,
        work: impl FnOnce() + Send + 'static,
    ) -> Strategy {
        if strategy != Strategy::Background {
            return strategy;
        }
        keep_code_loaded();
        let reentry = self.pipeline.reentry;
        self.start_with(|| {
            Thread::spawn(c"measureme-writer", move || {
                reentry.become_writer_thread();
                work();
            })
        })
    }

    fn start_with(&self, spawn: impl FnOnce() -> io::Result<Thread>) -> Strategy {
        self.pipeline.set_writer_thread(true);
        let Ok(thread) = spawn() else {
            self.pipeline.set_writer_thread(false);
            return Strategy::Blocking;
        };
        if let Ok(mut place) = self.pipeline.lock(&self.thread) {
            *place = Some(thread);
        }
        Strategy::Background
    }

    /// Makes the pipeline blocking and tells the thread to end, without waiting for it.
    pub(crate) fn dismiss(&self) {
        if self.pipeline.has_writer_thread() {
            self.pipeline.set_writer_thread(false);
        }
    }

    /// Waits for a dismissed thread to end, unless it could be waiting for the caller.
    pub(crate) fn join(&self) {
        let Pipeline { reentry, home, .. } = *self.pipeline;
        if !reentry.may_wait() || reentry.is_writer_thread() || home.has_forked_by_any_means() {
            return;
        }
        let thread = self.pipeline.lock(&self.thread).ok().and_then(|mut thread| thread.take());
        if let Some(thread) = thread {
            thread.join();
        }
    }
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        if self.pipeline.home.has_forked_by_any_means() {
            // A forked child has no such thread. It leaks the pipeline too, which another thread
            // may have been changing, and whose writer might flush the parent's bytes again.
            std::mem::forget(std::mem::take(&mut self.thread));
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
    fn pages_written(spawn: impl FnOnce() -> io::Result<Thread>, expected: Strategy) -> usize {
        let memory = MemoryBuffer::new();
        let pipeline = Arc::new(Pipeline::new(Storage::writer(memory.clone()), None, None, 256));
        let writer = WriterThread::new(&pipeline);
        assert_eq!(writer.start_with(spawn), expected);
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
    fn callers_write_for_a_thread_that_gets_nowhere() {
        let written = pages_written(|| Thread::spawn(c"idle", || ()), Strategy::Background);
        assert!(written >= 100 - 16, "{written}");
    }
}
