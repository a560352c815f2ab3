//! Where a pipeline's buffers come from, and go back to.

use super::{Goal, LIST_CAPACITY, Pipeline, State, backlog_limit};
use crate::format::side_file::Place;
use crate::sink::{Buffer, Demand, Refusal, Trace};

/// The buffers that a profiler has open: one for each shard of events, and two for strings.
const OPEN_BUFFERS: usize = 66;
/// A batch, and the remainder of the one before.
const BUFFERS_IN_A_WRITE: usize = 4;

enum Supply {
    Spare(Buffer),
    /// The caller may make the buffer of this number.
    New(usize),
}

impl Pipeline {
    /// How many buffers a side file needs, for a producer never to wait for more than the backlog.
    pub(crate) fn buffers_needed(page_size: usize) -> usize {
        OPEN_BUFFERS + backlog_limit(page_size) + BUFFERS_IN_A_WRITE
    }

    /// An empty buffer for one page.
    ///
    /// A new one is made only while the backlog is within its limit. That bounds the memory,
    /// however many threads record: the open pages, the backlog, and the pages being written.
    pub(crate) fn take_buffer(
        &self,
        demand: Demand,
        trace: &mut Trace<'_>,
    ) -> Result<Buffer, Refusal> {
        self.rule_out_fork()?;
        // A caller that may not wait gets some slack before it has to lose what it records.
        let limit = self.backlog_limit * if self.reentry.may_wait() { 1 } else { 2 };
        let most_buffers =
            self.side_file.as_ref().map_or(usize::MAX, |side_file| side_file.buffers());
        let find = |state: &mut State| {
            if let Some(spare) = state.spare_buffers.pop() {
                return Some(Supply::Spare(spare));
            }
            if self.list_front.len() > limit || state.buffers_made == most_buffers {
                return None;
            }
            state.buffers_made += 1;
            Some(Supply::New(state.buffers_made - 1))
        };
        let made = match (self.wait_until(find, Goal::Room, trace)?, &self.side_file) {
            (Supply::Spare(spare), _) => return Ok(spare),
            (Supply::New(number), Some(side_file)) => Buffer::in_side_file(side_file, number),
            (Supply::New(_), None) => Buffer::new(self.page_size, demand),
        };
        made.or(Err(Refusal::OutOfMemory))
    }

    /// Takes back a buffer that was not needed after all, and wakes whoever waits for one.
    pub(crate) fn return_buffer(&self, buffer: Buffer) {
        self.recycle(buffer);
        self.state.lock().changes += 1;
        self.progress.wake_all();
    }

    pub(super) fn recycle(&self, mut buffer: Buffer) {
        buffer.clear();
        let mut state = self.state.lock();
        if state.spare_buffers.len() < LIST_CAPACITY {
            state.spare_buffers.push(buffer);
        }
    }

    /// Comes before the first event goes into `buffer`.
    pub(crate) fn note_open_events(&self, buffer: &Buffer) {
        if let Some(side_file) = &self.side_file {
            buffer.set_place(Place::OpenEvents(side_file.next_number()));
        }
    }
}
