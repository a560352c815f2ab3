//! One stream: its open page, its addresses, and the splitting of oversize writes.

use super::buffer::Buffer;
use super::queue::{PageQueue, PageStage, QueueFull, WriteEnd};
use super::stats::Refusal;
use super::trace::Trace;
use crate::format::page::{Addr, PageRef, PageTag};
use crate::os::fork::Process;
use crate::sync::{Guard, Lock};
use std::sync::Arc;

struct OpenPage {
    buffer: Buffer,
    /// The length of the stream before this page.
    start: u64,
}

impl OpenPage {
    #[inline(always)]
    fn next_addr(&self) -> Addr {
        Addr(self.start + self.buffer.len() as u64)
    }

    #[inline(always)]
    fn append(&mut self, write: impl FnOnce(&mut Buffer)) -> Addr {
        let addr = self.next_addr();
        write(&mut self.buffer);
        addr
    }
}

/// An append-only stream. Each write returns the address of its bytes, or `None` if they were
/// refused and counted as lost.
///
/// A write that fits in a page is never split, so pages end on whole records.
// Aligned, so that threads writing to different streams share no cache line.
#[repr(align(128))]
pub(crate) struct Stream {
    open: Lock<OpenPage>,
    owner: Process,
    tag: PageTag,
    queue: Arc<PageQueue>,
    /// The stream that this one refers to. It is sealed first, so a file truncated at any page
    /// boundary holds everything that its pages name.
    refers_to: Option<Arc<Stream>>,
}

impl Stream {
    /// Creates a stream whose first `len` bytes are in storage already.
    pub(crate) fn new(
        tag: PageTag,
        queue: Arc<PageQueue>,
        refers_to: Option<Arc<Stream>>,
        len: usize,
    ) -> Self {
        let open = Lock::new(OpenPage { buffer: Buffer::default(), start: len as u64 });
        Self { open, owner: queue.owner, tag, queue, refers_to }
    }

    pub(crate) fn tag(&self) -> PageTag {
        self.tag
    }

    #[inline]
    pub(crate) fn page_size(&self) -> usize {
        self.queue.page_size
    }

    /// Appends `len` bytes. `fill` must set them all, and may run under the stream's lock.
    #[inline]
    pub(crate) fn write_with(
        &self,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
        trace: &mut Trace<'_>,
    ) -> Option<Addr> {
        if let Some(mut open) = self.try_lock_with_room(len) {
            return Some(open.append(|buffer| buffer.append(len, fill)));
        }
        if len > self.page_size() {
            return self.write_with_copy(len, fill, trace);
        }
        self.append(len, |buffer| buffer.append(len, fill), trace)
    }

    /// Like [`Self::write_with`], but `fill` gets zeros, runs under no lock and may call the
    /// profiler.
    #[cold]
    pub(crate) fn write_with_copy(
        &self,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
        trace: &mut Trace<'_>,
    ) -> Option<Addr> {
        let mut bytes = vec![0; len];
        fill(&mut bytes);
        self.write_bytes(&bytes, trace)
    }

    #[inline]
    pub(crate) fn write_bytes(&self, bytes: &[u8], trace: &mut Trace<'_>) -> Option<Addr> {
        self.write_parts(bytes, &[], trace)
    }

    /// Appends `body` and then `suffix` as one write.
    #[inline(always)]
    pub(crate) fn write_parts<const N: usize>(
        &self,
        body: &[u8],
        suffix: &[u8; N],
        trace: &mut Trace<'_>,
    ) -> Option<Addr> {
        if let Some(addr) = self.try_write_parts(body, suffix) {
            return Some(addr);
        }
        let len = body.len() + N;
        if len >= self.page_size() {
            return self.or_count_loss(self.write_through(body, suffix, trace), len);
        }
        self.append(len, move |buffer| buffer.append_parts(body, suffix), trace)
    }

    /// Like [`Self::write_parts`], but it does nothing unless the open page is free and has room.
    #[inline(always)]
    pub(crate) fn try_write_parts<const N: usize>(
        &self,
        body: &[u8],
        suffix: &[u8; N],
    ) -> Option<Addr> {
        let mut open = self.try_lock_with_room(body.len() + N)?;
        Some(open.append(|buffer| buffer.append_parts(body, suffix)))
    }

