//! Reports what a queue has stored and what it has lost.

use super::page_queue::PageQueue;
use crate::os::stderr;
use crate::sink::stats::{RecordingStats, Refusal, WriteError};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

impl PageQueue {
    pub(crate) fn is_closed(&self) -> bool {
        self.lock_state().is_ok_and(|locked| locked.state.report.is_closed)
    }

    /// Adds the sink's counts to `stats`. Fails with the storage's error, or else with `refusal`.
    pub(crate) fn outcome(
        &self,
        mut stats: RecordingStats,
        refusal: Option<Refusal>,
    ) -> Result<RecordingStats, WriteError> {
        let error = |cause, stats| WriteError { path: self.path.clone(), cause, stats };
        let state = self.lock_state().map(|it| (it.state.report.clone(), it.state.waits));
        let (report, waits) = state.map_err(|refusal| {
            let mut stats = RecordingStats::default();
            self.losses.in_child.add_to(&mut stats);
            error(Arc::new(refusal.into()), Box::new(stats))
        })?;
        stats.waits = waits;
        report.add_to(&mut stats);
        self.losses.in_owner.add_to(&mut stats);
        self.losses.after_close.add_to(&mut stats);

        let ran_out = self.losses.ran_out_of_memory.load(Relaxed);
        let refusal = if ran_out { Some(Refusal::OutOfMemory) } else { refusal };
        let cause = self.sink.amend(&mut stats).or(report.error());
        match cause.or_else(|| Some(Arc::new(refusal?.into()))) {
            None => Ok(stats),
            Some(cause) => Err(error(cause, Box::new(stats))),
        }
    }

    /// Like [`Self::outcome`], for a caller that returns the error to the host. No warning follows.
    pub(crate) fn final_outcome(
        &self,
        stats: RecordingStats,
        refusal: Option<Refusal>,
    ) -> Result<RecordingStats, WriteError> {
        self.outcome(stats, refusal)
            .inspect_err(|_| self.losses.is_error_reported.store(true, Relaxed))
    }

    /// Warns once of an error that was not returned to the host. A forked child that recorded
    /// nothing stays silent.
    pub(crate) fn warn_of_error(&self, refusal: Option<Refusal>) {
        if let Err(error) = self.outcome(RecordingStats::default(), refusal)
            && (error.stats.discarded_bytes > 0 || self.check_usable().is_ok())
            && !self.losses.is_error_reported.swap(true, Relaxed)
        {
            stderr::warn(error);
        }
    }
}
