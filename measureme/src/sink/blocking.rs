//! The blocking sink: the thread that fills a page writes it.
//!
//! That thread holds no buffer's lock while it writes, so the others keep recording. The sink
//! starts no thread, and therefore writes nothing while the program is idle.

use super::create_error::CreateError;
use super::destination::Destination;
use super::queue::{LockedQueue, PageQueue, Sink, WriteEnd};
use super::trace::Trace;
use std::sync::Arc;

/// Opens `destination` with a blocking sink.
pub(super) fn open(
    destination: Destination<'_>,
    page_size: usize,
) -> Result<PageQueue, CreateError> {
    destination.open(Arc::new(Blocking), page_size)
}

pub(super) struct Blocking;

impl Sink for Blocking {
    /// Writes the queued pages on the calling thread. If another thread is already writing, the
    /// pages stay queued for the next write, and the caller waits only if the backlog is full.
    fn deliver(&self, locked: LockedQueue<'_>, trace: &mut Trace<'_>) {
        let (queue, sealed) = (locked.queue, locked.pages_sealed());
        match locked.try_lock_writer() {
            Ok(mut writer) => writer.write_queued(WriteEnd::Aligned, trace),
            Err(locked) => {
                drop(locked);
                queue.wait_for_room(sealed, trace);
            }
        }
    }
}
