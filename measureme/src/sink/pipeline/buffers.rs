//! Where a pipeline's buffers come from, and go back to.

use super::{Goal, LIST_CAPACITY, Pipeline, State, backlog_limit};
use crate::format::side_file::Place;
use crate::sink::storage::Health;
use crate::sink::{Buffer, Demand, Refusal, Trace};
use crate::sync::Instant;
use std::time::Duration;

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
    /// How many buffers a profiler needs, for a producer never to wait for more than the backlog.
    pub(crate) fn buffers_needed(page_size: usize) -> usize {
        OPEN_BUFFERS + backlog_limit(page_size) + BUFFERS_IN_A_WRITE
    }

    /// Makes no more buffers than a profiler needs, however many threads ask at once.
    pub(crate) fn limit_buffers(&self) {
        self.state.lock().unmade_buffers = Some((1 << Self::buffers_needed(self.page_size)) - 1);
    }

    /// An empty buffer for one page. A new one is made only while the backlog is within its limit,
    /// so that few producers use few.
    pub(crate) fn take_buffer(
        &self,
        demand: Demand,
        trace: &mut Trace<'_>,
    ) -> Result<Buffer, Refusal> {
        self.rule_out_lost_threads()?;
        // A caller that may not wait gets some slack before it has to lose what it records.
        let limit = self.backlog_limit * if self.reentry.may_wait() { 1 } else { 2 };
        let find = |state: &mut State| {
            if let Some(spare) = state.spare_buffers.pop() {
                return Some(Supply::Spare(spare));
            }
            if self.list_front.len() > limit || state.unmade_buffers == Some(0) {
                return None;
            }
            let number = state.unmade_buffers.map_or(0, u128::trailing_zeros);
            state.unmade_buffers = state.unmade_buffers.map(|unmade| unmade & !(1 << number));
            Some(Supply::New(number as usize))
        };
        let buffer = match self.wait_until(find, Goal::Room, trace)? {
            Supply::Spare(spare) => spare,
            Supply::New(number) => self.make_buffer(number, demand)?,
        };
        self.count_buffer_in_use();
        Ok(buffer)
    }

    /// A sealed page leaves its producer no buffer. So whatever is recorded after everything has
    /// been written passes through here, and can wake a writer thread that sleeps without a timer.
    fn count_buffer_in_use(&self) {
        let mut state = self.state.lock();
        if state.buffers_in_use == 0 {
            state.busy_since = Instant::now();
        }
        state.buffers_in_use += 1;
        let needs_timer = std::mem::take(&mut state.thread_lacks_timer);
        drop(state);
        if needs_timer {
            self.work.wake_all();
        }
    }

    /// How long ago everything that had been recorded was last in storage. It is `None` without a
    /// writer thread, and while writes fail.
    pub(crate) fn time_since_idle(&self) -> Option<Duration> {
        self.rule_out_lost_threads().ok()?;
        let state = self.state.lock();
        let time = if state.is_idle() { Duration::ZERO } else { state.busy_since.elapsed() };
        (state.has_writer_thread && state.report.health != Health::Failing).then_some(time)
    }

    fn make_buffer(&self, number: usize, demand: Demand) -> Result<Buffer, Refusal> {
        let made = match &self.side_file {
            Some(side_file) => Buffer::in_side_file(side_file, number),
            None => Buffer::new(self.page_size, demand),
        };
        made.map_err(|_| {
            let mut state = self.state.lock();
            state.unmade_buffers = state.unmade_buffers.map(|unmade| unmade | 1 << number);
            Refusal::OutOfMemory
        })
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
        state.buffers_in_use -= 1;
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
