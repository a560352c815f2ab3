//! The `perf` events behind a hardware counter.

use super::arch::this_cpu;
use super::coverage::{Coverage, Sample};
use super::perf_event::{EventSpec, PerfEvent};
use crate::counters::CounterKind;
use crate::counters::cores::configs_for_every_core;
use crate::counters::error::Cause;
use crate::os::stderr;
use perf_event_open_sys::bindings as perf;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

/// A counter's value is the sum of some events, one for each kind of core, less another event.
pub(super) struct Formula {
    pub(super) counted: Vec<EventSpec>,
    pub(super) subtracted: Option<EventSpec>,
}

fn raw(config: u64) -> EventSpec {
    EventSpec { source: perf::PERF_TYPE_RAW, config }
}

impl Formula {
    pub(super) fn of(kind: CounterKind) -> Result<Self, Cause> {
        let required = |config: Option<u64>| config.map(raw).ok_or(Cause::UnsupportedCpu);
        let subtracted = match kind {
            CounterKind::InstructionsMinusIrqs => Some(required(this_cpu().interrupt_event())?),
            CounterKind::InstructionsMinusRaw0420 => Some(required(this_cpu().raw_0420_event())?),
            _ => None,
        };
        let event = if kind == CounterKind::Cycles {
            perf::PERF_COUNT_HW_CPU_CYCLES
        } else {
            warn_of_speculative_locks();
            perf::PERF_COUNT_HW_INSTRUCTIONS
        };
        Ok(Self { counted: on_every_core(event.into()), subtracted })
    }

    pub(super) fn open(&self) -> Result<OpenFormula, Cause> {
        Ok(OpenFormula {
            counted: Term::open(&self.counted)?,
            subtracted: self.subtracted.map(|spec| Term::open(&[spec])).transpose()?,
            latest: 0,
        })
    }
}

/// Returns the events that count `event` on each kind of core. Kernels before 6.6 cannot select the
/// kind of an Arm core, so the time on the other kinds is reported as missed.
fn on_every_core(event: u64) -> Vec<EventSpec> {
    let hardware = |config| EventSpec { source: perf::PERF_TYPE_HARDWARE, config };
    let specs: Vec<_> = configs_for_every_core(event).into_iter().map(hardware).collect();
    if specs.len() > 1 && Term::open(&specs).is_err() { vec![hardware(event)] } else { specs }
}

fn warn_of_speculative_locks() {
    static HAS_LOOKED: AtomicBool = AtomicBool::new(false);
    if let Some(config) = this_cpu().speculative_lock_event()
        && !HAS_LOOKED.swap(true, Ordering::Relaxed)
        && let Ok(mut event) = Term::open(&[raw(config)])
        && counts_atomics(|| event.read())
    {
        stderr::warn(
            "this AMD CPU's SpecLockMap is on, so counts of instructions vary between runs; \
             setting bit 54 of MSR 0xC0011020 on every core turns it off",
        );
    }
}

/// Returns true if a few atomic instructions move the counter.
fn counts_atomics(mut read: impl FnMut() -> Option<u64>) -> bool {
    let (word, before) = (AtomicU32::new(0), read());
    for _ in 0..16 {
        black_box(&word).fetch_add(1, Ordering::SeqCst);
    }
    before.zip(read()).is_some_and(|(before, after)| after > before)
}

/// One thread's events.
pub(super) struct OpenFormula {
    counted: Term,
    subtracted: Option<Term>,
    latest: u64,
}

impl OpenFormula {
    pub(super) fn read(&mut self) -> Option<u64> {
        let counted = self.counted.read();
        let subtracted = self.subtracted.as_mut().map_or(Some(0), Term::read);
        // An interrupt between the two reads must not make the difference decrease.
        self.latest = self.latest.max(counted?.saturating_sub(subtracted?));
        Some(self.latest)
    }
}

/// One event, on each kind of core.
struct Term {
    events: Vec<PerfEvent>,
    coverage: Coverage,
}

impl Term {
    fn open(specs: &[EventSpec]) -> Result<Self, Cause> {
        let events = specs.iter().copied().map(PerfEvent::open).collect::<Result<_, _>>()?;
        Ok(Self { events, coverage: Coverage::default() })
    }

    fn sample(&self) -> Option<Sample> {
        self.events.iter().map(PerfEvent::sample).reduce(|sum, next| Some(sum?.and(next?)))?
    }

    fn read(&mut self) -> Option<u64> {
        // A move to another kind of core, between two events, makes both look stopped.
        let sample = self.sample().filter(|it| it.enabled.is_some()).or_else(|| self.sample())?;
        self.coverage.validate(sample)
    }
}

#[test]
fn only_a_counter_that_moves_shows_speculative_locks() {
    let verdict = |values: [Option<u64>; 2]| {
        let mut values = values.into_iter();
        counts_atomics(|| values.next().unwrap())
    };
    assert!(verdict([Some(3), Some(19)]));
    assert!(!verdict([Some(3), Some(3)]) && !verdict([None, Some(3)]));
}
