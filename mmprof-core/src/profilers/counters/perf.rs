//! Counts through `perf_event_open`, in user space only, which needs no privilege.

use crate::recording::{Cost, ProcessCosts, Reading};
use measureme::counters::cores::configs_for_every_core;
use perf_event::events::{Hardware, Software};
use perf_event::{Builder, CountAndTime, Counter};
use std::io;

/// Events that stay off in this process. Its next child inherits them, and its `exec` turns them
/// on, so they count exactly the program and all that it starts.
pub(super) struct ChildEvents([Events; 3]);

struct Events {
    cost: Cost,
    /// One counter for each kind of core.
    counters: io::Result<Vec<Counter>>,
}

impl ChildEvents {
    pub(super) fn open() -> Self {
        let faults = for_child(Builder::new(Software::PAGE_FAULTS)).map(|counter| vec![counter]);
        Self([
            Events { cost: Cost::Instructions, counters: hardware(Hardware::INSTRUCTIONS) },
            Events { cost: Cost::Cycles, counters: hardware(Hardware::CPU_CYCLES) },
            Events { cost: Cost::PageFaults, counters: faults },
        ])
    }

    pub(super) fn read(self) -> ProcessCosts {
        let read = |Events { cost, counters }| {
            let parts: io::Result<Vec<_>> = counters.and_then(|mut all: Vec<Counter>| {
                all.iter_mut().map(Counter::read_count_and_time).collect()
            });
            (cost, parts.map_or_else(|error| refusal(&error), |parts| total(&parts)))
        };
        ProcessCosts(self.0.map(read).into())
    }
}

fn for_child(mut builder: Builder<'_>) -> io::Result<Counter> {
    builder.inherit(true).enable_on_exec(true).build()
}

/// Opens `event` on each kind of core. Kernels before 6.6 cannot select the kind of an Arm core,
/// and count on only one kind.
fn hardware(event: Hardware) -> io::Result<Vec<Counter>> {
    let open = |config| for_child(Builder::new(Hardware(config)));
    let on_every_core: io::Result<_> =
        configs_for_every_core(event.0).into_iter().map(open).collect();
    on_every_core.or_else(|_| Ok(vec![open(event.0)?]))
}

fn refusal(error: &io::Error) -> Reading {
    let remedy = match error.kind() {
        io::ErrorKind::PermissionDenied => {
            "run `sysctl kernel.perf_event_paranoid=2`, or let the container call it"
        }
        _ => "this machine does not offer the event, as is usual in a virtual machine",
    };
    Reading::Missing(format!("perf_event_open: {error}; {remedy}"))
}

/// Sums the counts, unless the event was multiplexed. Scaling it up would give an estimate that
/// looks like an exact count.
fn total(parts: &[CountAndTime]) -> Reading {
    let enabled = parts.iter().map(|part| part.time_enabled).min().unwrap_or(0);
    let running: u64 = parts.iter().map(|part| part.time_running).sum();
    if running < enabled - enabled / 10_000 {
        let percent = (100.0 * running as f64 / enabled as f64).min(99.9);
        return Reading::Missing(format!(
            "the kernel counted for only {percent:.1}% of the time; stop other programs that use the CPU's counters"
        ));
    }
    Reading::unless_zero(parts.iter().map(|part| part.count).sum())
}

#[test]
fn a_count_must_cover_the_whole_run() {
    let part = |count, time_running| CountAndTime { count, time_running, time_enabled: 1_000_000 };
    assert_eq!(total(&[part(700, 1_000_000)]), Reading::Count(700));
    assert_eq!(total(&[part(700, 600_000), part(200, 400_000)]), Reading::Count(900));
    assert!(matches!(total(&[part(700, 600_000)]), Reading::Missing(why) if why.contains("60.0%")));
    assert_eq!(total(&[part(0, 1_000_000)]).count(), None);
}
