//! Gives each thread that records its own `perf` events, opened on first use.

use super::cpu::Cpu;
use super::perf_event::{EventSpec, PerfEvent};
use crate::counters::error::Cause;
use crate::counters::{CounterError, CounterKind};
use perf_event_open_sys::bindings as perf;
use std::cell::RefCell;
use std::io;
use std::sync::{Arc, Weak};

/// A counter's value is that of one event, less that of another.
struct Formula {
    counted: EventSpec,
    subtracted: Option<EventSpec>,
}

impl Formula {
    fn of(kind: CounterKind) -> Result<Self, Cause> {
        let hardware =
            |config: u32| EventSpec { source: perf::PERF_TYPE_HARDWARE, config: config.into() };
        let software =
            |config: u32| EventSpec { source: perf::PERF_TYPE_SOFTWARE, config: config.into() };
        let raw = |config: Option<u64>| match config {
            Some(config) => Ok(Some(EventSpec { source: perf::PERF_TYPE_RAW, config })),
            None => Err(Cause::UnsupportedCpu),
        };
        let counted = match kind {
            CounterKind::Cycles => hardware(perf::PERF_COUNT_HW_CPU_CYCLES),
            CounterKind::CpuClock => software(perf::PERF_COUNT_SW_CPU_CLOCK),
            CounterKind::PageFaults => software(perf::PERF_COUNT_SW_PAGE_FAULTS),
            _ => hardware(perf::PERF_COUNT_HW_INSTRUCTIONS),
        };
        let subtracted = match kind {
            CounterKind::InstructionsMinusIrqs => raw(Cpu::detect().interrupt_event())?,
            CounterKind::InstructionsMinusRaw0420 => raw(Cpu::detect().raw_0420_event())?,
            _ => None,
        };
        Ok(Self { counted, subtracted })
    }

    fn open(&self) -> io::Result<OpenEvents> {
        Ok(OpenEvents {
            counted: PerfEvent::open(self.counted)?,
            subtracted: self.subtracted.map(PerfEvent::open).transpose()?,
            latest: 0,
        })
    }
}

struct OpenEvents {
    counted: PerfEvent,
    subtracted: Option<PerfEvent>,
    latest: u64,
}

impl OpenEvents {
    fn read(&mut self) -> Option<u64> {
        let counted = self.counted.read()?;
        let subtracted = self.subtracted.as_ref().map_or(Some(0), PerfEvent::read)?;
        // An interrupt between the two reads must not make the difference fall.
        self.latest = self.latest.max(counted.saturating_sub(subtracted));
        Some(self.latest)
    }
}

struct Slot {
    counter: Weak<Formula>,
    /// A refusal is remembered, so that it costs one system call for each thread.
    events: Option<OpenEvents>,
}

thread_local! {
    static SLOTS: RefCell<Vec<Slot>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct PerThreadCounter(Arc<Formula>);

impl PerThreadCounter {
    /// Fails if the calling thread cannot open the events.
    pub(in crate::counters) fn open(kind: CounterKind) -> Result<Self, CounterError> {
        let formula = Formula::of(kind).map_err(|cause| CounterError::new(kind, cause))?;
        formula.open().map_err(|error| CounterError::new(kind, Cause::Refused(error)))?;
        Ok(Self(Arc::new(formula)))
    }

    /// `None` if this thread was refused its events, has already dropped them, or is a fork.
    #[cold]
    #[inline(never)]
    pub(in crate::counters) fn read(&self) -> Option<u64> {
        let read = |slots: &RefCell<Vec<Slot>>| {
            let mut slots = slots.try_borrow_mut().ok()?;
            if let Some(slot) = slots.iter_mut().find(|slot| self.owns(slot)) {
                return slot.events.as_mut()?.read();
            }
            slots.retain(|slot| slot.counter.strong_count() > 0);
            slots.push(Slot { counter: Arc::downgrade(&self.0), events: self.0.open().ok() });
            slots.last_mut()?.events.as_mut()?.read()
        };
        SLOTS.try_with(read).ok()?
    }

    fn owns(&self, slot: &Slot) -> bool {
        std::ptr::eq(slot.counter.as_ptr(), Arc::as_ptr(&self.0))
    }
}

impl Drop for PerThreadCounter {
    /// Other threads close their events when they end, or when they next meet a new counter.
    fn drop(&mut self) {
        let _ = SLOTS.try_with(|slots| {
            if let Ok(mut slots) = slots.try_borrow_mut() {
                slots.retain(|slot| !self.owns(slot));
            }
        });
    }
}
