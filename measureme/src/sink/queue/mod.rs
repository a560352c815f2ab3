//! The queue through which every page reaches storage, in order.
//!
//! A producer [seals](PageQueue::seal) a page under its own lock. That only queues the page, which
//! fixes its position in the file. Once the producer holds no lock, it calls
//! [`deliver`](PageQueue::deliver), and the [`Sink`] decides who writes.
//!
//! Only the thread that holds the writer lock takes pages from the queue, so they are written in
//! order. Any thread may take that lock, so nothing depends on a writer thread being alive.

mod alignment;
mod losses;
mod outcome;
mod page_queue;
mod pool;
mod writer;

pub(crate) use page_queue::{Flusher, PageQueue, PageStage, QueueFull};
pub(super) use page_queue::{LockedQueue, MIN_PAGE_SIZE, Sink};
pub(super) use pool::buffers_needed;
pub(super) use writer::WriteEnd;
