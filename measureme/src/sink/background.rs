//! The writer thread of the background strategy.

use super::{Pipeline, SinkOptions, Storage, Strategy};
use crate::lock::Lock;
use std::cell::Cell;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// How often an idle writer looks for events that have been buffered for too long.
const TICK_INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    static IS_WRITER: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn on_writer_thread() -> bool {
    IS_WRITER.get()
}

/// A pipeline and its writer thread, if it has one. Dropping this stops the thread.
pub(crate) struct RunningPipeline {
    pub(crate) pipeline: Arc<Pipeline>,
    writer: Lock<Option<JoinHandle<()>>>,
}

impl RunningPipeline {
    pub(crate) fn start(storage: Storage, options: SinkOptions) -> Self {
        Self::start_with(storage, options, |pipeline| {
            let builder = thread::Builder::new().name("measureme-writer".to_owned());
            builder.spawn(move || write_until_dismissed(&pipeline))
        })
    }

    fn start_with(
        storage: Storage,
        options: SinkOptions,
        spawn: impl FnOnce(Arc<Pipeline>) -> io::Result<JoinHandle<()>>,
    ) -> Self {
        let pipeline = Arc::new(Pipeline::new(storage, options.page_size));
        let mut writer = None;
        if options.strategy == Strategy::Background {
            pipeline.writer_is_on_duty.store(true, Relaxed);
            writer = spawn(Arc::clone(&pipeline)).ok();
            match &writer {
                Some(handle) => drop(pipeline.writer.set(handle.thread().clone())),
                None => pipeline.writer_is_on_duty.store(false, Relaxed),
            }
        }
        Self { pipeline, writer: Lock::new(writer) }
    }

    /// The strategy that the pipeline started with.
    pub(crate) fn strategy(&self) -> Strategy {
        match self.pipeline.writer.get() {
            Some(_) => Strategy::Background,
            None => Strategy::Blocking,
        }
    }

    /// Makes the pipeline blocking and tells the thread to end, without waiting for it.
    pub(crate) fn dismiss_writer(&self) {
        self.pipeline.writer_is_on_duty.store(false, Relaxed);
        if let Some(writer) = self.pipeline.writer.get() {
            writer.unpark();
        }
    }

    /// Waits for a dismissed writer. The caller has ruled out a fork.
    pub(crate) fn join_writer(&self) {
        let writer = self.writer.lock().take();
        if let Some(writer) = writer.filter(|writer| !(on_writer_thread() && is_current(writer))) {
            let _ = writer.join();
        }
    }
}

fn is_current(handle: &JoinHandle<()>) -> bool {
    handle.thread().id() == thread::current().id()
}

impl Drop for RunningPipeline {
    fn drop(&mut self) {
        if self.pipeline.home.was_left() {
            // The thread does not exist in a forked child, and dropping a buffering writer would
            // repeat the parent's bytes.
            std::mem::forget(std::mem::take(&mut self.writer));
            std::mem::forget(Arc::clone(&self.pipeline));
            return;
        }
        self.dismiss_writer();
        self.join_writer();
    }
}

fn write_until_dismissed(pipeline: &Pipeline) {
    IS_WRITER.set(true);
    while pipeline.is_background() {
        if pipeline.has_queued_pages() {
            pipeline.drain();
        } else {
            // Spinning here instead gains little on an idle machine, and loses much on a busy one.
            thread::park_timeout(TICK_INTERVAL);
        }
        if let Some(owner) = pipeline.owner.get().and_then(Weak::upgrade) {
            owner.tick();
        }
        pipeline.settle(None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sink::Stream;
    use crate::{MemoryBuffer, PageTag};

    #[test]
    fn a_thread_that_cannot_start_leaves_a_blocking_sink() {
        let memory = MemoryBuffer::new();
        let options = SinkOptions::default().strategy(Strategy::Background).page_size(256);
        let refuse = |_| Err(io::ErrorKind::WouldBlock.into());
        let running = RunningPipeline::start_with(Storage::writer(memory.clone()), options, refuse);
        assert_eq!(running.strategy(), Strategy::Blocking);

        let stream = Stream::new(PageTag::Events, Arc::clone(&running.pipeline), None);
        for _ in 0..101 {
            stream.write_bytes(&[7; 200]);
        }
        assert_eq!(memory.to_vec().len(), 100 * 205);
    }
}
