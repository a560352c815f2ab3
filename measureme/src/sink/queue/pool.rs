//! The limits on a queue's memory, and the pool that its buffers come from and return to.

use crate::sink::buffer::Buffer;
use crate::sync::Instant;
use std::time::Duration;

/// Producers wait while this much is queued. With the open pages and those being written, it keeps
/// a single thread's recording at about 2 MiB.
const BACKLOG_BYTES: usize = 768 * 1024;
const MAX_BACKLOG_PAGES: usize = 16;
/// The most pages in a queue. Above the backlog, each open buffer can be sealed without a wait.
pub(super) const QUEUE_CAPACITY: usize = if cfg!(measureme_loom) { 3 } else { 96 };
/// The buffers that a profiler has open: one for each shard of events, and two for strings.
const OPEN_BUFFERS: usize = 66;
/// The most pages in one write: enough for a page of events with its strings and index entries.
pub(super) const BATCH_PAGES: usize = 3;

/// Returns how many pages may be queued before producers wait.
pub(super) fn backlog_limit(page_size: usize) -> usize {
    (BACKLOG_BYTES / page_size).min(MAX_BACKLOG_PAGES).min(QUEUE_CAPACITY / 2)
}

/// Returns how many buffers a profiler needs so that producers wait only for the backlog. A write
/// holds a batch and the remainder of the batch before.
pub(crate) fn buffers_needed(page_size: usize) -> usize {
    OPEN_BUFFERS + backlog_limit(page_size) + BATCH_PAGES + 1
}

pub(super) enum Supply {
    Spare(Buffer),
    /// The caller may create the buffer with this number.
    New(usize),
}

pub(super) struct BufferPool {
    /// Empty buffers. The vector never grows past its first capacity.
    spare: Vec<Buffer>,
    /// The numbers of the buffers that may still be created, as bits, or `None` for no limit.
    free_numbers: Option<u128>,
    /// How many buffers are open, queued or being written, and when that was last zero.
    in_use: usize,
    busy_since: Instant,
}

impl BufferPool {
    pub(super) fn new() -> Self {
        let spare = Vec::with_capacity(QUEUE_CAPACITY);
        Self { spare, free_numbers: None, in_use: 0, busy_since: Instant::now() }
    }

    pub(super) fn set_limit(&mut self, buffers: usize) {
        self.free_numbers = Some((1 << buffers) - 1);
    }

    /// Takes a spare buffer, or else reserves a number for a new one if `may_create` allows it.
    pub(super) fn take(&mut self, may_create: impl FnOnce() -> bool) -> Option<Supply> {
        if let Some(spare) = self.spare.pop() {
            return Some(Supply::Spare(spare));
        }
        if !may_create() || self.free_numbers == Some(0) {
            return None;
        }
        let number = self.free_numbers.map_or(0, u128::trailing_zeros);
        self.free_numbers = self.free_numbers.map(|free| free & !(1 << number));
        Some(Supply::New(number as usize))
    }

    /// Frees the number of a buffer that could not be created.
    pub(super) fn cancel(&mut self, number: usize) {
        self.free_numbers = self.free_numbers.map(|free| free | 1 << number);
    }

    pub(super) fn count_in_use(&mut self) {
        if self.in_use == 0 {
            self.busy_since = Instant::now();
        }
        self.in_use += 1;
    }

    /// Takes back an empty buffer. If the pool is full, it returns the buffer for the caller to
    /// free under no lock.
    pub(super) fn put(&mut self, buffer: Buffer) -> Option<Buffer> {
        self.in_use -= 1;
        if self.spare.len() == QUEUE_CAPACITY {
            return Some(buffer);
        }
        self.spare.push(buffer);
        None
    }

    pub(super) fn is_unused(&self) -> bool {
        self.in_use == 0
    }

    /// Returns how long ago no buffer was in use.
    pub(super) fn busy_time(&self) -> Duration {
        if self.is_unused() { Duration::ZERO } else { self.busy_since.elapsed() }
    }
}
