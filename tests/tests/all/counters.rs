//! Counters other than wall time.

use crate::processes::Host;
use crate::support::*;
use analyzeme::{Filter, FindingKind, ProfilingData};
use measureme::counters::{Counter, CounterKind};
use measureme::{CreateError, MemoryBuffer, Profiler, Strategy};
use std::hint::black_box;
use std::thread;
use std::time::Duration;

const HAS_COUNTERS: bool = cfg!(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(measureme_portable)
));

/// Returns false, with a clear error, if the counter cannot be used. The test then skips, unless
/// that is the right answer for this platform or this CPU.
pub fn is_available(kind: CounterKind) -> bool {
    let Err(error) = Profiler::builder().counter(kind).write_to(std::io::sink()) else {
        return true;
    };
    assert!(matches!(&error, CreateError::Counter(cause) if cause.kind() == kind), "{error}");
    assert!(error.to_string().contains("; "), "a remedy follows the cause: {error}");
    let has_pmu = std::path::Path::new("/sys/bus/event_source/devices/cpu").exists();
    match kind {
        _ if !HAS_COUNTERS => {}
        CounterKind::CpuClock | CounterKind::PageFaults => panic!("Linux always has it: {error}"),
        CounterKind::Instructions | CounterKind::Cycles if has_pmu => skip(&error.to_string()),
        // The machine has no hardware counters, or they differ by the CPU's model.
        _ => {}
    }
    false
}

fn duration(data: &ProfilingData, label: &str) -> u64 {
    data.events(&Filter::new().label(label)).next().unwrap().duration().unwrap()
}

/// One thread works while another waits for it.
fn assert_counts_per_thread(kind: CounterKind, least: u64) {
    if !is_available(kind) {
        return;
    }
    let file = record(Profiler::builder().counter(kind), |profiler| {
        let _waiting = profiler.scope("waiting");
        let work = || {
            let _working = profiler.scope("working");
            let mut memory = vec![0_u8; 256 << 20];
            (0..memory.len()).step_by(4096).for_each(|index| *black_box(&mut memory[index]) = 1);
        };
        thread::scope(|scope| drop(scope.spawn(work)));
    });
    let data = open(&file);
    assert_eq!(data.counter().name(), kind.to_string());
    let (working, waiting) = (duration(&data, "working"), duration(&data, "waiting"));
    assert!(
        working >= least && waiting < working / 2,
        "{kind}: working {working}, waiting {waiting}"
    );
    assert_same_events_as_upstream(&file);
}

#[test]
fn software_counters_count_per_thread_or_say_why_not() {
    assert_counts_per_thread(CounterKind::PageFaults, 128);
    assert_counts_per_thread(CounterKind::CpuClock, 65_536);
}

#[test]
fn hardware_counters_count_per_thread_or_say_why_not() {
    use CounterKind::*;
    for kind in [Instructions, InstructionsMinusIrqs, InstructionsMinusRaw0420, Cycles] {
        assert_counts_per_thread(kind, 65_536);
        if kind != Cycles {
            let usable = Profiler::builder().counter(kind).write_to(std::io::sink()).is_ok();
            assert_eq!(Counter::by_name(&kind.to_string()).is_ok(), usable);
        }
    }
}

#[test]
#[cfg_attr(any(not(target_os = "linux"), measureme_portable), ignore = "it needs Linux's counters")]
fn no_timer_runs_under_a_counter_whose_counts_repeat() {
    let memory = MemoryBuffer::new();
    let builder = Profiler::builder().counter(CounterKind::PageFaults);
    let profiler = builder.write_to(memory.clone()).unwrap();
    drop(profiler.scope("a"));
    thread::sleep(Duration::from_millis(300));
    drop(profiler.scope("b"));
    assert_eq!(open(&memory.to_vec()).num_events(), 0);
}

#[test]
#[cfg_attr(any(not(target_os = "linux"), measureme_portable), ignore = "it needs Linux's counters")]
fn the_variable_replaces_wall_time() {
    let mut host = Host::new("finish", Strategy::Blocking);
    host.command.env("MEASUREME_COUNTER", "page-faults");
    host.run();
    assert_eq!(open(&host.file()).counter().format(3), "3 faults");
}

#[cfg(unix)]
#[test]
#[cfg_attr(any(not(target_os = "linux"), measureme_portable), ignore = "it needs Linux's counters")]
fn hundreds_of_threads_count_and_leave_the_host_its_descriptors() {
    for kind in [CounterKind::CpuClock, CounterKind::PageFaults] {
        let mut host = Host::in_shell("ulimit -n 64", "crowd", Strategy::Blocking);
        let output = host.command.env("MEASUREME_COUNTER", kind.to_string()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let data = host.open();
        assert_eq!((data.num_events(), data.findings()), (300, &[][..]));
        assert!(data.events(&Filter::new()).all(|event| event.duration().unwrap() > 0));
    }
}

#[test]
fn events_that_were_not_measured_are_a_finding_that_survives_a_repair() {
    let mut file = record(Profiler::builder(), |profiler| drop(profiler.scope("work")));
    for events in [4, 7, 2] {
        let mark = measureme::format::index::IndexEntry::unmeasured_mark(events).to_bytes();
        file.extend([&[measureme::PageTag::StringIndex as u8, 16, 0, 0, 0][..], &mark].concat());
    }
    assert_same_events_as_upstream(&file);
    let mut repaired = Vec::new();
    open(&file).repair(&mut repaired).unwrap();
    for data in [open(&file), open(&repaired)] {
        let &[finding] = data.findings() else { panic!("{:?}", data.findings()) };
        assert_eq!((finding.kind, finding.events), (FindingKind::UnmeasuredEvents, 7));
        assert!(finding.kind.is_damage());
    }
}

#[test]
fn names_without_a_variant_point_to_the_variable() {
    assert!(matches!(Counter::by_name("wall-time"), Ok(Counter::WallTime(_))));
    assert!(
        Counter::by_name("cpu-clock")
            .unwrap_err()
            .to_string()
            .contains("MEASUREME_COUNTER=cpu-clock")
    );
    assert!(
        Counter::by_name("speed").unwrap_err().to_string().contains("wall-time, instructions:u")
    );
}
