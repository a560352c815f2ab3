//! Gives each thread that records its own `perf` events, opened on first use.

use super::formula::{Formula, OpenFormula};
use crate::counters::error::Cause;
use crate::os::fork::Process;
use std::cell::RefCell;
use std::sync::{Arc, Weak};

struct Slot {
    formula: Weak<Formula>,
    /// `None` if opening failed. That is remembered, so it costs one system call for each thread.
    events: Option<OpenFormula>,
}

thread_local! {
    static SLOTS: RefCell<Vec<Slot>> = const { RefCell::new(Vec::new()) };
}

pub(super) struct PerfCounter {
    formula: Arc<Formula>,
    owner: Process,
}

impl PerfCounter {
    pub(super) fn open(formula: Formula) -> Result<Self, Cause> {
        formula.open()?.read().ok_or(Cause::NotCounting)?;
        Ok(Self { formula: Arc::new(formula), owner: Process::current() })
    }

    /// Reads the counter. Returns `None` also if this thread could not open its events, has already
    /// dropped them, or is in a forked child.
    pub(super) fn read(&self) -> Option<u64> {
        if self.owner.has_forked() {
            return None;
        }
        let read = |slots: &RefCell<Vec<Slot>>| {
            let mut slots = slots.try_borrow_mut().ok()?;
            if let Some(slot) = slots.iter_mut().find(|slot| self.owns(slot)) {
                return slot.events.as_mut()?.read();
            }
            slots.retain(|slot| slot.formula.strong_count() > 0);
            let events = self.formula.open().ok();
            slots.push(Slot { formula: Arc::downgrade(&self.formula), events });
            slots.last_mut()?.events.as_mut()?.read()
        };
        SLOTS.try_with(read).ok()?
    }

    fn owns(&self, slot: &Slot) -> bool {
        std::ptr::eq(slot.formula.as_ptr(), Arc::as_ptr(&self.formula))
    }
}

impl Drop for PerfCounter {
    /// Closes this thread's events. Other threads close theirs when they end, or when they next use
    /// a new counter.
    fn drop(&mut self) {
        let _ = SLOTS.try_with(|slots| {
            if let Ok(mut slots) = slots.try_borrow_mut() {
                slots.retain(|slot| !self.owns(slot));
            }
        });
    }
}
