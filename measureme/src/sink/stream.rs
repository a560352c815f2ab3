//! One stream: its open page, its addresses, and the splitting of oversize writes.

use super::Pipeline;
use crate::format::page::{Addr, PageRef, PageTag};
use crate::lock::{Guard, Lock};
use std::sync::Arc;

/// What a forked child gets for a write that it drops. No string has this address.
const NOWHERE: Addr = Addr(0);

#[derive(Default)]
struct OpenPage {
    /// Has no capacity until the first write after a seal.
    bytes: Vec<u8>,
    /// The length of the stream before this page.
    start: u64,
}

impl OpenPage {
    #[inline(always)]
    fn room(&self) -> usize {
        self.bytes.capacity() - self.bytes.len()
    }

    #[inline(always)]
    fn next_addr(&self) -> Addr {
        Addr(self.start + self.bytes.len() as u64)
    }

    #[inline(always)]
    fn append(&mut self, len: usize, fill: impl FnOnce(&mut [u8])) -> Addr {
        /// Takes the write back if `fill` panics.
        struct Undo<'a> {
            bytes: &'a mut Vec<u8>,
            len: usize,
        }
        impl Drop for Undo<'_> {
            fn drop(&mut self) {
                self.bytes.truncate(self.len);
            }
        }

        let addr = self.next_addr();
        let undo = Undo { len: self.bytes.len(), bytes: &mut self.bytes };
        undo.bytes.resize(undo.len + len, 0);
        fill(&mut undo.bytes[undo.len..]);
        std::mem::forget(undo);
        addr
    }
}

// Aligned, so that threads writing to different streams share no cache line.
#[repr(align(128))]
pub(crate) struct Stream {
    open: Lock<OpenPage>,
    tag: PageTag,
    pipeline: Arc<Pipeline>,
    /// The stream that this one refers to. It is sealed first, so a file cut at any page boundary
    /// holds everything that its pages name.
    refers_to: Option<Arc<Stream>>,
}

impl Stream {
    pub(crate) fn new(
        tag: PageTag,
        pipeline: Arc<Pipeline>,
        refers_to: Option<Arc<Stream>>,
    ) -> Self {
        Self { open: Lock::default(), tag, pipeline, refers_to }
    }

    /// Continues a stream whose first `len` bytes reach storage some other way.
    pub(crate) fn starting_at(mut self, len: usize) -> Self {
        self.open = Lock::new(OpenPage { bytes: Vec::new(), start: len as u64 });
        self
    }

    pub(crate) fn tag(&self) -> PageTag {
        self.tag
    }

    #[inline]
    pub(crate) fn page_size(&self) -> usize {
        self.pipeline.page_size
    }

    /// Appends `len` bytes, which `fill` gets zeroed. It may run under the stream's lock.
    #[inline]
    pub(crate) fn write_with(&self, len: usize, fill: impl FnOnce(&mut [u8])) -> Addr {
        if len > self.page_size() {
            return self.write_with_copy(len, fill);
        }
        let Some(mut open) = self.pipeline.lock(&self.open) else {
            return NOWHERE;
        };
        let needs_page = len > open.room();
        if needs_page {
            self.turn_page(&mut open);
        }
        let addr = open.append(len, fill);
        drop(open);
        if needs_page {
            self.pipeline.settle(None);
        }
        addr
    }

    /// As [`Self::write_with`], but `fill` runs under no lock and may call the profiler.
    #[cold]
    pub(crate) fn write_with_copy(&self, len: usize, fill: impl FnOnce(&mut [u8])) -> Addr {
        let mut bytes = vec![0; len];
        fill(&mut bytes);
        self.write_bytes(&bytes)
    }

    #[inline]
    pub(crate) fn write_bytes(&self, bytes: &[u8]) -> Addr {
        self.write_parts(bytes, &[])
    }

    /// Appends `body` and then `suffix` as one write.
    #[inline(always)]
    pub(crate) fn write_parts<const N: usize>(&self, body: &[u8], suffix: &[u8; N]) -> Addr {
        let Some(mut open) = self.pipeline.lock(&self.open) else {
            return NOWHERE;
        };
        let addr = open.next_addr();
        if body.len() + N <= open.room() {
            open.bytes.extend_from_slice(body);
            open.bytes.extend_from_slice(suffix);
        } else {
            self.write_past_page(open, body, suffix);
        }
        addr
    }

    /// A write that fits in a page is never split, so pages end on whole records.
    #[cold]
    fn write_past_page(&self, mut open: Guard<'_, OpenPage>, body: &[u8], suffix: &[u8]) {
        let page_size = self.page_size();
        self.seal_locked(&mut open);
        if self.pipeline.is_better_written_through(body.len()) {
            self.seal_referred();
            open.start += (body.len() + suffix.len()) as u64;
            let split = |part| PageRef::split(self.tag, part, page_size);
            let pages: Vec<_> = split(body).chain(split(suffix)).collect();
            self.pipeline.write_through(&[], &pages, open);
        } else {
            for chunk in body.chunks(page_size).chain(suffix.chunks(page_size)) {
                if chunk.len() > open.room() {
                    self.turn_page(&mut open);
                }
                open.bytes.extend_from_slice(chunk);
            }
            drop(open);
        }
        self.pipeline.settle(None);
    }

    /// Appends `bytes`, which fit in a page, only if they land at `addr`.
    pub(crate) fn write_if_at(&self, addr: Addr, bytes: &[u8]) -> bool {
        let open = self.pipeline.lock(&self.open).filter(|open| open.next_addr() == addr);
        let Some(mut open) = open else {
            return false;
        };
        open.bytes = self.pipeline.new_buffer();
        open.bytes.extend_from_slice(bytes);
        true
    }

    /// Queues the open page of this stream and of those it refers to. The caller settles.
    pub(crate) fn seal(&self) {
        if let Some(mut open) = self.pipeline.lock(&self.open) {
            if open.bytes.is_empty() {
                self.seal_referred();
            }
            self.seal_locked(&mut open);
        }
    }

    #[cold]
    fn turn_page(&self, open: &mut OpenPage) {
        self.seal_locked(open);
        open.bytes = self.pipeline.new_buffer();
    }

    fn seal_locked(&self, open: &mut OpenPage) {
        if !open.bytes.is_empty() {
            self.seal_referred();
            open.start = open.next_addr().0;
            self.pipeline.submit(self.tag, std::mem::take(&mut open.bytes));
        }
    }

    fn seal_referred(&self) {
        if let Some(referred) = &self.refers_to {
            referred.seal();
        }
    }
}