    #[inline(always)]
    fn try_lock_with_room(&self, len: usize) -> Option<Guard<'_, OpenPage>> {
        if self.owner.has_forked() {
            return None;
        }
        self.open.try_lock().filter(|open| len <= open.buffer.room())
    }

    /// Appends `len` bytes, at most a page, through `write`, waiting and allocating as needed.
    #[cold]
    #[inline(never)]
    fn append(
        &self,
        len: usize,
        write: impl FnOnce(&mut Buffer),
        trace: &mut Trace<'_>,
    ) -> Option<Addr> {
        let mut open = self.or_count_loss(self.queue.lock(&self.open), len)?;
        let needs_page = len > open.buffer.room();
        if needs_page {
            open = self.or_count_loss(self.replace_page(open, len, trace), len)?;
        }
        let addr = open.append(write);
        drop(open);
        if needs_page {
            self.queue.deliver(trace);
        }
        Some(addr)
    }

    #[inline(always)]
    fn or_count_loss<T>(&self, result: Result<T, Refusal>, len: usize) -> Option<T> {
        result.map_err(|refusal| self.queue.losses.count_bytes(len, refusal)).ok()
    }

    /// Releases `open`, and locks it again once it has room for `len` bytes. The caller delivers.
    #[cold]
    fn replace_page<'a>(
        &'a self,
        mut open: Guard<'a, OpenPage>,
        len: usize,
        trace: &mut Trace<'_>,
    ) -> Result<Guard<'a, OpenPage>, Refusal> {
        while len > open.buffer.room() {
            let sealed =
                if open.buffer.is_empty() { Ok(()) } else { self.seal_after_referred(&mut open) };
            let demand = open.buffer.take_demand();
            drop(open);
            if sealed.is_err() {
                self.queue.flush(trace)?;
            }
            let buffer = self.queue.take_buffer(demand, trace)?;
            open = self.queue.lock(&self.open)?;
            if open.buffer.is_empty() && open.buffer.room() == 0 {
                let stage = PageStage::Addressed(self.tag, Addr(open.start));
                self.queue.sink.page_advanced(&buffer, stage);
                open.buffer = buffer;
            } else {
                // Another thread has replaced the page, or the queue was too full for it.
                drop(open);
                self.queue.return_buffer(buffer);
                open = self.queue.lock(&self.open)?;
            }
        }
        Ok(open)
    }

    /// Writes a page or more directly from the caller's memory. Copying it into buffers would take
    /// the caller about as long, so the background strategy does this too.
    ///
    /// The writer lock is taken before the address, and is kept until the bytes are written. So the
    /// pages that other threads seal meanwhile, with later addresses, cannot overtake them.
    #[cold]
    fn write_through(
        &self,
        body: &[u8],
        suffix: &[u8],
        trace: &mut Trace<'_>,
    ) -> Result<Addr, Refusal> {
        let mut writer = self.queue.lock_writer(trace)?;
        let mut open = self.queue.lock(&self.open)?;
        while self.seal_after_referred(&mut open).is_err() {
            drop(open);
            writer.write_queued(WriteEnd::Whole, trace);
            open = self.queue.lock(&self.open)?;
        }
        let addr = open.next_addr();
        open.start += (body.len() + suffix.len()) as u64;
        let pages_ahead = writer.queued_pages();
        drop(open);

        writer.write_first(pages_ahead, WriteEnd::Whole, trace);
        let split = |part| PageRef::split(self.tag, part, self.page_size());
        writer.write_directly(None, split(body).chain(split(suffix)), trace);
        Ok(addr)
    }

    /// Seals the open page of this stream and of those it refers to. A page whose lock a stopped
    /// thread holds is skipped.
    pub(crate) fn try_seal(&self) -> Result<(), QueueFull> {
        match self.queue.lock(&self.open) {
            Ok(mut open) => self.seal_after_referred(&mut open),
            Err(_) => Ok(()),
        }
    }

    /// Like [`Self::try_seal`], for a caller that holds no lock and so can make room in the queue.
    pub(crate) fn seal(&self, trace: &mut Trace<'_>) -> Result<(), Refusal> {
        while self.try_seal().is_err() {
            self.queue.flush(trace)?;
        }
        Ok(())
    }

    fn seal_after_referred(&self, open: &mut OpenPage) -> Result<(), QueueFull> {
        if let Some(referred) = &self.refers_to {
            referred.try_seal()?;
        }
        if !open.buffer.is_empty() {
            let end = open.next_addr();
            self.queue.seal(self.tag, &mut open.buffer)?;
            open.start = end.0;
        }
        Ok(())
    }
}
