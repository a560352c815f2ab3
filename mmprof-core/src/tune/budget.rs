//! The time that tuning may take. When it is up, whatever runs is stopped as by Ctrl-C.

use super::error::{Result, TuneError};
use crate::notice::{Notice, Notify};
use crate::os::interrupt;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

pub(super) struct Budget<'a> {
    started: Instant,
    length: Duration,
    notify: Notify<'a>,
    /// Dropping it cancels the timer.
    _timer: mpsc::Sender<()>,
}

impl<'a> Budget<'a> {
    pub(super) fn start(length: Duration, notify: Notify<'a>) -> Result<Self> {
        let (timer, cancelled) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            if cancelled.recv_timeout(length) == Err(RecvTimeoutError::Timeout) {
                interrupt::request();
            }
        })?;
        Ok(Self { started: Instant::now(), length, notify, _timer: timer })
    }

    pub(super) fn spent(&self) -> Duration {
        self.started.elapsed()
    }

    pub(super) fn left(&self) -> Duration {
        self.length.saturating_sub(self.spent())
    }

    /// Tells the user of the next step, unless it is too late for one.
    pub(super) fn begin(&self, step: impl Into<String>) -> Result<()> {
        ensure_not_stopped()?;
        (self.notify)(Notice::Tuning { step: step.into(), time_left: self.left() });
        Ok(())
    }
}

pub(super) fn ensure_not_stopped() -> Result<()> {
    if !interrupt::was_interrupted() {
        return Ok(());
    }
    // The copy can be removed only once nothing runs in it.
    interrupt::wait_until_stopped();
    Err(TuneError::Stopped)
}
